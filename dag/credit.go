package dag

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"git-agent/internal/git"
	"git-agent/internal/index"
	"git-agent/notes"
	"git-agent/refs"
)

// This file works out who made a change that a node shows. It goes to the tool
// call that named the path or ran alone, to the outside if no call was running,
// and is uncertain otherwise.

// The sources of a change.
const (
	FromAgent     = "agent"
	FromOutside   = "outside" // a person or a program, between the agent's steps
	FromSession   = "other_session"
	FromUncertain = "uncertain"
	FromRestore   = "restored" // by pick, revert, or a checkout of paths
	FromBefore    = "before"   // it was there when the session began
)

// credit is who made a change.
type credit struct {
	source string
	// calls is the session's tool calls that may have made it.
	calls []*Node
	// contested says that someone other than these may have.
	contested bool
}

// judge credits the changes in one session.
type judge struct {
	repo    *Repo
	session *Session
	read    map[ID]*Node

	totals     []index.Total      // of all sessions; nil until needed
	rivals     map[string][]*Node // the captures of other sessions by their key, oldest first
	rivalCalls map[string]*Node   // their tool calls, by event
	alone      bool               // no other session has been active in this worktree
}

func (r *Repo) newJudge(n *Node) (*judge, error) {
	s, err1 := r.SessionOf(n)
	keys, err2 := r.recentKeys()
	return &judge{
		repo: r, session: s, read: map[ID]*Node{}, rivals: map[string][]*Node{}, rivalCalls: map[string]*Node{},
		alone: slices.Equal(keys, []refs.Key{n.key}),
	}, cmp.Or(err1, err2)
}

func (j *judge) node(id ID) (n *Node, err error) {
	if n = j.read[id]; n == nil {
		if n, err = j.session.Node(id); err == nil {
			j.read[id] = n
		}
	}
	return n, err
}

// interval is what went on between a node and the capture before it.
type interval struct {
	end      *Node
	start    time.Time // zero if there was no capture before
	calls    []*Node
	restored []Path
	// pulled is what other people's commits changed, if HEAD has gained any.
	pulled map[Path]bool
}

func (j *judge) intervalOf(n *Node) (*interval, error) {
	in := &interval{end: n}
	for at := n; at.Parent != "" && in.start.IsZero(); {
		parent, err := j.node(at.Parent)
		if err != nil {
			return nil, err
		}
		// A fork does not go on with the calls that were running where it starts.
		if at == n && (parent.Branch == n.Branch || parent.Seq+1 == n.Seq) {
			if in.calls, err = j.running(parent); err != nil {
				return nil, err
			}
		}
		if parent.Rewind != nil {
			in.restored = append(in.restored, parent.Rewind.Paths...)
		} else if parent.Files != nil && parent.Files.Captured {
			in.start, in.pulled = parent.Files.At, j.pulledBetween(parent, n)
		}
		at = parent
	}
	slices.Sort(in.restored)
	return in, nil
}

func (j *judge) pulledBetween(before, after *Node) map[Path]bool {
	if after.Files == nil || after.Files.Head == "" || after.Files.Head == before.Files.Head {
		return nil
	}
	pulled := map[Path]bool{}
	commits, _ := j.repo.git.IncomingSince(before.Files.Head, after.Files.Head) // they may never have left another clone
	for _, commit := range commits {
		for _, path := range commit.Paths {
			pulled[path] = true
		}
	}
	return pulled
}

// running returns the calls that have no result as of a node.
func (j *judge) running(n *Node) (calls []*Node, err error) {
	if len(n.Running) == 0 {
		return nil, nil
	}
	for h, err := range j.repo.walk([]ID{n.ID}, nil) {
		if err == nil && isRunning(n, h.Event) {
			var call *Node
			call, err = j.node(h.id)
			calls = append(calls, call)
		}
		if err != nil || len(calls) == len(n.Running) {
			return calls, err
		}
	}
	return calls, nil
}

