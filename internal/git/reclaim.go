package git

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"git-agent/internal/crashpoint"
	"git-agent/internal/fsutil"
)

// This file gives back the bytes of what was deleted.
//
// It takes objects out of our own packs only, and only those that nothing else
// needs. Git does not write an object that it finds in one of our packs, so the
// user's commits, stashes and index lean on them, and unreachable ones too. Hence
// everything outside our packs counts as alive, and so does all that it reaches.

// Reclaim describes how to tell garbage, and how to keep writers from reviving it.
type Reclaim struct {
	// Deleted is what the deleted refs were at. It serves the report alone.
	Deleted []ID
	// IsOurs tells our commits from those that we made for the user.
	IsOurs func(*Commit) bool
	// Alone runs do while none of our writers is at work.
	Alone func(do func() error) error
}

// Reclaimed is what became of the bytes.
type Reclaimed struct {
	Freed int64 `json:"freed_bytes"`
	// LeftToGit is what is deleted, but lies in packs that are git's own.
	LeftToGit int64 `json:"left_to_git_bytes"`
	// Postponed says why nothing could be freed just now.
	Postponed string `json:"postponed,omitempty"`
}

// errInUse is the cause of a reclaim that found git at work, and has removed nothing.
var errInUse = errors.New("git is at work in the repository")

// Reclaim removes from our packs the objects that nothing needs.
func (r *Repo) Reclaim(how Reclaim) (result Reclaimed, err error) {
	// A writer may be building on what has just been deleted. Let it finish.
	if err := how.Alone(func() error { return nil }); err != nil {
		return result, err
	}
	done, err := r.startPacking(fsutil.Lock)
	if err != nil {
		return result, err
	}
	defer done()
	defer r.Rest()
	for try := range 4 {
		time.Sleep(time.Duration(try) * 100 * time.Millisecond)
		if result, err = r.reclaim(how); !errors.Is(err, errInUse) {
			return result, err
		}
	}
	return Reclaimed{Postponed: err.Error()}, nil
}

// checkIdle looks for a git that may count on objects which nothing names yet,
// such as git commit -a with its editor open.
func (r *Repo) checkIdle() error {
	if r.gitIsRepacking() {
		return fmt.Errorf("%w: git gc or git maintenance is running", errInUse)
	}
	for _, dir := range r.GitDirs() {
		if lock := filepath.Join(dir, "index.lock"); exists(lock) {
			return fmt.Errorf("%w: %s exists", errInUse, lock)
		}
	}
	return nil
}

// survey is one look at what is garbage.
type survey struct {
	packs     []ownPack
	stamps    map[string]string // of each pack
	tips      []ID              // of all refs
	unreached map[ID]bool       // true for what has no copy outside our packs
	garbage   map[ID]bool
}

func (r *Repo) reclaim(how Reclaim) (result Reclaimed, err error) {
	if err := r.checkIdle(); err != nil {
		return result, err
	}
	s, err := r.survey(how.IsOurs)
	if err != nil {
		return result, err
	}
	if result.LeftToGit, err = r.leftToGit(s, how.Deleted); err != nil {
		return result, err
	}
	var old []ownPack
	for _, p := range s.packs {
		if ids, err := r.packedIDs(r.packPath(p.name)); err != nil {
			return result, err
		} else if slices.ContainsFunc(ids, func(id ID) bool { return s.garbage[id] }) {
			old = append(old, p)
			result.Freed += r.packSize(p.name)
		}
	}
	if len(old) > 0 {
		name, err := r.rewrite(old, s.garbage)
		if err == nil {
			err = r.refreshCommitGraph()
		}
		if err == nil {
			err = how.Alone(func() error { return r.retire(old, s) })
		}
		if err != nil {
			return Reclaimed{}, err
		}
		result.Freed = max(0, result.Freed-r.packSize(name))
	}
	if result.LeftToGit > 0 {
		r.setTally(r.tally() - result.LeftToGit)
	}
	return result, nil
}

