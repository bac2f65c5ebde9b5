package git

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"git-agent/internal/crashpoint"
	"git-agent/internal/fsutil"
)

const (
	// rollUpAt is how many packs of ours may gather. Git starts its own gc at 50.
	rollUpAt = 24
	// rollUpLeast is how many are merged at the least, whatever their sizes.
	rollUpLeast = 16
	// settledSize is the size past which merging a pack again gains too little.
	settledSize = 40 << 20
	// rollUpPause is how long a failed roll-up is not tried again.
	rollUpPause  = 5 * time.Minute
	rollUpFailed = "rollup.failed"
)

// RollUpDue reports whether enough packs have gathered for RollUp.
func (r *Repo) RollUpDue() bool {
	tickets, _ := os.ReadDir(r.ticketDir())
	return len(tickets) >= rollUpAt
}

// RollUp merges our small packs into one with deltas. Sizes grow
// geometrically, so an object is rewritten a logarithmic number of times.
// It does nothing while another roll-up or a git gc runs.
func (r *Repo) RollUp() error {
	lock, err := fsutil.TryLock(r.SharedPath("rollup.lock"))
	if errors.Is(err, fsutil.ErrLocked) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	failed := r.SharedPath(rollUpFailed)
	if changedWithin(failed, rollUpPause) || changedWithin(filepath.Join(r.CommonDir, "gc.pid"), time.Hour) {
		return nil
	}
	// Git writes its temporary files into this object directory, so the
	// leftovers of a killed run are in one place that is ours.
	temp := filepath.Join(r.ObjectDir, "tmp_objdir-agent")
	_ = os.RemoveAll(temp)
	defer os.RemoveAll(temp)
	r.sweepPacks()

	names := r.packsToMerge()
	if len(names) < rollUpLeast {
		return nil
	}
	if err := r.merge(names, temp); err != nil {
		_ = os.WriteFile(failed, []byte(err.Error()+"\n"), 0o666)
		return fmt.Errorf("merge packs: %w", err)
	}
	_ = os.Remove(failed)
	return nil
}

func changedWithin(path string, span time.Duration) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()).Abs() < span
}

func (r *Repo) packsToMerge() []string {
	tickets, _ := os.ReadDir(r.ticketDir())
	indexed := r.multiPackIndexes()
	sizes := map[string]int64{}
	var names []string
	for _, ticket := range tickets {
		name := ticket.Name()
		info, err := os.Stat(r.packPath(name + ".pack"))
		if err != nil || info.Size() > settledSize || exists(r.packPath(name+".keep")) || bytes.Contains(indexed, []byte(name)) {
			_ = os.Remove(filepath.Join(r.ticketDir(), name))
			continue
		}
		names, sizes[name] = append(names, name), info.Size()
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	var sum int64
	for i, name := range names {
		if i >= rollUpLeast && sizes[name] > sum {
			return names[:i]
		}
		sum += sizes[name]
	}
	return names
}

// multiPackIndexes returns the start of each multi-pack-index, where it names
// its packs. Those packs are git's now: deleting one would break the index.
func (r *Repo) multiPackIndexes() []byte {
	layers, _ := os.ReadDir(r.packPath("multi-pack-index.d"))
	paths := []string{r.packPath("multi-pack-index")}
	for _, layer := range layers {
		paths = append(paths, r.packPath("multi-pack-index.d/"+layer.Name()))
	}
	var starts []byte
	for _, path := range paths {
		if f, err := os.Open(path); err == nil {
			start := make([]byte, 1<<20)
			n, _ := f.Read(start)
			starts = append(starts, start[:n]...)
			f.Close()
		}
	}
	return starts
}

func (r *Repo) merge(names []string, temp string) error {
	hints := map[ID]string{}
	var list []byte
	for _, name := range names {
		// The index says what must be kept; a damaged ticket only costs deltas.
		ids, err := r.packedIDs(r.packPath(name))
		if err != nil {
			return err
		}
		ticket, _ := os.ReadFile(filepath.Join(r.ticketDir(), name))
		ticket = append(bytes.TrimPrefix(ticket, []byte(ticketHeader)), make([]byte, 4*len(ids))...)
		for i, id := range ids {
			hints[id] = string(ticket[4*i : 4*i+4])
			list = fmt.Appendf(list, "%s %x\n", id, hints[id])
		}
	}
	merged, err := r.packObjects(list, temp)
	if err != nil {
		return err
	}
	crashpoint.Pass("roll-up packed")
	ids, err := r.packedIDs(filepath.Join(temp, merged))
	if err != nil || len(ids) != len(hints) {
		return cmp.Or(err, errors.New("the merged pack lacks objects"))
	}
	ticket := []byte(ticketHeader)
	for _, id := range ids {
		ticket = append(ticket, hints[id]...)
	}
	if err := os.WriteFile(filepath.Join(r.ticketDir(), merged), ticket, 0o666); err != nil {
		return err
	}
	for _, ext := range []string{".pack", ".idx"} {
		if err := os.Rename(filepath.Join(temp, merged+ext), r.packPath(merged+ext)); err != nil {
			return err
		}
	}
	if err := r.syncPacks(); err != nil {
		return err
	}
	crashpoint.Pass("roll-up installed")
	indexed := r.multiPackIndexes()
	for _, name := range names {
		if name != merged && !bytes.Contains(indexed, []byte(name)) {
			for _, path := range []string{r.packPath(name + ".idx"), r.packPath(name + ".pack"), filepath.Join(r.ticketDir(), name)} {
				_ = os.Remove(path)
			}
		}
	}
	return nil
}

func (r *Repo) packedIDs(base string) ([]ID, error) {
	index, err := os.ReadFile(base + ".idx")
	if err != nil {
		return nil, err
	}
	return parsePackIndex(string(index), r.Hash)
}

// packObjects has git pack the listed objects into the folder temp, and returns the pack's name.
func (r *Repo) packObjects(list []byte, temp string) (string, error) {
	if err := os.Mkdir(temp, 0o777); err != nil {
		return "", err
	}
	alternates, err := fsutil.Create(filepath.Join(temp, "info", "alternates"), os.O_WRONLY, 0o666)
	if err != nil {
		return "", err
	}
	_, err = alternates.WriteString("..\n")
	if err := errors.Join(err, alternates.Close(), os.Mkdir(filepath.Join(temp, "pack"), 0o777)); err != nil {
		return "", err
	}
	cmd := r.Plumbing("-c", "pack.writeReverseIndex=false", "-c", "pack.packSizeLimit=0", "-c", "pack.indexVersion=2",
		"pack-objects", "--quiet", "--delta-base-offset", "--threads=1", "--window=6", "--depth=50", filepath.Join(temp, "pack"))
	cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+temp)
	out, err := Output(cmd, list)
	return "pack-" + strings.TrimSpace(string(out)), err
}

// RollUpFailure returns why the last roll-up failed, or "".
func (r *Repo) RollUpFailure() string {
	reason, _ := os.ReadFile(r.SharedPath(rollUpFailed))
	return strings.TrimSpace(string(reason))
}
