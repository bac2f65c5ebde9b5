package recorder

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"git-agent/internal/git"
)

// place is a worktree, as found without starting git: that would take as long
// as all the rest. The recorder asks git, and serves only if the two agree.
type place struct{ root, gitDir string }

func (p place) path(name string) string { return filepath.Join(p.gitDir, "agent", name) }

const (
	socketName = "recorder.sock"
	lockName   = "recorder.lock"
	logName    = "recorder.log"
)

// findPlace looks for the worktree that holds dir. It gives up on all but the plain cases.
func findPlace(dir string) (place, bool) {
	if os.Getenv("GIT_DIR") != "" || os.Getenv("GIT_WORK_TREE") != "" {
		return place{}, false
	}
	p, found, certain := findRepository(dir)
	if !found && certain {
		if root, isStore := git.FindStore(dir); isStore {
			return place{root, filepath.Join(root, git.StoreName)}, true
		}
	}
	return p, found
}

// findRepository is certain that there is none only if it has looked wherever git would.
func findRepository(dir string) (_ place, found, certain bool) {
	ceilings := filepath.SplitList(os.Getenv("GIT_CEILING_DIRECTORIES"))
	var start, here, st unix.Stat_t
	if unix.Stat(dir, &start) != nil {
		return place{}, false, false
	}
	for {
		p := place{dir, filepath.Join(dir, ".git")}
		if unix.Lstat(p.gitDir, &st) == nil {
			if st.Mode&unix.S_IFMT == unix.S_IFREG {
				link, _ := os.ReadFile(p.gitDir)
				if p.gitDir = strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir: ")); !filepath.IsAbs(p.gitDir) {
					p.gitDir = filepath.Join(dir, p.gitDir)
				}
			}
			// Git has not yet said that it trusts this repository, so keep to our own.
			return p, int(st.Uid) == os.Geteuid() && unix.Lstat(filepath.Join(p.gitDir, "HEAD"), &st) == nil && int(st.Uid) == os.Geteuid(), false
		}
		above := filepath.Dir(dir)
		isGitDir := unix.Lstat(filepath.Join(dir, "HEAD"), &st) == nil
		if isGitDir || above == dir || slices.Contains(ceilings, above) || unix.Stat(above, &here) != nil || here.Dev != start.Dev {
			return place{}, false, !isGitDir
		}
		dir = above
	}
}

// build tells one binary from another, and the newer from the older.
type build struct{ Modified, Size int64 }

func thisBuild() build {
	var st unix.Stat_t
	_ = unix.Stat("/proc/self/exe", &st) // without it, all builds are alike
	return build{st.Mtim.Nano(), st.Size}
}

// environment sums up what would make git, or our own writes, come out differently.
func (p place) environment() string {
	variables := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return !slices.ContainsFunc([]string{
			"HOME=", "XDG_CONFIG_HOME=", "USER=", "LOGNAME=", "GIT_CONFIG", "GIT_ATTR", "GIT_AUTHOR_NAME=", "GIT_AUTHOR_EMAIL=",
			"GIT_COMMON_DIR=", "GIT_OBJECT_DIRECTORY=", "GIT_ALTERNATE_OBJECT_DIRECTORIES=", "GIT_NAMESPACE=", "GIT_NO_LAZY_FETCH=",
			"GIT_LITERAL_PATHSPECS=", "GIT_GLOB_PATHSPECS=", "GIT_NOGLOB_PATHSPECS=", "GIT_ICASE_PATHSPECS=",
		}, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	slices.Sort(variables)
	mounts, _ := os.Readlink("/proc/self/ns/mnt") // a sandbox sees other files
	umask := unix.Umask(0o077)
	unix.Umask(umask)
	sum := sha256.Sum256(fmt.Append(nil, p.root, variables, mounts, umask))
	return hex.EncodeToString(sum[:16])
}

// isPassing reports whether the environment is that of one command, and so no model for a recorder.
func isPassing() bool {
	return os.Getenv("GIT_CONFIG_PARAMETERS") != "" || os.Getenv("GIT_INDEX_FILE") != ""
}