func (j *judge) credit(in *interval, path Path) (credit, error) {
	n := in.end
	isResult := n.Type == ToolResult || n.Type == ToolError
	_, isRestored := slices.BinarySearch(in.restored, path)
	switch {
	case n.Files == nil:
		return credit{source: FromUncertain, contested: true}, nil // its note is damaged
	case in.start.IsZero() && (!isResult || naming(n, path) == unnamed):
		return credit{source: FromBefore}, nil
	case in.pulled[path]: // whoever ran git pull, the work is another's
		return credit{source: FromOutside}, nil
	case isRestored && len(in.calls) == 0:
		return credit{source: FromRestore}, nil
	}
	calls := in.calls
	if len(calls) == 0 && isResult { // an agent that reports only results
		calls = []*Node{n}
	}
	calls, own := claimants(calls, path)
	rival, isShared, err := j.rivalClaim(in, path)
	switch {
	case err != nil:
		return credit{}, err
	case rival > own:
		return credit{source: FromSession}, nil
	case own == noClaim:
		return j.creditWithoutCall(n)
	// A call that a prompt cuts off may have ended long before, and a result alone tells nothing of when its call began.
	case rival == own, isShared, own == unnamed && (n.Type == UserInput && n.Agent == "" || calls[0] == n && len(n.namedPaths()) > 0):
		return credit{FromUncertain, calls, true}, nil
	case len(calls) > 1:
		return credit{FromUncertain, calls, false}, nil
	}
	return credit{source: FromAgent, calls: calls}, nil
}

// creditWithoutCall knows that an agent which reports no tools has nothing but checkpoints and turns for its steps.
func (j *judge) creditWithoutCall(n *Node) (credit, error) {
	if n.Type != Checkpoint && n.Type != TurnEnd {
		return credit{source: FromOutside}, nil
	}
	totals, err := j.allTotals()
	if slices.ContainsFunc(totals, func(t index.Total) bool {
		return t.Key == string(n.key) && t.ToolEvents > 0 && (n.Type == TurnEnd || t.Branch == n.Branch)
	}) {
		return credit{source: FromOutside}, err
	}
	return credit{source: FromAgent}, err
}

func (j *judge) allTotals() (_ []index.Total, err error) {
	if j.totals == nil && j.alone {
		j.totals, err = j.repo.totals(j.session)
	} else if j.totals == nil {
		j.totals, err = j.repo.totals(nil)
	}
	return j.totals, err
}

// claim is how strongly a tool call is tied to a path.
type claim int

const (
	noClaim   claim = iota
	unnamed         // it was running
	mentioned       // the path is a word in its input
	named           // the path is a value of its input
)

// claimants returns the calls with the strongest claim.
func claimants(calls []*Node, path Path) (strongest []*Node, best claim) {
	for _, call := range calls {
		if c := naming(call, path); c > best {
			strongest, best = []*Node{call}, c
		} else if c == best {
			strongest = append(strongest, call)
		}
	}
	return strongest, best
}

func naming(call *Node, path Path) claim {
	return namingIn(gjson.ParseBytes(call.ToolInput()), string(path))
}

func namingIn(value gjson.Result, path string) claim {
	isPath := func(word string) bool {
		return strings.TrimPrefix(word, "./") == path || strings.HasPrefix(word, "/") && strings.HasSuffix(word, "/"+path)
	}
	best := unnamed
	switch {
	case value.Type == gjson.JSON:
		for _, inner := range value.ForEach {
			best = max(best, namingIn(inner, path))
		}
	case isPath(value.Str):
		best = named
	case strings.Contains(value.Str, path):
		if slices.ContainsFunc(strings.FieldsFunc(value.Str, func(r rune) bool { return strings.ContainsRune(" \t\r\n'\"`=<>|&;:,()", r) }), isPath) {
			best = mentioned
		}
	}
	return best
}

// rivalClaim returns the strongest claim of another session to a change.
// isShared says that the path changed twice, and that the first time was theirs.
func (j *judge) rivalClaim(in *interval, path Path) (best claim, isShared bool, err error) {
	sessions, err := j.rivalsDuring(in)
	if len(sessions) == 0 {
		return noClaim, false, err
	}
	// Each capture of anyone's narrows down when the change was made.
	from, to, sighted := in.start, in.end.Files.At, false
	sawItToo := sawFirst(in.end, path)
	for _, captures := range sessions {
		for _, m := range between(captures, in.start, in.end.Files.At) {
			if sawFirst(m, path) {
				if sighted = true; !sawItToo {
					to = m.Files.At
				}
				if m.Type == Checkpoint && len(in.calls) == 0 && !sawItToo {
					best = unnamed
				}
			} else if sawItToo && m.Files.At.After(from) {
				from = m.Files.At
			}
		}
	}
	if sighted {
		from = in.start
	}
	for _, captures := range sessions {
		before := len(captures) - len(between(captures, from, time.Unix(1<<40, 0)))
		for _, m := range captures[max(0, before-1) : before+len(between(captures, from, to))] {
			for _, open := range m.Running {
				if call := j.rivalCalls[open.Event]; call != nil && from.Sub(m.Files.At) < longestCall {
					best = max(best, naming(call, path))
				}
			}
		}
	}
	return best, sighted && sawItToo && best > noClaim, nil
}

// longestCall is how long a call of another session counts as running if no result comes.
const longestCall = 30 * time.Minute

