package dag

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"git-agent/internal/crashpoint"
	"git-agent/internal/fault"
	"git-agent/internal/fsutil"
	"git-agent/internal/git"
	"git-agent/internal/index"
	"git-agent/refs"
)

// Removal is what a deletion did.
type Removal struct {
	Sessions int `json:"deleted_sessions"`
	Branches int `json:"deleted_branches"`
	// Freed is the bytes that are back on the disk.
	Freed int64 `json:"freed_bytes"`
	// LeftToGit is the bytes of deleted objects that only git gc can free, by repository. The outer one is ".".
	LeftToGit map[Path]int64 `json:"left_to_git,omitempty"`
	// Postponed says why some bytes stay until the next [Repo.Collect].
	Postponed []string `json:"postponed,omitempty"`
	// Published says that a remote has a copy of something that was deleted.
	Published bool `json:"published,omitempty"`
	// Spared is the nested repositories that keep a session, since it has steps that were recorded in there.
	Spared []Path `json:"spared,omitempty"`
}

// deletion removes refs, and then the objects that only they held.
type deletion struct {
	*Repo
	Removal
	nested []Nested
	// unlisted is why nested is not known, if it is not.
	unlisted error
	former   map[*Repo][]ID // what the deleted refs were at
}

func (r *Repo) newDeletion() *deletion {
	d := &deletion{Repo: r, former: map[*Repo][]ID{}}
	d.nested, d.unlisted = r.Nested()
	return d
}

// stores returns the outer repository, and then those within it.
func (d *deletion) stores() []Nested { return append([]Nested{{".", d.Repo}}, d.nested...) }

// DeleteSessions deletes sessions for good, here and in the nested repositories,
// and frees what they alone held. It takes exact names, and changes no file.
// An agent that goes on recording starts its session anew.
func (r *Repo) DeleteSessions(sessions ...Selector) (*Removal, error) {
	owned, err := refs.Owned(r.git)
	var keys []refs.Key
	for i := 0; i < len(sessions) && err == nil; i++ {
		keys = append(keys, "")
		keys[i], err = r.exactly(sessions[i], owned)
	}
	if err != nil {
		return nil, err
	}
	d := r.newDeletion()
	if err := d.deleteSessions(keys, nil); err != nil {
		return nil, err
	}
	return d.finish(), nil
}

// exactly finds a session among the refs, so that one which cannot be read is
// found too. A prefix will not do: given twice, it would take another session.
func (r *Repo) exactly(sel Selector, owned map[refs.Key][]git.Ref) (refs.Key, error) {
	key := refs.KeyOf(cmp.Or(sel.User, r.DefaultUser()), sel.Session)
	if user, name, ok := strings.Cut(sel.Session, "/"); owned[key] == nil && ok {
		key = refs.KeyOf(user, name)
	}
	if owned[key] != nil {
		return key, nil
	}
	err := fault.New(fault.NotFound, "no session is named exactly '%s'; nothing was deleted", sel.Session)
	if s, _ := r.search(sel); s != nil {
		return "", err.Hint("did you mean '%s'?", s.ID())
	}
	return "", err.Hint("'git agent sessions' lists them")
}

// deleteSessions deletes those sessions that pass the test, if there is one. It is made when no writer can interfere.
func (d *deletion) deleteSessions(keys []refs.Key, test func(refs.Key, []git.Ref) bool) error {
	var deleted []refs.Key
	inNested := func() error {
		crashpoint.Pass("session deleted")
		for _, in := range d.nested {
			_, err := d.deleteRefs(in.Repo, deleted, func(key refs.Key, _ []git.Ref) bool {
				own := in.hasOwnSteps(key)
				if own && !slices.Contains(d.Spared, in.Path) {
					d.Spared = append(d.Spared, in.Path)
				}
				return !own
			})
			if err != nil {
				return inRepository(in.Path, err)
			}
		}
		return nil
	}
	// The outer refs go first, so that no node is left without its snapshots.
	err := d.inTurn(func() (err error) {
		if deleted, err = d.deleteRefs(d.Repo, keys, test); err != nil {
			return err
		}
		d.Removal.Sessions += len(deleted)
		return inNested()
	})
	// It may have been damage to these very sessions that hid the repositories.
	if err == nil && d.unlisted != nil {
		if d.nested, d.unlisted = d.Nested(); d.unlisted == nil {
			err = d.inTurn(inNested)
		}
	}
	return err
}

// hasOwnSteps reports whether a session holds more than snapshots that an outer repository took.
func (r *Repo) hasOwnSteps(key refs.Key) bool {
	all, _ := refs.List(r.git, key) // what cannot be read goes with the rest
	for h, err := range r.walk(slices.Collect(maps.Values(all[key])), nil) {
		if err == nil && h.Type != SnapshotNode {
			return true
		}
	}
	return false
}

// deleteRefs deletes sessions in one repository.
func (d *deletion) deleteRefs(r *Repo, keys []refs.Key, test func(refs.Key, []git.Ref) bool) (deleted []refs.Key, err error) {
	err = r.withRefs(func(lock *refs.Lock) error {
		owned, err := refs.Owned(r.git)
		if err != nil {
			return err
		}
		var doomed []git.Ref
		for _, key := range keys {
			if owned[key] != nil && (test == nil || test(key, owned[key])) {
				deleted, doomed = append(deleted, key), append(doomed, owned[key]...)
				delete(owned, key)
				r.sessions.Delete(key)
			}
		}
		for _, ref := range doomed {
			if d.Published = d.Published || strings.HasPrefix(ref.Name, refs.TrackingPrefix); ref.ID != "" {
				d.former[r] = append(d.former[r], ref.ID)
			}
		}
		defer lock.RemoveFolders()
		return lock.Delete(doomed)
	})
	return deleted, err
}

// finish gives the bytes back. The refs are gone by now, so a failure only puts that off.
func (d *deletion) finish() *Removal {
	if d.unlisted != nil {
		d.Postponed = append(d.Postponed, "nested repositories could not be looked for: "+d.unlisted.Error())
	}
	for _, store := range d.stores() {
		if former, touched := d.former[store.Repo]; touched {
			d.reclaim(store, former)
		}
	}
	return &d.Removal
}

func (d *deletion) reclaim(store Nested, former []ID) {
	store.chores.wait()
	if len(former) > 0 {
		// The index holds the start of each prompt. It is only a cache, and the next query makes up for a failure.
		_ = store.query(nil, (*index.Index).Compact)
	}
	result, err := store.git.Reclaim(git.Reclaim{Deleted: former, IsOurs: refs.IsOurs, Alone: func(do func() error) error {
		return withoutWriters(do, d.Repo, store.Repo)
	}})
	if err != nil {
		result.Postponed = err.Error()
	}
	if result.Postponed != "" {
		d.Postponed = append(d.Postponed, result.Postponed)
	}
	if d.Freed += result.Freed; result.LeftToGit > 0 {
		if d.LeftToGit == nil {
			d.LeftToGit = map[Path]int64{}
		}
		d.LeftToGit[store.Path] = result.LeftToGit
	}
}

// withoutWriters runs do while no one has the turn in any worktree of the repositories. An outer one comes first.
func withoutWriters(do func() error, repos ...*Repo) error {
	var held []*os.File
	defer func() {
		for _, lock := range held {
			lock.Close()
		}
	}()
	for _, r := range slices.Compact(repos) {
		for _, dir := range r.git.GitDirs() {
			lock, err := fsutil.Lock(filepath.Join(git.OwnDir(dir), recentName))
			if err != nil {
				return err
			}
			held = append(held, lock)
		}
	}
	return do()
}
