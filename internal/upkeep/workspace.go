// Package upkeep measures, deletes and checks what has been recorded: gc, the
// deletion of sessions and branches, purge and fsck. Packing is dag's, since recording does it.
package upkeep

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"git-agent/dag"
)

// workspace is a repository, and those that are nested in any of its worktrees.
type workspace struct {
	*dag.Repo
	checkouts []*checkout // the one that we are in comes first
}

// checkout is one worktree of the outer repository.
type checkout struct {
	*dag.Repo
	nested []dag.Nested // by their paths from the worktree that we are in
	// unlisted is why nested is not known, if it is not.
	unlisted error
}

// openWorkspace returns a workspace, which must be closed.
func openWorkspace(r *dag.Repo) *workspace {
	w := &workspace{Repo: r, checkouts: []*checkout{{Repo: r}}}
	for _, root := range r.Git().Checkouts() {
		if root == r.Root() {
			continue
		}
		switch other, err := dag.Open(root, dag.Options{}); {
		case err != nil: // git cannot use it either, as after the repository was moved
		case other.Git().CommonDir != r.Git().CommonDir, !hasRecorded(other):
			other.Close()
		default:
			w.checkouts = append(w.checkouts, &checkout{Repo: other})
		}
	}
	for _, c := range w.checkouts {
		w.list(c)
	}
	return w
}

// hasRecorded spares the scan of a worktree in which we have never run.
func hasRecorded(r *dag.Repo) bool {
	_, err := os.Stat(r.Git().LocalPath(""))
	return err == nil
}

func (w *workspace) list(c *checkout) {
	if c.nested, c.unlisted = c.Nested(); c.Repo == w.Repo {
		return
	}
	from, err := filepath.Rel(w.Root(), c.Root())
	if err != nil { // a bare repository has no root
		from = c.Root()
	}
	for i, in := range c.nested {
		c.nested[i].Path = dag.Path(filepath.Join(from, string(in.Path)))
	}
}

// relist looks again where it failed, since damage to sessions that are gone now may have been the cause.
func (w *workspace) relist() {
	for _, c := range w.checkouts {
		if c.unlisted != nil {
			w.list(c)
		}
	}
}

// unlisted returns why some repositories may be missing from stores.
func (w *workspace) unlisted() error {
	var err error
	for _, c := range w.checkouts {
		err = cmp.Or(err, c.unlisted)
	}
	if err != nil {
		return fmt.Errorf("nested repositories could not be looked for: %w", err)
	}
	return nil
}

// stores returns the outer repository, as ".", and then those within it. Each comes once, though one worktree may lie in another.
func (w *workspace) stores() []dag.Nested {
	stores, seen := []dag.Nested{{Path: ".", Repo: w.Repo}}, map[string]bool{}
	for _, c := range w.checkouts {
		for _, in := range c.nested {
			if dir := in.Git().CommonDir; !seen[dir] {
				stores, seen[dir] = append(stores, in), true
			}
		}
	}
	return stores
}

func (w *workspace) close() {
	for _, c := range w.checkouts[1:] {
		c.Close()
	}
}

func inRepository(path dag.Path, err error) error {
	return fmt.Errorf("in the repository %s: %w", dag.QuotePath(path), err)
}
