package links

import (
	"slices"
	"time"

	"git-agent/dag"
	"git-agent/internal/git"
)

// This file finds the steps that made a commit, by what they did to its files.

// Bounds that keep a commit quick whatever has been recorded.
const (
	mostSessions = 32
	mostNodes    = 5000
	// oldestWork is how long before a commit a session may have last been active.
	oldestWork = 30 * 24 * time.Hour
)

// Changes returns what a commit changes. A merge changes nothing of its own.
func Changes(g *git.Repo, id git.ID) ([]git.Change, error) {
	commit, err := g.Commit(id)
	if err != nil || len(commit.Parents) > 1 {
		return nil, err
	}
	return git.Diff(g, parentOf(g, commit).Tree, commit.Tree)
}

// parentOf gives an empty commit for a first one, and at the edge of a shallow clone.
func parentOf(g *git.Repo, commit *git.Commit) *git.Commit {
	if commit.Parent() != "" {
		if parent, err := g.Commit(commit.Parent()); err == nil {
			return parent
		}
	}
	return &git.Commit{}
}

func trace(repo *dag.Repo, commits []git.ID) (Matched, error) {
	found := Matched{}
	if len(commits) == 0 {
		return found, nil
	}
	keys, err := repo.RecentSessions()
	if err != nil {
		return nil, err
	}
	changes := map[git.ID][]git.Change{}
	for _, key := range keys[:min(len(keys), mostSessions)] {
		s, err := repo.SessionByKey(key)
		if err != nil || s == nil {
			continue // one unreadable session must not cost the others their links
		}
		t := &tracer{repo: repo, git: repo.Git(), session: s, changes: changes}
		for _, id := range commits {
			events, err := t.eventsBehind(id)
			if err != nil {
				return nil, err
			} else if len(events) > 0 {
				found.add(key, id, events)
			}
		}
	}
	return found, nil
}

type tracer struct {
	repo    *dag.Repo
	git     *git.Repo
	session *dag.Session
	changes map[git.ID][]git.Change // by commit; all sessions share it
	nodes   map[git.ID]*dag.Node
	edits   map[git.Path][]edit // the newest first
}

// edit is what one step did to one file.
type edit struct {
	node     *dag.Node
	from, to git.ID
}

func (t *tracer) load() error {
	t.nodes, t.edits = map[git.ID]*dag.Node{}, map[git.Path][]edit{}
	for n, err := range t.session.Log() {
		if err != nil || len(t.nodes) == mostNodes {
			return err
		}
		// What a prompt or a rewind finds changed was not the agent's doing.
		if t.nodes[n.ID] = n; n.Files == nil || len(n.Files.Changed) == 0 || n.Type == dag.UserInput || n.Type == dag.SafetyNode {
			continue
		}
		span, err := t.repo.StepSpan(n)
		if err != nil {
			return err
		}
		changes, err := git.Diff(t.git, span.From, span.To)
		if err != nil {
			return err
		}
		// Another session in this worktree may have made the change, and seen it first.
		own := map[git.Path]bool{}
		for _, path := range n.Files.Changed {
			own[path] = true
		}
		for _, c := range changes {
			if _, ok := git.Within(own, c.Path); ok {
				t.edits[c.Path] = append(t.edits[c.Path], edit{n, c.Old.ID, c.New.ID})
			}
		}
	}
	return nil
}

func (t *tracer) eventsBehind(id git.ID) (events []string, err error) {
	commit, err := t.git.Commit(id)
	if err != nil || commit.Time.Sub(t.session.Last().Recorded) > oldestWork {
		return nil, err
	}
	changes, known := t.changes[id]
	if !known {
		if changes, err = Changes(t.git, id); err != nil {
			return nil, err
		}
		t.changes[id] = changes
	}
	if t.nodes == nil && t.mayHaveMade(commit, changes) {
		if err := t.load(); err != nil {
			return nil, err
		}
	}
	makers := map[*dag.Node]bool{}
	for _, c := range changes {
		for _, n := range t.makersOf(c, commit) {
			makers[n] = true
		}
	}
	for n := range makers {
		events = append(events, t.withCauses(n)...)
	}
	slices.Sort(events)
	return slices.Compact(events), err
}

// mayHaveMade spares reading a session that has rested since the commit before, unless one of its attempts ends with such a file.
func (t *tracer) mayHaveMade(commit *git.Commit, changes []git.Change) bool {
	if !t.session.Last().Recorded.Before(parentOf(t.git, commit).Time) {
		return len(changes) > 0
	}
	return slices.ContainsFunc(t.session.Tips(), func(tip git.ID) bool {
		end, err := t.git.Commit(tip)
		return err == nil && slices.ContainsFunc(changes, func(c git.Change) bool {
			item, _ := git.Find(t.git, end.Tree, string(c.Path))
			return item.ID == c.New.ID
		})
	})
}

// makersOf returns the steps that took a file from the version before a commit to the one in it.
func (t *tracer) makersOf(c git.Change, commit *git.Commit) (makers []*dag.Node) {
	// A step may end after a commit that its tool made, but cannot begin after it.
	edits := slices.DeleteFunc(slices.Clone(t.edits[c.Path]), func(e edit) bool {
		began := e.node
		if parent := t.nodes[e.node.Parent]; parent != nil {
			began = parent
		}
		return began.Recorded.After(commit.Time)
	})
	last := slices.IndexFunc(edits, func(e edit) bool { return e.to == c.New.ID })
	if last < 0 {
		// The user has touched the file up, or git has converted its line ends.
		last = slices.IndexFunc(edits, func(e edit) bool { return t.leadsTo(e.node, t.session.At) })
		if last < 0 || edits[last].to == c.Old.ID || t.committedThen(edits[last].node, c.Path) != c.Old.ID {
			return nil
		}
	}
	parent, later := parentOf(t.git, commit), edits[last].node
	for i, e := range edits[last:] {
		if !t.leadsTo(e.node, later) {
			continue // another attempt
		}
		if i > 0 && (e.to == c.Old.ID || !e.node.Recorded.After(parent.Time) && t.committedThen(e.node, c.Path) != c.Old.ID) {
			break // it made an earlier commit
		}
		if makers, later = append(makers, e.node), e.node; e.from == c.Old.ID {
			break
		}
	}
	return makers
}

// committedThen returns the version of a file that HEAD had when a node was recorded.
func (t *tracer) committedThen(n *dag.Node, path git.Path) git.ID {
	if n.Files.Head == "" {
		return ""
	}
	head, err := t.git.Commit(n.Files.Head)
	if err != nil {
		return ""
	}
	item, _ := git.Find(t.git, head.Tree, string(path))
	return item.ID
}

func (t *tracer) leadsTo(earlier, n *dag.Node) bool {
	for n != nil && n.Depth > earlier.Depth {
		n = t.nodes[n.Parent]
	}
	return n != nil && n.ID == earlier.ID
}

// withCauses returns the events of a step, of the tool call that it ends, and of its turn's prompt.
func (t *tracer) withCauses(step *dag.Node) []string {
	events := []string{step.Event}
	needsCall := step.Type == dag.ToolResult || step.Type == dag.ToolError
	for n := t.nodes[step.Parent]; n != nil; n = t.nodes[n.Parent] {
		if needsCall && n.Type == dag.ToolCall && n.CallID == step.CallID {
			events, needsCall = append(events, n.Event), false
		} else if n.Type == dag.UserInput && n.Agent == "" {
			return append(events, n.Event)
		}
	}
	return events
}