func (r *Repo) packSize(name string) int64 {
	return fileSize(r.packPath(name+".pack")) + fileSize(r.packPath(name+".idx"))
}

// stamp changes when git finds an object in the pack in place of writing it, or a writer of ours makes the pack again.
func (p ownPack) stamp(file string) string {
	info, err := os.Stat(file)
	if err != nil {
		return ""
	}
	return info.ModTime().String() + fsutil.Stamp(p.ticket)
}

func (r *Repo) survey(isOurs func(*Commit) bool) (s *survey, err error) {
	s = &survey{packs: r.ownPacks(), stamps: map[string]string{}, unreached: map[ID]bool{}, garbage: map[ID]bool{}}
	for _, p := range s.packs {
		s.stamps[p.name] = p.stamp(r.packPath(p.name + ".pack"))
		ids, err := r.packedIDs(r.packPath(p.name))
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			s.unreached[id], s.garbage[id] = true, true
		}
	}
	if err := r.eachOutside(s.stamps, func(id ID) { s.unreached[id] = false }); err != nil {
		return nil, err
	}
	if s.tips, err = r.tipsBut(nil); err != nil {
		return nil, err
	}
	err = r.eachObject(idLines("", s.tips), func(id ID) {
		delete(s.unreached, id)
		delete(s.garbage, id)
	}, everything...)
	if err != nil || len(s.garbage) == 0 {
		return s, err
	}
	return s, r.spare(s, isOurs)
}

// eachOutside hands to use the loose objects, and those in any pack but the given ones.
func (r *Repo) eachOutside(ours map[string]string, use func(ID)) error {
	// Loose ones first, since git packs an object before it deletes the file.
	for first := range 256 {
		prefix := ID([]byte{byte(first)}).String()
		files, _ := os.ReadDir(filepath.Join(r.ObjectDir, prefix))
		for _, file := range files {
			if id, err := ParseID(prefix + file.Name()); err == nil {
				use(id)
			}
		}
	}
	files, err := os.ReadDir(r.packPath(""))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		name, isIndex := strings.CutSuffix(file.Name(), ".idx")
		if _, isOurs := ours[name]; isOurs || !isIndex {
			continue
		}
		ids, err := r.packedIDs(r.packPath(name))
		if errors.Is(err, os.ErrNotExist) {
			return errInUse
		} else if err != nil {
			return fmt.Errorf("%s: %w", r.packPath(file.Name()), err)
		}
		for _, id := range ids {
			use(id)
		}
	}
	return err
}

// spare takes out of the garbage all that the user's unreachable objects lead to.
func (r *Repo) spare(s *survey, isOurs func(*Commit) bool) error {
	ids := slices.Collect(maps.Keys(s.unreached))
	infos, err := r.Infos(ids)
	if err != nil {
		return err
	}
	kinds := make(map[ID]Kind, len(ids))
	var front, commits []ID
	for i, id := range ids {
		if kinds[id] = infos[i].Kind; !s.unreached[id] {
			front = append(front, id)
		} else if kinds[id] == KindCommit {
			commits = append(commits, id)
		}
	}
	err = r.eachContent(KindCommit, commits, func(id ID, data string) {
		if commit, err := parseCommit(data); err != nil || !isOurs(commit) {
			front = append(front, id)
		}
	})
	for len(front) > 0 && err == nil {
		byKind := map[Kind][]ID{}
		for _, id := range front {
			byKind[kinds[id]] = append(byKind[kinds[id]], id)
			delete(s.garbage, id)
		}
		front = nil
		for _, kind := range []Kind{KindTag, KindCommit, KindTree} {
			err = cmp.Or(err, r.eachContent(kind, byKind[kind], func(_ ID, data string) {
				for _, id := range named(kind, data, r.Hash) {
					if s.garbage[id] {
						front = append(front, id)
						delete(s.garbage, id)
					}
				}
			}))
		}
	}
	return err
}

