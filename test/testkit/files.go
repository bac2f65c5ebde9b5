package testkit

import (
	"crypto/sha1"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Path resolves name against the folder where commands run.
func (s *Sandbox) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

// Write writes a file in place, and makes the folders above it.
func (s *Sandbox) Write(name, content string) {
	s.t.Helper()
	s.Check(os.MkdirAll(filepath.Dir(s.Path(name)), 0o777))
	s.Check(os.WriteFile(s.Path(name), []byte(content), 0o666))
}

// Read returns a file's content.
func (s *Sandbox) Read(name string) string {
	s.t.Helper()
	content, err := os.ReadFile(s.Path(name))
	s.Check(err)
	return string(content)
}

// Remove removes a file or folder, if it is there.
func (s *Sandbox) Remove(name string) {
	s.t.Helper()
	s.Check(os.RemoveAll(s.Path(name)))
}

// Symlink puts a link to target in the place of whatever is at name.
func (s *Sandbox) Symlink(target, name string) {
	s.t.Helper()
	s.Check(os.MkdirAll(filepath.Dir(s.Path(name)), 0o777))
	s.Remove(name)
	s.Check(os.Symlink(target, s.Path(name)))
}

// DiskUsage returns the bytes of disk blocks below a folder.
func (s *Sandbox) DiskUsage(name string) (bytes int64) {
	_ = filepath.Walk(s.Path(name), func(_ string, info fs.FileInfo, _ error) error {
		if info != nil { // a recorder's files come and go
			bytes += 512 * info.Sys().(*syscall.Stat_t).Blocks
		}
		return nil
	})
	return bytes
}

// Files maps each path to its git mode and SHA-1 blob id.
type Files map[string]string

// Disk reads the files below the folder where commands run, without git's help.
func (s *Sandbox) Disk() Files {
	s.t.Helper()
	files := Files{}
	s.Check(filepath.Walk(s.Dir, func(path string, info fs.FileInfo, err error) error {
		var mode, content string
		switch {
		case err == nil && info.IsDir() && info.Name() == ".git":
			return fs.SkipDir
		case err != nil || info.IsDir() || info.Name() == ".git":
			return err
		case info.Mode()&fs.ModeSymlink != 0:
			mode = "120000"
			content, err = os.Readlink(path)
		case info.Mode()&0o100 != 0:
			mode, content = "100755", s.Read(path)
		default:
			mode, content = "100644", s.Read(path)
		}
		files[path[len(s.Dir)+1:]] = fmt.Sprintf("%s blob %x", mode, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content)))
		return err
	}))
	return files
}

// Tree reads the files of a commit or tree with plain git.
func (s *Sandbox) Tree(id string) Files {
	s.t.Helper()
	files := Files{}
	for entry := range strings.SplitSeq(s.Git("ls-tree", "-rz", "--full-tree", id), "\x00") {
		if object, path, ok := strings.Cut(entry, "\t"); ok {
			files[path] = object
		}
	}
	return files
}

// Same fails the test, with the paths that differ, unless got equals want.
func (s *Sandbox) Same(what string, got, want Files) {
	s.t.Helper()
	all := Files{}
	maps.Copy(all, got)
	maps.Copy(all, want)
	var report strings.Builder
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if got[path] != want[path] {
			fmt.Fprintf(&report, "\n%q: got %q, want %q", path, got[path], want[path])
		}
	}
	if report.Len() > 0 {
		s.t.Fatalf("%s:%s", what, &report)
	}
}
