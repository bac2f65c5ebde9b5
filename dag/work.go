package dag

import (
	"cmp"
	"slices"
	"strings"

	"git-agent/internal/fault"
	"git-agent/internal/git"
)

// This file chooses steps, and separates the agent's changes in them from those of others.

// steps is a stretch of one line of nodes, oldest first.
type steps struct {
	nodes []*Node
	// call is set if only the changes of this tool call count.
	call *Node
	// takes is the sources that count besides the agent.
	takes []string
}

func (s steps) last() *Node { return s.nodes[len(s.nodes)-1] }

// stepsUpTo returns the nodes that last reaches and until does not. until may be nil.
func (r *Repo) stepsUpTo(last, until *Node) (s steps, err error) {
	var excluded []ID
	if until != nil && until.key == last.key {
		excluded = []ID{until.ID}
	}
	for n, err := range r.nodes(last.notes, r.walk([]ID{last.ID}, excluded)) {
		if err != nil {
			return s, err
		}
		s.nodes = append(s.nodes, n)
	}
	slices.Reverse(s.nodes)
	s.takes = []string{FromRestore}
	return s, nil
}

// chooseSteps reads a name as a step, a range or a branch. No name is the last turn.
func (r *Repo) chooseSteps(sel Selector, name string, toRevert bool) (s steps, err error) {
	t, err := r.resolve(sel, cmp.Or(name, "@"))
	from, to, isRange := strings.Cut(name, "..")
	switch {
	case isRange && err != nil:
		s, err = r.chooseRange(sel, from, to)
	case err != nil:
	case name == "":
		s, err = r.chooseTurn(t.node)
	case t.branch != "" && strings.HasSuffix(name, t.branch):
		s, err = r.chooseAttempt(sel, t, toRevert)
	default:
		s, err = r.chooseStep(t.node)
	}
	if err == nil && len(s.nodes) == 0 {
		err = fault.New(fault.NotFound, "there are no steps in '%s'", cmp.Or(name, "the last turn")).Hint("A..B is the steps after A, up to and with B")
	}
	return s, err
}

func (r *Repo) chooseRange(sel Selector, from, to string) (steps, error) {
	until, err1 := r.Resolve(sel, cmp.Or(from, "@"))
	last, err2 := r.Resolve(sel, cmp.Or(to, "@"))
	if err := cmp.Or(err1, err2); err != nil {
		return steps{}, err
	} else if until.key != last.key {
		return steps{}, invalid("the ends of a range must be in one session").Hint("name the branch instead, as <session>/<branch>")
	}
	return r.stepsUpTo(last, until)
}

// chooseTurn goes back to the last prompt. A prompt that nothing has followed yet starts no turn.
func (r *Repo) chooseTurn(at *Node) (s steps, err error) {
	for err == nil && at.Parent != "" && (at.Type == UserInput || at.Type == SafetyNode || !at.IsStep()) {
		at, err = r.Parent(at)
	}
	if err != nil {
		return s, err
	}
	start, err := r.LastTurn(at)
	switch {
	case err != nil || start == nil:
		return s, err
	case start.Type != UserInput: // the session has no prompts
		s, err = r.chooseStep(at)
	default:
		s, err = r.stepsUpTo(at, start)
	}
	s.takes = nil
	return s, err
}

// chooseAttempt takes what the branch has and the session's position lacks. If
// that is nothing, or for a revert, it takes the steps that were recorded on the branch.
func (r *Repo) chooseAttempt(sel Selector, t target, toRevert bool) (steps, error) {
	if here, err := r.Session(sel); err == nil && !toRevert {
		if s, err := r.stepsUpTo(t.node, here.At); err != nil || len(s.nodes) > 0 {
			return s, err
		}
	}
	s, err := r.stepsUpTo(t.node, nil)
	s.nodes = slices.DeleteFunc(s.nodes, func(n *Node) bool { return n.Branch != t.branch })
	return s, err
}

// chooseStep takes a tool call and its result for one step, whichever is named.
// Any other node stands for all that it shows, whoever made the change.
func (r *Repo) chooseStep(n *Node) (steps, error) {
	whole := steps{nodes: []*Node{n}, takes: []string{FromRestore, FromOutside, FromBefore}}
	if n.Type != ToolCall && n.Type != ToolResult && n.Type != ToolError {
		return whole, nil
	}
	j, err := r.newJudge(n)
	if err != nil {
		return whole, err
	}
	call, end := n, n
	if n.Type == ToolCall {
		end, err = j.endOf(call)
	} else {
		var in *interval
		if in, err = j.intervalOf(n); err != nil {
			return whole, err
		}
		i := slices.IndexFunc(in.calls, func(call *Node) bool { return !isRunning(n, call.Event) })
		if i < 0 {
			return steps{nodes: whole.nodes}, nil
		}
		call = in.calls[i]
	}
	if err != nil || end == call {
		return steps{nodes: whole.nodes, call: call}, err
	}
	s, err := r.stepsUpTo(end, call)
	s.call, s.takes = call, nil
	return s, err
}

