package dag

import (
	"cmp"
	"slices"
	"time"

	"git-agent/internal/git"
	"git-agent/internal/worktree"
	"git-agent/notes"
)

// capture is the files at one moment, before they become any session's node.
type capture struct {
	worktree.Snapshot
	head git.Head
	at   time.Time
	// before is the tree that this worktree was last known to have.
	before ID
}

// capture adds the files to batch, for a step of session s. The caller has the turn.
func (r *Repo) capture(batch *git.Batch, s *Session) (*capture, error) {
	if err := r.needWorktree(); err != nil {
		return nil, err
	}
	head, err := r.git.Head()
	if err != nil {
		return nil, err
	}
	c := &capture{head: head, at: time.Now()}
	known := []*Session{s}
	if key := r.recent.Captured; key.Valid() && key != s.tips.Key {
		if last, err := r.loadKey(key); err == nil { // it is only a help
			known = []*Session{last, s}
		}
	}
	var bases []ID
	var held []Path
	for _, s := range known {
		if !s.exists() {
			continue
		}
		if s.At.Files != nil {
			bases = append(bases, s.At.Tree)
		}
		paths, err := notes.ReadList[Path](s.notes, s.last.Held)
		if err != nil {
			return nil, err
		}
		held = append(held, paths...)
	}
	bases = append(bases, head.Tree)
	c.before = bases[0]
	c.Snapshot, err = r.files.Capture(batch, slices.Compact(bases), held)
	return c, err
}

// after returns the snapshot that a node gets whose parent is the given one, or
// nil: a skipped path keeps the entry it had there, or at first the one in HEAD.
func (c *capture) after(batch *git.Batch, parent *Node) (worktree.Snapshot, error) {
	previous := c.head.Tree
	if parent != nil && parent.Files != nil {
		previous = parent.Tree
	}
	kept := map[string]git.Item{}
	for _, skip := range c.Skipped {
		item, err := git.Find(batch, previous, string(skip.Path))
		if err != nil {
			return worktree.Snapshot{}, err
		}
		if item.Mode != 0 && !git.Rejected(skip.Path.Name(), item.Mode) {
			kept[string(skip.Path)] = item
		}
	}
	snapshot := c.Snapshot
	var err error
	snapshot.Tree, err = batch.Edit(c.Tree, kept)
	return snapshot, err
}

// describe returns the payload's account of a capture that resulted in tree.
func (c *capture) describe(batch *git.Batch, w *notes.Writer, tree ID) (*notes.Files, error) {
	files := &notes.Files{At: c.at, Head: c.head.Commit, HeadBranch: c.head.Branch, Captured: true}
	var errs [3]error
	var changes []git.Change
	files.Skipped, errs[0] = notes.WriteList(w, c.Skipped)
	files.Filtered, errs[1] = notes.WriteList(w, c.Filtered)
	changes, errs[2] = git.DiffFolded(batch, c.before, tree)
	for _, change := range changes {
		files.Changed = append(files.Changed, change.Path)
	}
	c.before = tree // those who share the capture have nothing new to report
	return files, cmp.Or(errs[:]...)
}

// Snapshot stores the present files as a tree that no node holds, and returns
// its id. Git prunes it in time. It serves to compare the files with a node.
func (r *Repo) Snapshot(sel Selector) (tree ID, err error) {
	err = r.inTurn(func() error {
		s, err := r.Session(sel)
		if err != nil {
			return err
		}
		batch := r.git.NewBatch()
		defer batch.Close()
		_, present, err := r.present(batch, s)
		if tree = present.Tree; err != nil {
			return err
		}
		defer r.packIfDue()
		return batch.Flush()
	})
	return tree, err
}

// present captures the files as the next step of s would hold them.
func (r *Repo) present(batch *git.Batch, s *Session) (*capture, worktree.Snapshot, error) {
	c, err := r.capture(batch, s)
	if err != nil {
		return nil, worktree.Snapshot{}, err
	}
	snapshot, err := c.after(batch, s.At)
	return c, snapshot, err
}
