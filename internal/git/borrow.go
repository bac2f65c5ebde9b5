package git

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"git-agent/internal/fsutil"
)

// This file lets git read across repositories, for trees that join the files of several.

// borrowed is the object directories that reads may use besides the repository's own.
type borrowed struct {
	mu   sync.Mutex
	dirs []string
	// temp holds the joined trees. They must stay out of the repository, which lacks what they name.
	temp    string
	lock    *os.File // in temp, which tells it from a killed process's
	written map[ID]bool
}

// Borrow lets reads, diffs and other Plumbing commands see the objects of other repositories.
func (r *Repo) Borrow(objectDirs ...string) {
	r.borrowed.mu.Lock()
	known := len(r.borrowed.dirs)
	for _, dir := range objectDirs {
		if !slices.Contains(r.borrowed.dirs, dir) {
			r.borrowed.dirs = append(r.borrowed.dirs, dir)
		}
	}
	grown := len(r.borrowed.dirs) > known
	r.borrowed.mu.Unlock()
	if grown {
		r.reader.stop()
	}
}

// Borrowed returns what has been borrowed. A process started earlier does not see it all.
func (r *Repo) Borrowed() []string {
	r.borrowed.mu.Lock()
	defer r.borrowed.mu.Unlock()
	return slices.Clone(r.borrowed.dirs)
}

func (r *Repo) borrowedEnv() []string {
	dirs := r.Borrowed()
	if len(dirs) == 0 {
		return nil
	}
	for i, dir := range dirs {
		dirs[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(dir) + `"`
	}
	const name = "GIT_ALTERNATE_OBJECT_DIRECTORIES"
	return []string{name + "=" + strings.Join(append(dirs, os.Getenv(name)), ":")}
}

// Join returns root with the given paths set, as a tree that git can read
// until Return is called. The trees it starts from are read through from.
func (r *Repo) Join(from Trees, root ID, edits map[string]Item) (ID, error) {
	batch := r.NewScratch()
	batch.base = from
	joined, err := batch.Edit(root, edits)
	if err != nil {
		return "", err
	}
	temp, err := r.borrowed.store(batch.trees, r.SharedPath("joined"))
	r.Borrow(temp)
	return joined, err
}

func (b *borrowed) store(trees map[ID]Tree, parent string) (dir string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.temp == "" {
		if b.lock, err = newTempDir(parent); err != nil {
			return "", err
		}
		b.temp, b.written = filepath.Dir(b.lock.Name()), map[ID]bool{}
	}
	for id, tree := range trees {
		if !b.written[id] {
			if err := writeLoose(b.temp, id, tree.encode()); err != nil {
				return b.temp, fmt.Errorf("write a temporary tree: %w", err)
			}
			b.written[id] = true
		}
	}
	return b.temp, nil
}

// newTempDir makes a folder in parent, and returns a lock in it. It removes those that no one has locked.
func newTempDir(parent string) (*os.File, error) {
	turn, err := fsutil.Lock(filepath.Join(parent, "lock"))
	if err != nil {
		parent = "" // the repository is read-only
	} else {
		defer turn.Close()
		others, _ := os.ReadDir(parent)
		for _, other := range others {
			if lock, err := fsutil.TryLock(filepath.Join(parent, other.Name(), "lock")); err == nil {
				_ = os.RemoveAll(filepath.Dir(lock.Name()))
				lock.Close()
			}
		}
	}
	dir, err := os.MkdirTemp(parent, "git-agent-trees-")
	if err != nil {
		return nil, err
	}
	return fsutil.Lock(filepath.Join(dir, "lock"))
}

func writeLoose(dir string, id ID, tree []byte) error {
	f, err := fsutil.Create(filepath.Join(dir, id.String()[:2], id.String()[2:]), os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.Write(deflate(nil, slices.Concat([]byte("tree "+strconv.Itoa(len(tree))+"\x00"), tree), true))
	return err
}

// Return gives up all that was borrowed or joined.
func (r *Repo) Return() {
	b := &r.borrowed
	b.mu.Lock()
	dirs, temp, lock := b.dirs, b.temp, b.lock
	b.dirs, b.temp, b.lock, b.written = nil, "", nil, nil
	b.mu.Unlock()
	if dirs != nil {
		r.reader.stop()
		_ = os.RemoveAll(temp)
		lock.Close()
	}
}
