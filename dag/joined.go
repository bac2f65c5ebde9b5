package dag

import (
	"cmp"
	"slices"

	"git-agent/internal/git"
	"git-agent/internal/worktree"
	"git-agent/notes"
)

// This file sees through into nested repositories: it joins a node's tree with
// their snapshots, into a tree that this process's git can read.

// Repository is a repository inside the worktree, as a node has it.
type Repository struct {
	Path   Path   `json:"path"`
	Head   ID     `json:"head,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Snapshot is the node in that repository's own store. It is empty if that is not at hand.
	Snapshot ID `json:"snapshot,omitempty"`
	// Changed is how many of the changes that are reported with it are its own.
	Changed int `json:"changed"`
	// Note says what is out of the ordinary.
	Note string `json:"note,omitempty"`

	in   *inner
	node *Node
}

// What may be out of the ordinary with a repository.
const (
	RepoGone       = "the repository is not here"
	RepoNoSnapshot = "its snapshot is not in the repository"
	RepoNew        = "a repository that the node does not have"
	RepoNoCommit   = "no commit yet"
	RepoDeleted    = "the repository is gone; its files were kept"
	RepoReplaced   = "another repository is here now"
)

// place returns where the files of the snapshot belong now.
func (repo Repository) place() Path {
	if repo.in.isSpare() {
		return repo.Path
	}
	return repo.in.path
}

// Repositories returns the nested repositories of a node.
func (r *Repo) Repositories(n *Node) ([]Repository, error) {
	listed, err := r.reposOf(n)
	repos := make([]Repository, len(listed))
	for i := 0; i < len(listed) && err == nil; i++ {
		repos[i], err = r.findRepository(n, listed[i])
	}
	return repos, err
}

func (r *Repo) findRepository(n *Node, listed notes.Repository) (repo Repository, err error) {
	repo = Repository{Path: listed.Path, Head: listed.Head, Branch: listed.Branch, Note: RepoGone}
	has := func(in *inner) bool {
		repo.in = in
		repo.node, err = in.snapshot(n.SessionID(), listed.Event)
		return repo.node != nil || err != nil
	}
	in := r.inner(listed.Path)
	if in != nil {
		repo.Note = RepoNoSnapshot
	}
	if in == nil || !has(in) {
		// It may have moved, to where the session has last seen a repository.
		if s, err := r.loadKey(n.key); err == nil && s.exists() {
			latest, _ := r.reposOf(s.last) // this is only a guess
			for _, other := range latest {
				r.inner(other.Path)
			}
		}
		if !slices.ContainsFunc(r.openInners(), has) && !slices.ContainsFunc(r.sparesAt(listed.Path), has) {
			return repo, nil
		}
	}
	if err != nil {
		return repo, inRepository(repo.in.path, err)
	}
	switch repo.Snapshot, repo.Note = repo.node.ID, ""; {
	case repo.in.isSpare() && in == nil:
		repo.Note = RepoDeleted
	case repo.in.isSpare():
		repo.Note = RepoReplaced
	case repo.in.path != repo.Path:
		repo.Note = "moved to " + QuotePath(repo.in.path)
	case repo.Head == "":
		repo.Note = RepoNoCommit
	}
	return repo, nil
}

// snapshot returns the node of an event in this repository, or nil.
func (in *inner) snapshot(id Selector, event string) (*Node, error) {
	key := id.User + "\x00" + id.Session + "\x00" + event
	if n, ok := in.nodes.Get(key); ok {
		return n, nil
	}
	n, err := in.findSnapshot(id, event)
	if n == nil || n.Files == nil {
		return nil, err
	}
	in.nodes.Put(key, n, 1)
	return n, nil
}

// countChanges credits each change to the innermost repository that holds it.
func countChanges(repos []Repository, changes []Change) []Repository {
	byPath := map[Path]*Repository{}
	for i := range repos {
		byPath[repos[i].Path] = &repos[i]
	}
	for _, change := range changes {
		if repo, ok := git.Within(byPath, change.Path); ok {
			repo.Changed++
		}
	}
	return repos
}

// TreeOf returns the tree of all a node's files, those of nested repositories
// included. With none, that is the node's own tree. Otherwise it exists for
// this Repo alone, and no ref may come to reach it.
func (r *Repo) TreeOf(n *Node) (ID, error) {
	repos, err := r.Repositories(n)
	if err != nil {
		return "", err
	}
	return r.join(r.git, n.Tree, repos, func(repo Repository) (Path, ID) { return repo.Path, repo.node.Tree })
}

// FilesOf is TreeOf with the paths that are skipped or filtered. A repository that is not at hand counts as skipped.
func (r *Repo) FilesOf(n *Node) (FileState, error) {
	files, err1 := n.snapshot()
	repos, err2 := r.Repositories(n)
	if err := cmp.Or(err1, err2); err != nil {
		return files, err
	}
	for _, repo := range repos {
		if repo.node == nil {
			files.Skipped = append(files.Skipped, Skip{Path: repo.Path, Reason: repo.Note})
		}
	}
	if files.Tree, err1 = r.TreeOf(n); err1 != nil {
		return files, err1
	}
	return r.withoutLostFilters(files, repos)
}

// withoutLostFilters skips the files that only the filter of a deleted repository could give back.
func (r *Repo) withoutLostFilters(files FileState, repos []Repository) (_ FileState, err error) {
	byPath := map[Path]Repository{}
	for _, repo := range repos {
		byPath[repo.Path] = repo
	}
	lost := map[string]git.Item{}
	for _, f := range files.Filtered {
		if repo, _ := git.Within(byPath, f.Path); repo.Note == RepoDeleted && !f.Raw {
			lost[string(f.Path)], files.Skipped = git.Item{}, append(files.Skipped, Skip{Path: f.Path, Reason: "its filter is gone with its repository"})
		}
	}
	files.Tree, err = r.joinTrees(r.git, files.Tree, lost, nil)
	return files, err
}

// join puts into root, for each repository that is at hand, the tree that place gives.
func (r *Repo) join(trees git.Trees, root ID, repos []Repository, place func(Repository) (Path, ID)) (ID, error) {
	edits := map[string]git.Item{}
	var stores []string
	for _, repo := range repos {
		if repo.node != nil {
			path, tree := place(repo)
			edits[string(path)], stores = r.folder(tree), append(stores, repo.in.git.ObjectDir)
		}
	}
	return r.joinTrees(trees, root, edits, stores)
}

func (r *Repo) joinTrees(trees git.Trees, root ID, edits map[string]git.Item, stores []string) (ID, error) {
	if len(edits) == 0 {
		return root, nil
	}
	r.git.Borrow(stores...)
	return r.git.Join(trees, root, edits)
}

func (r *Repo) folder(tree ID) git.Item {
	if tree == "" || tree == r.git.Hash.EmptyTree() {
		return git.Item{}
	}
	return git.Item{Mode: git.ModeDir, ID: tree}
}

// hostTree returns what was checked out at a node: the tree of its HEAD, joined with those of the nested HEADs.
func (r *Repo) hostTree(n *Node, own ID) (ID, error) {
	repos, err := r.Repositories(n)
	if err != nil {
		return "", err
	}
	return r.join(r.git, own, repos, func(repo Repository) (Path, ID) {
		if commit, err := repo.in.git.Commit(repo.Head); repo.Head != "" && err == nil {
			return repo.Path, commit.Tree
		}
		return repo.Path, ""
	})
}

// joinPresent joins the captured files, as the step after at would hold them,
// and reports whether at holds them already.
func (r *Repo) joinPresent(batch *git.Batch, c *capture, own FileState, s *Session) (present FileState, saved bool, err error) {
	var before []notes.Repository
	if s.exists() {
		saved, err = s.At.holds(own)
		if err == nil {
			before, err = r.reposOf(s.At)
		}
	}
	saved = saved && len(before) == len(c.parts)
	edits := map[string]git.Item{}
	var stores []string
	for _, p := range c.parts {
		if err != nil {
			return own, false, err
		}
		var previous *Node
		var files FileState
		if len(before) > 0 {
			previous, err = p.previous(s.At.SessionID(), before)
		}
		held := false
		if err == nil {
			files, held, err = p.after(previous)
		}
		saved, stores = saved && held, append(stores, p.git.ObjectDir)
		edits[string(p.path)] = r.folder(files.Tree)
	}
	if present = own; err == nil {
		present.Tree, err = r.joinTrees(batch, own.Tree, edits, stores)
	}
	return present, saved, err
}

// holds reports whether the node has these very files of its own repository.
func (n *Node) holds(files FileState) (bool, error) {
	if n.Files == nil || n.Tree != files.Tree {
		return false, nil
	}
	saved, err := n.snapshot()
	return slices.Equal(saved.Skipped, files.Skipped) && slices.Equal(saved.Filtered, files.Filtered) && slices.Equal(saved.Private, files.Private), err
}

// within adds the lists of a nested repository's files to those of the outer one.
func within(outer *FileState, path Path, inner FileState) {
	for _, skip := range inner.Skipped {
		outer.Skipped = append(outer.Skipped, Skip{Path: path + "/" + skip.Path, Reason: skip.Reason})
	}
	for _, private := range inner.Private {
		outer.Private = append(outer.Private, path+"/"+private)
	}
	for _, f := range inner.Filtered {
		outer.Filtered = append(outer.Filtered, worktree.Filtered{Path: path + "/" + f.Path, Filter: f.Filter, Raw: f.Raw})
	}
}

// unrecorded returns how the present files differ from a node's, and the repositories as they are now.
func (r *Repo) unrecorded(batch *git.Batch, now *present, at *Node) ([]Change, []Repository, error) {
	recorded, err1 := r.TreeOf(at)
	known, err2 := r.Repositories(at)
	if err := cmp.Or(err1, err2); err != nil {
		return nil, nil, err
	}
	var repos []Repository
	for _, p := range now.parts {
		repo := Repository{Path: p.path, Head: p.own.head.Commit, Branch: p.own.head.Branch, Note: "new"}
		if i := slices.IndexFunc(known, func(k Repository) bool { return k.node != nil && k.in == p.inner }); i >= 0 {
			if repo.Snapshot, repo.Note = known[i].Snapshot, ""; known[i].Path != p.path {
				repo.Note = "moved from " + QuotePath(known[i].Path)
			}
		}
		if repo.Note == "" && repo.Head == "" {
			repo.Note = RepoNoCommit
		}
		repos = append(repos, repo)
	}
	repos = append(repos, slices.DeleteFunc(known, func(k Repository) bool { return k.Note != RepoGone && k.Note != RepoDeleted })...)
	differences, err := git.Diff(batch, recorded, now.joined.Tree)
	changes := ChangesOf(differences)
	return changes, countChanges(repos, changes), err
}