func (r *Repo) eachContent(kind Kind, ids []ID, use func(id ID, data string)) error {
	if len(ids) == 0 {
		return nil
	}
	var data bytes.Buffer
	return r.Stream(kind, ids, func(i int, _ int64, content io.Reader) error {
		data.Reset()
		_, err := data.ReadFrom(content)
		use(ids[i], data.String())
		return err
	})
}

// named returns the ids in a tag, a commit or a tree, as far as it can be read.
func named(kind Kind, data string, hash Hash) (ids []ID) {
	if kind == KindTree {
		for {
			_, rest, _ := strings.Cut(data, "\x00")
			if len(rest) < int(hash) {
				return ids
			}
			ids, data = append(ids, ID(rest[:hash])), rest[hash:]
		}
	}
	headers, _, _ := strings.Cut(data, "\n\n")
	for field := range strings.FieldsSeq(headers) {
		if id, err := ParseID(field); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// leftToGit measures what the deleted tips reached, nothing reaches now, and we cannot remove.
func (r *Repo) leftToGit(s *survey, deleted []ID) (total int64, err error) {
	var left []ID
	if len(deleted) > 0 {
		err = r.eachObject(append(idLines("", deleted), idLines("^", s.tips)...), func(id ID) {
			if onlyOurs, unreached := s.unreached[id]; unreached && (!onlyOurs || !s.garbage[id]) {
				left = append(left, id)
			}
		}, "--ignore-missing", "--missing=allow-any")
	}
	// A damaged session must be deletable too, so what git cannot walk goes uncounted.
	if err != nil || len(left) == 0 {
		return 0, nil //nolint:nilerr // see above
	}
	sizes, err := r.diskSizes(left)
	for _, size := range sizes {
		total += size
	}
	return total, err
}

// refreshCommitGraph has git forget unreachable commits, as git gc does. git fsck would miss them.
func (r *Repo) refreshCommitGraph() error {
	args := []string{"-c", "core.commitGraph=true", "commit-graph", "write", "--reachable", "--no-progress"}
	if exists(filepath.Join(r.ObjectDir, "info", "commit-graphs", "commit-graph-chain")) {
		args = append(args, "--split=replace")
	} else if !exists(filepath.Join(r.ObjectDir, "info", "commit-graph")) {
		return nil
	}
	_, err := Output(uninterrupted(r.Plumbing(args...)), nil)
	return err
}

// retire removes packs that have been rewritten, unless someone has come to need their garbage.
func (r *Repo) retire(packs []ownPack, s *survey) error {
	revived := false
	if err := r.eachObject(idLines("^", s.tips), func(id ID) { revived = revived || s.garbage[id] }, everything...); err != nil {
		return err
	}
	if revived || slices.ContainsFunc(packs, func(p ownPack) bool { return exists(r.packPath(p.name + ".keep")) }) {
		return errInUse
	}
	// Git touches a pack before it relies on an object in it. Once the file has
	// moved that fails, and git writes the object; a touch before then shows.
	aside := func(p ownPack) string { return filepath.Join(r.packingDir(), p.name+".old") }
	err := cmp.Or(r.checkIdle(), os.MkdirAll(r.packingDir(), 0o777))
	if indexed := r.multiPackIndexes(); err == nil && slices.ContainsFunc(packs, func(p ownPack) bool { return bytes.Contains(indexed, []byte(p.name)) }) {
		err = r.dropMultiPackIndex()
	}
	for _, p := range packs {
		if err == nil && (os.Rename(r.packPath(p.name+".pack"), aside(p)) != nil || p.stamp(aside(p)) != s.stamps[p.name]) {
			err = errInUse
		}
	}
	if err == nil {
		crashpoint.Pass("packs retired")
		r.removePacks(packs)
		return r.syncPacks()
	}
	for _, p := range packs {
		_ = os.Rename(aside(p), r.packPath(p.name+".pack")) // if it had moved
	}
	return cmp.Or(r.syncPacks(), err)
}
