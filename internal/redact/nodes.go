package redact

import (
	"maps"
	"slices"
	"strings"

	"git-agent/dag"
	"git-agent/internal/git"
)

// rewriteNodes gives each node, oldest first, its new tree and parent.
func (w *rewriter) rewriteNodes(nodes []dag.Commit) error {
	// What a node's new tree has in the place of its old files. It takes this over from its parent.
	overrides := map[git.ID]map[git.Path]override{}
	bases := map[git.ID]git.ID{} // the tree that a node's line starts from
	for _, n := range nodes {
		commit, before := *n.Commit, git.ID("")
		if n.Parent() != "" {
			parent, err := w.git.Commit(n.Parent())
			if err != nil {
				return err
			}
			before = parent.Tree
		}
		if bases[n.ID] = before; n.Depth > 0 {
			commit.Parents, bases[n.ID] = []git.ID{w.ids[n.Parent()]}, bases[n.Parent()]
		}
		changes, err := git.Diff(w.git, before, n.Tree)
		if err != nil {
			return err
		}
		if overrides[n.ID], err = w.follow(overrides[n.Parent()], changes, n, bases[n.ID]); err != nil {
			return err
		}
		edits := map[string]git.Item{}
		for path := range overrides[n.ID] {
			edits[string(path)] = git.Item{}
		}
		for _, o := range overrides[n.ID] {
			edits[string(o.path)] = o.item
		}
		if commit.Tree, err = w.batch.Edit(n.Tree, edits); err != nil {
			return err
		} else if commit.Tree == w.git.Hash.EmptyTree() && commit.Tree != n.Tree {
			w.batch.AddTree(nil, "", nil)
		}
		commit.Message = w.eraseInMessage(n)
		if w.ids[n.ID] = n.ID; commit.Tree != n.Tree || commit.Message != n.Commit.Message || commit.Parent() != n.Parent() {
			w.ids[n.ID] = w.batch.AddCommit(&commit, "node")
		}
	}
	return nil
}

// eraseInMessage sees to the two names in a node's message: its type, and its tool's.
func (w *rewriter) eraseInMessage(n dag.Commit) string {
	subject, _, _ := strings.Cut(n.Commit.Message, "\n")
	mark := n.Mark
	if mark.Type = w.eraseEscaped(n.Type); mark.Type == n.Type && w.erase(subject) == subject {
		return n.Commit.Message
	}
	w.touched[n.ID] = true
	return mark.Message(mark.Type)
}

type override struct {
	path git.Path
	item git.Item
}

// follow returns the overrides that hold after a node's changes.
func (w *rewriter) follow(inherited map[git.Path]override, changes []git.Change, n dag.Commit, base git.ID) (map[git.Path]override, error) {
	overrides, shared := inherited, true
	for _, c := range changes {
		o, err := w.replacement(c, base)
		if err != nil {
			return nil, err
		}
		_, had := overrides[c.Path]
		differs := o != override{c.Path, c.New}
		if shared && (had || differs) {
			overrides, shared = map[git.Path]override{}, false
			maps.Copy(overrides, inherited)
		}
		if differs {
			overrides[c.Path], w.touched[n.ID], w.files[o.path] = o, true, true
		} else if had {
			delete(overrides, c.Path)
		}
	}
	if n.Depth == 0 && n.Parent() != "" {
		return overrides, w.checkBase(n.Parent(), base)
	}
	return overrides, nil
}

func (w *rewriter) replacement(c git.Change, base git.ID) (o override, err error) {
	if c.New.Mode == 0 {
		return override{c.Path, c.New}, nil
	}
	// A gitlink stays: it holds no file, and those of its repository are erased in that one's store.
	if c.New.Mode != git.ModeGitlink && w.isErased(c.Path) {
		// The committed version stays, or a rewind would delete a tracked file.
		item, err := git.Find(w.git, base, string(c.Path))
		if item.Mode == git.ModeDir {
			item = git.Item{}
		}
		return override{c.Path, item}, err
	}
	o = override{git.Path(w.erase(string(c.Path))), c.New}
	if w.detector != nil && c.New.Mode != git.ModeGitlink {
		o.item.ID, err = w.eraseInBlob(c.New.ID, c.Path)
	}
	return o, err
}

func (w *rewriter) eraseInBlob(id git.ID, path git.Path) (git.ID, error) {
	if w.blobs[id] == "" {
		data, err := w.git.Read(git.KindBlob, id)
		if err != nil {
			return "", err
		}
		text := string(data)
		if w.blobs[id] = id; w.erase(text) != text {
			w.blobs[id] = w.batch.Add(git.KindBlob, []byte(w.erase(text)), string(path), nil)
		}
	}
	return w.blobs[id], nil
}

// checkBase notes whether the user's own commit holds what is erased. That is not ours to rewrite.
func (w *rewriter) checkBase(commit, tree git.ID) error {
	held, known := w.committed[tree]
	held = held || w.everyFile && tree != w.git.Hash.EmptyTree()
	for path := range w.paths {
		item, err := git.Find(w.git, tree, string(path))
		if held = held || item.Mode != 0; err != nil {
			return err
		}
	}
	if w.Text != "" && !held && !known {
		held = w.git.TreeHolds(tree, w.Text)
	}
	if w.committed[tree] = held; held && !slices.Contains(w.result.Committed, commit) {
		w.result.Committed = append(w.result.Committed, commit)
	}
	return nil
}
