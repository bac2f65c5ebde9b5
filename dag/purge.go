package dag

import (
	"maps"
	"os"
	"slices"

	"git-agent/internal/fault"
	"git-agent/internal/git"
	"git-agent/refs"
)

// Trace is what one repository of the workspace holds of ours.
type Trace struct {
	// Path is "." for the outer repository.
	Path     Path `json:"path"`
	Sessions int  `json:"sessions"`
	// Worktrees is the checkouts of the repository, in each of which a recorder may run.
	Worktrees []string `json:"-"`
}

// Traces returns what [Repo.Purge] would remove.
func (r *Repo) Traces() (traces []Trace, err error) {
	for _, store := range r.newDeletion().stores() {
		owned, err := refs.Owned(store.git)
		if err != nil {
			return nil, err
		}
		traces = append(traces, Trace{store.Path, len(owned), store.git.Checkouts()})
	}
	return traces, nil
}

// Purge removes all sessions, their objects, our directories and our settings,
// here and in the nested repositories. It changes no file of the user's. Stop
// the recorders first, and only close r afterwards.
func (r *Repo) Purge() (*Removal, error) {
	d := r.newDeletion()
	if err := d.purgeRefs(Nested{".", r}); err != nil {
		return nil, err
	}
	if d.unlisted != nil { // damage to a session may have hidden them
		d.nested, d.unlisted = r.Nested()
	}
	for _, in := range d.nested {
		if err := d.purgeRefs(in); err != nil {
			return nil, inRepository(in.Path, err)
		}
	}
	if r.git.IsStore() {
		delete(d.former, r) // it goes as a whole
		d.Freed += git.DiskUsage(r.git.ObjectDir)
	}
	// Without our directory, nothing would say which packs are ours to free.
	if d.finish(); d.Postponed != nil {
		return nil, fault.New(fault.Failed, "the sessions are deleted, but not all their objects:%s", listing(d.Postponed)).
			Hint("run 'git agent purge --force' again when that is settled")
	}
	for _, store := range slices.Backward(d.stores()) {
		store.files.Forget() // or closing would save the file cache again
		err := withoutWriters(func() error {
			freed, err := store.git.RemoveOwn()
			d.Freed += freed
			return err
		}, store.Repo)
		if err != nil {
			return nil, err
		}
	}
	if r.git.IsStore() {
		return &d.Removal, os.RemoveAll(r.git.GitDir)
	}
	return &d.Removal, nil
}

func (d *deletion) purgeRefs(store Nested) error {
	return store.inTurn(func() error {
		owned, err := refs.Owned(store.git)
		if d.former[store.Repo] = nil; err != nil {
			return err
		}
		deleted, err := d.deleteRefs(store.Repo, slices.Collect(maps.Keys(owned)), nil)
		if store.Repo == d.Repo {
			d.Removal.Sessions = len(deleted)
		}
		return err
	})
}