// endOf returns the node at which a call is no longer running, or the last one if it still is.
func (j *judge) endOf(call *Node) (*Node, error) {
	var later []header
	for h, err := range j.repo.walk(j.session.Tips(), []ID{call.ID}) {
		if err != nil {
			return nil, err
		}
		later = append(later, h)
	}
	end := call
	for _, h := range slices.Backward(later) {
		if h.parent() != end.ID {
			continue
		}
		var err error
		if end, err = j.node(h.id); err != nil || !isRunning(end, call.Event) {
			return end, err
		}
	}
	return end, nil
}

// Credited is a changed path, and where the change came from.
type Credited struct {
	Path   Path   `json:"path"`
	Source string `json:"source"`
	// Step is the node that shows the change.
	Step ID `json:"id"`
	// Taken says that the change counted as the agent's.
	Taken bool `json:"taken"`
}

// work is the changes that count in some steps.
type work struct {
	// edits holds the changes to each path, in order. One ends where the next starts unless someone else came between.
	edits map[Path][]git.Change
	// filters names the filter of each blob that is stored through one.
	filters map[ID]string
	// raw is the paths that have a filter and were stored without it.
	raw             map[Path]bool
	kept, uncertain []Credited
}

// workIn gathers the changes that count, or with all set, every one.
func (r *Repo) workIn(s steps, all bool) (*work, error) {
	w := &work{edits: map[Path][]git.Change{}, filters: map[ID]string{}, raw: map[Path]bool{}, kept: []Credited{}, uncertain: []Credited{}}
	j, err := r.newJudge(s.last())
	if err != nil {
		return nil, err
	}
	for _, n := range s.nodes {
		j.read[n.ID] = n
	}
	for _, n := range s.nodes {
		if n.Damage != "" {
			return nil, fault.New(fault.Refused, "node %s cannot be read: %s", n.ID.Short(), n.Damage).Hint("fetch the session's notes again")
		}
		in, changes, err := j.changesAt(n)
		if err == nil && len(changes) > 0 {
			err = w.noteFilters(j, n, changes)
		}
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			c, err := j.credit(in, change.Path)
			if err != nil {
				return nil, err
			}
			taken := s.counts(c) || all && c.source != FromBefore
			switch note := (Credited{change.Path, c.source, n.ID, taken}); {
			case c.source == FromUncertain:
				w.uncertain = append(w.uncertain, note)
			case !taken && c.source != FromBefore && c.source != FromAgent:
				w.kept = append(w.kept, note)
			}
			if taken {
				w.add(change)
			}
		}
	}
	return w, nil
}

func (s steps) counts(c credit) bool {
	switch {
	case c.contested:
		return false
	case s.call != nil:
		return len(c.calls) == 1 && c.calls[0].ID == s.call.ID
	}
	return c.source == FromAgent || c.source == FromUncertain || slices.Contains(s.takes, c.source)
}

func (w *work) add(change git.Change) {
	edits := w.edits[change.Path]
	if last := len(edits) - 1; last >= 0 && edits[last].New == change.Old {
		change.Old, edits = edits[last].Old, edits[:last]
	}
	if change.Old != change.New {
		edits = append(edits, change)
	}
	if w.edits[change.Path] = edits; len(edits) == 0 {
		delete(w.edits, change.Path)
	}
}

func (w *work) noteFilters(j *judge, n *Node, changes []git.Change) error {
	before := n
	if n.Parent != "" {
		var err error
		if before, err = j.node(n.Parent); err != nil {
			return err
		}
	}
	older, err1 := before.snapshot()
	newer, err2 := n.snapshot()
	for _, f := range slices.Concat(older.Filtered, newer.Filtered) {
		w.raw[f.Path] = w.raw[f.Path] || f.Raw
	}
	was, is := older.Filters(), newer.Filters()
	for _, change := range changes {
		if filter := was[change.Path]; filter != "" {
			w.filters[change.Old.ID] = filter
		}
		if filter := is[change.Path]; filter != "" {
			w.filters[change.New.ID] = filter
		}
	}
	delete(w.filters, "")
	return cmp.Or(err1, err2)
}

// reverse turns the work into that of taking it back.
func (w *work) reverse() {
	for _, edits := range w.edits {
		slices.Reverse(edits)
		for i, edit := range edits {
			edits[i].Old, edits[i].New = edit.New, edit.Old
		}
	}
}
