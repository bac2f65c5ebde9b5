package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"git-agent/dag"
	"git-agent/internal/score"
	"git-agent/internal/term"
)

func init() { register(looking, "log", "List the steps, newest first.", &logCmd{}) }

type logCmd struct {
	Node     string   `arg:"" optional:"" help:"The node whose history to list; by default where the session stands."`
	Graph    bool     `help:"Draw the forks. With no node this shows every branch."`
	All      bool     `help:"List the steps of every branch of the session."`
	MaxCount *uint    `short:"n" placeholder:"N" help:"List at most N."`
	Type     []string `placeholder:"TYPE" help:"List only nodes of these types."`
	Commit   string   `placeholder:"A..B" help:"List the steps that made these commits of yours, from any session."`
	Oneline  bool     `hidden:""` // it is the only format, but fingers know it
}

func (c *logCmd) Run(a *app) error {
	if c.Commit != "" {
		return c.listBehindCommits(a)
	}
	if c.Graph && len(c.Type) > 0 {
		return usage("--graph needs every node").Hint("leave out --type or --graph")
	}
	repo, start, err := a.node(cmp.Or(c.Node, "@"))
	if err != nil && c.Node == "" {
		return unlessEmpty(err)
	} else if err != nil {
		return err
	}
	var s *dag.Session
	if c.Node == "" {
		s, err = repo.Session(a.selector())
	} else {
		s, err = repo.SessionOf(start)
	}
	if err != nil {
		return err
	}
	nodes := repo.History(start)
	if c.All || c.Graph && c.Node == "" {
		nodes = s.Log()
	}
	scores := score.Open(repo)
	show := func(n *dag.Node) error {
		report, err := repo.Report(n, false)
		if err != nil {
			return err
		}
		return a.printJSON(score.Report{Report: report, Scores: scores.Of(n)})
	}
	if !a.JSON {
		if show, err = a.newStory(repo, s, c.Graph); err != nil {
			return err
		}
	}
	count := uint(0)
	for n, err := range nodes {
		if err != nil || c.MaxCount != nil && count == *c.MaxCount {
			return err
		}
		// A graph's state would be half of all lines. The drawing still needs every node.
		if len(c.Type) == 0 && (c.Graph && !a.JSON || !dag.IsGraphState(n.Type)) || slices.Contains(c.Type, n.Type) {
			if count++; err == nil {
				err = show(n)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// story writes nodes a line each.
type story struct {
	*app
	repo    *dag.Repo
	session *dag.Session
	heads   map[dag.ID][]string
	dir     dag.Path
	scores  *score.Store
	graph   *term.Graph[dag.ID]
}

func (a *app) newStory(repo *dag.Repo, s *dag.Session, withGraph bool) (func(*dag.Node) error, error) {
	heads, err1 := s.Heads()
	dir, err2 := a.client.Dir()
	t := &story{app: a, repo: repo, session: s, heads: heads, dir: dir, scores: score.Open(repo)}
	if withGraph {
		t.graph = &term.Graph[dag.ID]{}
	}
	a.page()
	return t.print, cmp.Or(err1, err2)
}

func (t *story) print(n *dag.Node) error {
	if t.graph != nil && dag.IsGraphState(n.Type) {
		if join, _, _ := t.graph.Next(t.out, n.ID, n.Parent, " "); join != "" {
			t.out.Line("%s", join)
		}
		return nil
	}
	changes, err := t.repo.Changes(n)
	if err != nil {
		return err
	}
	style, mark := styleOf(n)
	margin, used := "", 0
	if t.graph != nil {
		var join string
		if join, margin, used = t.graph.Next(t.out, n.ID, n.Parent, mark); join != "" {
			t.out.Line("%s", join)
		}
	}
	head := []term.Cell{{Style: term.Yellow, Text: n.ID.Short()}, {Style: term.Dim, Text: term.Clock(n.Time)}, {Style: style, Text: fmt.Sprintf("%-12s", term.Line(n.Type))}}
	if names := t.names(n); names != "" {
		head = append(head, term.Cell{Style: term.Bold + ";" + term.Green, Text: names})
	}
	if n.Agent != "" {
		head = append(head, term.Cell{Style: term.Magenta, Text: "[" + term.Line(dag.Title(n.Agent, 16)) + "]"})
	}
	head = append(head, term.Cell{Style: term.Cyan, Text: term.Line(dag.Title(n.Tool(), 30))})
	tail := append(t.files(changes), term.Cell{Style: term.Dim, Text: cost(n)})
	// A score is the tree's, so it stands where the tree came about and where a branch ends on it.
	if len(changes) > 0 || n.Parent == "" || t.heads[n.ID] != nil {
		if cell := scoreCell(t.scores.Latest(n)); cell.Text != "" {
			tail = append(tail, term.Cell{Style: cell.Style, Text: "[" + cell.Text + "]"})
		}
	}
	for _, cell := range slices.Concat(head, tail) {
		used += 1 + utf8.RuneCountInString(cell.Text)
	}
	room := 72
	if t.out.Width > 0 {
		room = max(24, t.out.Width-used-1)
	}
	var pieces []string
	for _, cell := range slices.Concat(head, []term.Cell{{Style: style, Text: term.Line(dag.Title(summary(t.repo, n), room))}}, tail) {
		if cell.Text != "" {
			pieces = append(pieces, t.out.Paint(cell.Style, cell.Text))
		}
	}
	t.out.Line("%s%s", margin, strings.TrimRight(strings.Join(pieces, " "), " "))
	return t.out.Err()
}

// styleOf makes prompts and errors stand out, and bookkeeping recede.
func styleOf(n *dag.Node) (style term.Style, mark string) {
	switch {
	case n.Failed() || n.Damage != "":
		return term.Red, "✗"
	case n.Type == dag.UserInput:
		return term.Bold, "◆"
	case !n.IsStep() || n.Type == dag.LLMCall || n.Type == dag.TurnEnd:
		return term.Dim, "○"
	}
	return term.Plain, "●"
}

// names decorates a node as git does: with the position, and the branches that end at it.
func (t *story) names(n *dag.Node) string {
	names := slices.Clone(t.heads[n.ID])
	if i := slices.Index(names, t.session.Branch); n.ID == t.session.At.ID && i >= 0 {
		names[i] = "@ -> " + names[i]
	} else if n.ID == t.session.At.ID {
		names = slices.Insert(names, 0, "@")
	}
	if len(names) == 0 {
		return ""
	}
	return "(" + term.Line(strings.Join(names, ", ")) + ")"
}

func (t *story) files(changes []dag.Change) (cells []term.Cell) {
	const most = 2
	for _, change := range changes[:min(len(changes), most)] {
		mark := changeMarks[change.Status]
		cells = append(cells, term.Cell{Style: mark.Style, Text: " " + mark.Text + " " + relative(t.dir, change.Path)})
	}
	if len(changes) > most {
		cells = append(cells, term.Cell{Style: term.Yellow, Text: fmt.Sprintf("+%d more", len(changes)-most)})
	}
	return cells
}

// summary says what a node is about, in recorded text that is not yet safe.
func summary(repo *dag.Repo, n *dag.Node) string {
	switch {
	case n.Damage != "":
		return n.Damage
	case n.Rewind != nil:
		text := "to a deleted node"
		if to, _ := repo.Follow(n, n.Rewind.To); to != nil { // the line is of use without it
			text = "to " + to.ID.Short()
		}
		if n.Rewind.Partial {
			text = term.Count(len(n.Rewind.Paths), "file") + " " + text
		}
		if n.Rewind.Undo {
			text += " (undo)"
		}
		return text
	case n.BranchState != nil:
		return strings.TrimSuffix(n.Branch+" "+n.BranchState.Status+": "+cmp.Or(n.BranchState.Reason, n.BranchState.Intent), ": ")
	case n.Type == dag.SafetyNode && n.Content == nil:
		return "the files before a rewind"
	case n.Type == dag.Checkpoint && n.Name+n.Label != "":
		return strings.Trim(n.Name+": "+n.Label, ": ")
	case n.Type == dag.LLMCall:
		return n.Model()
	}
	return n.Gist()
}
