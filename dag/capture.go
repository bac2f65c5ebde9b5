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
	FileState
	head git.Head
	at   time.Time
	// before is the tree that this worktree was last known to have.
	before ID

	restored []Path // ignored, yet in the tree

	parts        []*part
	partsSkipped int    // how many at the end of Skipped are theirs
	partsChanged []Path // since each was last captured
}

// capture adds the files to batch, for a step of session s. The caller has the turn.
func (r *Repo) capture(batch *git.Batch, s *Session) (*capture, error) {
	nearest := r.nearest(s)
	held, err1 := heldPaths(nearest)
	head, err2 := r.git.Head()
	if err := cmp.Or(r.needWorktree(), err1, err2); err != nil {
		return nil, err
	}
	c, err := r.captureOwn(batch, head, treesOf(nearest), held)
	if err == nil {
		c.at = r.afterLastCapture(c.at, nearest)
		err = r.keepRestored(batch, c, s)
	}
	if err != nil {
		return nil, err
	}
	scan := partScan{Repo: r, session: s, held: held}
	if len(nearest) > 0 {
		scan.nearest = nearest[0].At
	}
	if c.parts, err = scan.captureParts(c, batch, ""); err != nil {
		return nil, err
	}
	r.keepInners(c.parts)
	for _, p := range c.parts {
		within(&c.FileState, p.path, p.own.FileState)
		c.partsSkipped += len(p.own.Skipped)
		if p.again {
			continue
		}
		files, err := p.own.keeping(p.batch, p.own.before)
		var changed []Path
		if err == nil {
			changed, err = p.own.changed(p.batch, files.Tree)
		}
		if err != nil {
			return nil, inRepository(p.path, err)
		}
		for _, path := range changed {
			c.partsChanged = append(c.partsChanged, p.path+"/"+path)
		}
	}
	return c, nil
}

// afterLastCapture keeps the times of a worktree's captures in order, even if the
// clock is set back. That order says whose changes came after a node.
func (r *Repo) afterLastCapture(now time.Time, nearest []*Session) time.Time {
	now = now.Round(0) // it is the wall clock that is stored, so compare by that and not by the monotonic one
	for _, s := range nearest {
		if files := s.last.Files; files != nil && s.last.Worktree == r.place && !now.After(files.At) {
			now = files.At.Add(time.Microsecond)
		}
	}
	return now
}

// nearest returns the sessions whose position may be close to the files: the one that last captured here, and s.
func (r *Repo) nearest(s *Session) []*Session {
	sessions := []*Session{s}
	if key := r.recent.Captured; key.Valid() && key != s.tips.Key {
		if last, err := r.loadKey(key); err == nil { // it is only a help
			sessions = []*Session{last, s}
		}
	}
	return slices.DeleteFunc(sessions, func(s *Session) bool { return !s.exists() })
}

func heldPaths(sessions []*Session) (held []Path, err error) {
	for _, s := range sessions {
		paths, err := notes.ReadList[Path](s.notes, s.last.Held)
		if err != nil {
			return nil, err
		}
		held = append(held, paths...)
	}
	return held, nil
}

func treesOf(sessions []*Session) (trees []ID) {
	for _, s := range sessions {
		if s.At.Files != nil {
			trees = append(trees, s.At.Tree)
		}
	}
	return trees
}

// captureOwn captures the files that are in no nested repository. Of the bases, the first is the likeliest to match.
func (r *Repo) captureOwn(batch *git.Batch, head git.Head, bases []ID, held []Path) (c *capture, err error) {
	bases = append(bases, head.Tree)
	c = &capture{head: head, at: time.Now(), before: bases[0]}
	c.FileState, err = r.files.Capture(batch, slices.Compact(bases), held)
	return c, err
}

// after returns the files that a node gets whose parent is the given one, or
// nil: a skipped path keeps the entry it had there, or at first the one in HEAD.
func (c *capture) after(batch *git.Batch, parent *Node) (FileState, error) {
	if parent != nil && parent.Files != nil {
		return c.keeping(batch, parent.Tree)
	}
	return c.keeping(batch, c.head.Tree)
}

func (c *capture) keeping(batch *git.Batch, previous ID) (files FileState, err error) {
	kept := map[string]git.Item{}
	for _, skip := range c.Skipped[:len(c.Skipped)-c.partsSkipped] {
		item, err := git.Find(batch, previous, string(skip.Path))
		if err != nil {
			return files, err
		}
		if item.Mode != 0 && !git.Rejected(skip.Path.Name(), item.Mode) {
			kept[string(skip.Path)] = item
		}
	}
	files = c.FileState
	files.Tree, err = batch.Edit(c.Tree, kept)
	return files, err
}

// changed returns what has changed since the worktree was last captured, given the tree that the capture resulted in.
func (c *capture) changed(batch *git.Batch, tree ID) ([]Path, error) {
	changes, err := git.DiffFolded(batch, c.before, tree)
	paths := slices.Clone(c.partsChanged)
	for _, change := range changes {
		// A gitlink moves with a commit, which changes no file.
		if change.New.Mode != git.ModeGitlink {
			paths = append(paths, change.Path)
		}
	}
	return paths, err
}

// describe returns the payload's account of a capture that resulted in tree, for the child of parent.
func (d *draft) describe(c *capture, tree ID, parent *Node) (*notes.Files, error) {
	files := &notes.Files{At: c.at, Head: c.head.Commit, HeadBranch: c.head.Branch, Captured: true}
	var errs [7]error
	var repos []notes.Repository
	repos, errs[0] = d.txn.storeParts(c, d.ID(), parent)
	files.Repos, errs[1] = notes.WriteList(d.writer, repos)
	files.Skipped, errs[2] = notes.WriteList(d.writer, c.Skipped)
	files.Filtered, errs[3] = notes.WriteList(d.writer, c.Filtered)
	files.Changed, errs[4] = c.changed(d.batch, tree)
	files.Private, errs[5] = notes.WriteList(d.writer, c.Private)
	d.carried.Restored, errs[6] = notes.WriteList(d.writer, c.restored)
	d.carried.HadRepos = d.carried.HadRepos || len(repos) > 0
	c.before, c.partsChanged = tree, nil // those who share the capture have nothing new to report
	return files, cmp.Or(errs[:]...)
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