func isRunning(at *Node, call string) bool {
	return slices.ContainsFunc(at.Running, func(open notes.Call) bool { return open.Event == call })
}

func sawFirst(n *Node, path Path) bool {
	return slices.ContainsFunc(n.Files.Changed, func(changed Path) bool {
		return strings.HasPrefix(string(path), string(changed)) && (len(path) == len(changed) || path[len(changed)] == '/')
	})
}

// between returns the captures after from and before to.
func between(captures []*Node, from, to time.Time) []*Node {
	search := func(t time.Time) int {
		i, _ := slices.BinarySearchFunc(captures, t, func(m *Node, t time.Time) int { return m.Files.At.Compare(t) })
		return i
	}
	first := search(from.Add(1))
	return captures[first:max(first, search(to))]
}

// rivalsDuring returns the captures of each other session that was at work in the same worktree during an interval.
func (j *judge) rivalsDuring(in *interval) (sessions [][]*Node, err error) {
	if in.start.IsZero() {
		return nil, nil
	}
	keys, err := j.sessionsDuring(in.start, in.end.Files.At)
	for _, key := range keys {
		captures, known := j.rivals[key]
		if !known {
			captures = j.capturesOf(refs.Key(key), in.end.Worktree)
			j.rivals[key] = captures
		}
		if len(captures) > 0 {
			sessions = append(sessions, captures)
		}
	}
	return sessions, err
}

// sessionsDuring returns the keys of the other sessions that may have been at work between two moments, anywhere.
func (j *judge) sessionsDuring(from, to time.Time) (keys []string, err error) {
	if j.alone {
		return nil, nil
	}
	totals, err := j.allTotals()
	for _, t := range totals {
		if t.Key != string(j.session.tips.Key) && !t.Started.After(to) && from.Sub(t.Updated) < longestCall && !slices.Contains(keys, t.Key) {
			keys = append(keys, t.Key)
		}
	}
	return keys, err
}

// capturesOf does without what it cannot read, since one damaged session must not stop work on the others.
func (j *judge) capturesOf(key refs.Key, worktree string) (captures []*Node) {
	s, err := j.repo.loadKey(key)
	if err != nil || !s.exists() || s.last.Worktree != worktree {
		return nil
	}
	for n, err := range s.Log() {
		if err == nil && n.Worktree == worktree && n.Files != nil && n.Files.Captured {
			if captures = append(captures, n); n.Type == ToolCall {
				j.rivalCalls[n.Event] = n
			}
		}
	}
	slices.Reverse(captures)
	slices.SortStableFunc(captures, func(a, b *Node) int { return a.Files.At.Compare(b.Files.At) })
	return captures
}

// Mention is a node as an answer names it.
type Mention struct {
	ID   ID     `json:"id"`
	Tool string `json:"tool,omitempty"`
	// Text is the prompt, or the tool's input.
	Text string `json:"text"`
}

func mention(n *Node) *Mention {
	if n == nil {
		return nil
	}
	return &Mention{n.ID, n.Tool(), n.Text()}
}

// Cause is what led to a step: the tool calls that changed its files, and the last prompt.
type Cause struct {
	// Source is where the changes came from; uncertain, if from more than one place.
	Source string   `json:"source"`
	Call   *Mention `json:"call,omitempty"`
	Prompt *Mention `json:"prompt,omitempty"`
}

// Cause returns who made a node's changes, and on which prompt.
func (r *Repo) Cause(n *Node) (cause Cause, err error) {
	j, err := r.newJudge(n)
	if err != nil {
		return cause, err
	}
	in, changes, err := j.changesAt(n)
	for i := 0; i < len(changes) && err == nil; i++ {
		var c credit
		if c, err = j.credit(in, changes[i].Path); cause.Source != "" && cause.Source != c.source {
			c.source = FromUncertain
		}
		if cause.Source = c.source; len(c.calls) > 0 && cause.Call == nil {
			cause.Call = mention(c.calls[0])
		}
	}
	if err != nil {
		return cause, err
	}
	prompt, err := r.promptBefore(n, 1)
	cause.Prompt = mention(prompt)
	return cause, err
}

// changesAt returns what a node changed. It is the one place where picking, reverting and squashing take a node's tree.
func (j *judge) changesAt(n *Node) (*interval, []git.Change, error) {
	span, err := j.repo.StepSpan(n)
	if err != nil || span.From == span.To {
		return nil, nil, err
	}
	changes, err1 := git.Diff(j.repo.git, span.From, span.To)
	in, err2 := j.intervalOf(n)
	return in, changes, cmp.Or(err1, err2)
}
