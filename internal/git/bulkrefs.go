package git

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"git-agent/internal/fsutil"
)

// bulkRefs is the number from which new refs are worth rewriting packed-refs for.
const bulkRefs = 200

// CreatePacked creates many refs, which must name commits, by adding them to
// packed-refs. As loose refs each would cost a file and a sync, and only a clone
// has git write them so. It reports false, with nothing changed, if the updates
// are few or not all new, or if anything is unusual: git must then do it.
func (r *Repo) CreatePacked(updates []RefUpdate) bool {
	if len(updates) < bulkRefs || r.usesReftable() || slices.ContainsFunc(updates, func(u RefUpdate) bool { return u.Old != "" || u.New == "" }) {
		return false
	}
	path := filepath.Join(r.CommonDir, "packed-refs")
	stamp := fsutil.Stamp(path)
	like, err := os.Lstat(path)
	if errors.Is(err, os.ErrNotExist) {
		like, err = os.Stat(filepath.Join(r.CommonDir, "config"))
	}
	if err != nil || !like.Mode().IsRegular() {
		return false
	}
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return false
	}
	content, ok := addPacked(string(old), updates)
	if !ok || !r.areFree(updates) {
		return false
	}
	// All that takes time comes before the lock, which a kill would leave behind.
	temp := r.SharedPath("packed-refs.new")
	defer func() { _ = os.Remove(temp) }()
	if fsutil.WriteSynced(temp, []byte(content), 0o666) != nil || os.Chmod(temp, like.Mode()) != nil {
		return false
	}
	lock, err := os.OpenFile(path+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return false
	}
	done := fsutil.Stamp(path) == stamp && os.Rename(temp, path) == nil
	_ = errors.Join(os.Remove(lock.Name()), lock.Close(), fsutil.SyncDirs(r.CommonDir))
	return done
}

// areFree reports whether no ref has one of the names, is a folder above one, or lies below one.
func (r *Repo) areFree(updates []RefUpdate) bool {
	taken, tops := map[Path]bool{}, map[string]bool{} // true for a ref, and false for a folder
	for _, u := range updates {
		for folder := Path(u.Name).Parent(); folder != ""; folder = folder.Parent() {
			if taken[folder] = false; folder.Parent() == "refs" {
				tops[string(folder)] = true
			}
		}
		taken[Path(u.Name)] = true
	}
	existing, err := r.ListRefs(slices.Collect(maps.Keys(tops))...)
	return err == nil && !slices.ContainsFunc(existing, func(ref Ref) bool {
		_, clashes := taken[Path(ref.Name)]
		for folder := Path(ref.Name).Parent(); folder != "" && !clashes; folder = folder.Parent() {
			clashes = taken[folder]
		}
		return clashes
	})
}

// addPacked returns the content of packed-refs with more refs, sorted by name.
func addPacked(content string, updates []RefUpdate) (string, bool) {
	header := "# pack-refs with: peeled fully-peeled sorted \n"
	if content != "" {
		first, rest, _ := strings.Cut(content, "\n")
		if first+"\n" != header || rest != "" && !strings.HasSuffix(rest, "\n") {
			return "", false
		}
		content = rest
	}
	type record struct{ name, text string }
	var records []record
	for line := range strings.Lines(content) {
		if _, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " "); ok {
			records = append(records, record{name, line})
		} else if line[0] == '^' && len(records) > 0 { // what the tag before it names
			records[len(records)-1].text += line
		} else {
			return "", false
		}
	}
	for _, u := range updates {
		// Git checks a name that it writes, and refuses the whole file for some.
		if strings.Contains(u.Name, "@{") || strings.Contains(u.Name, "..") || strings.ContainsFunc(u.Name, func(c rune) bool { return c <= ' ' }) {
			return "", false
		}
		records = append(records, record{u.Name, u.New.String() + " " + u.Name + "\n"})
	}
	slices.SortFunc(records, func(a, b record) int { return strings.Compare(a.name, b.name) })
	var out strings.Builder
	out.WriteString(header)
	for i, record := range records {
		if i > 0 && record.name == records[i-1].name {
			return "", false
		}
		out.WriteString(record.text)
	}
	return out.String(), true
}
