// Package githooks puts git-agent into a repository's git hooks, beside whatever is there.
//
// A hook that is a shell script gains a block at its top, which runs the script
// again under its own name and then runs us. Any other hook moves aside for such a script.
package githooks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"git-agent/internal/git"
)

// Names are the hooks that we use.
var Names = []string{"post-commit", "post-rewrite", "pre-push"}

// Refusal is the only exit code of ours that stops a push. A crash, or a missing program, has another.
const Refusal = 77

// Setting turns our part on. A folder of hooks may serve many repositories, or be committed.
const Setting = "agent.githooks"

const (
	opening = "# >>> git-agent: 'git agent uninstall git' takes this block out\n"
	closing = "# <<< git-agent\n"
	// ownScript is the first line of a file that is ours alone.
	ownScript   = "#!/bin/sh\n"
	ownMark     = "# git-agent made this file.\n"
	asideSuffix = ".before-git-agent"
)

// block runs the rest of the hook first: if that refuses a push, no session may go.
func block(name string) string {
	inside := "GIT_AGENT_IN_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	read := `"$(cat)"`
	if name == "post-commit" { // it has no input
		read = ""
	}
	return opening + fmt.Sprintf(`if [ -z "${%[1]s-}" ] && [ -x "$0" ] && command -v git-agent >/dev/null 2>&1; then
	agent_input=%[4]s agent_status=0
	agent_feed() { [ -z "$agent_input" ] || printf '%%s\n' "$agent_input" 2>/dev/null || :; }
	agent_feed | %[1]s=1 "$0" "$@" || agent_status=$?
	[ "$agent_status" = 0 ] || [ %[2]s != pre-push ] || exit "$agent_status"
	agent_feed | git-agent git-hook %[2]s -- "$@" || [ $? != %[3]d ] || exit 1
	exit "$agent_status"
fi
`, inside, name, Refusal, read) + closing
}

// Dir returns the folder in which git looks for hooks.
func Dir(g *git.Repo) (string, error) {
	out, err := git.Output(g.Porcelain("rev-parse", "--path-format=absolute", "--git-path", "hooks"), nil)
	return strings.TrimSuffix(string(out), "\n"), err
}

// Install adds our part to each hook in dir, or brings it up to date.
func Install(g *git.Repo, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, name := range Names {
		if err := install(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	_, err := enrol(g, dir, true)
	return err
}

// enrol keeps the list of the clones that use our part of a folder outside
// them, such as a global one. It reports whether there are others.
func enrol(g *git.Repo, dir string, uses bool) (others bool, err error) {
	if strings.HasPrefix(dir+"/", g.CommonDir+"/") || g.Root != "" && strings.HasPrefix(dir+"/", g.Root+"/") {
		return false, nil
	}
	path := filepath.Join(dir, "git-agent-clones")
	listed, _ := os.ReadFile(path) // there may be none yet
	clones := slices.DeleteFunc(strings.Split(string(listed), "\n"), func(clone string) bool {
		_, gone := os.Stat(clone)
		return gone != nil || clone == g.CommonDir
	})
	if others = len(clones) > 0; uses {
		clones = append(clones, g.CommonDir)
	} else if !others {
		return false, os.RemoveAll(path)
	}
	return others, write(path, strings.Join(clones, "\n")+"\n", 0o644)
}

func install(path string) error {
	name := filepath.Base(path)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return write(path, ownScript+block(name)+ownMark, 0o755)
	} else if err != nil {
		return err
	}
	// A symlink leads to a file that is not ours to edit, and a hook that is turned off stays off.
	if info.Mode().IsRegular() && info.Mode()&0o100 != 0 {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if first, rest, ok := strings.Cut(withoutBlock(string(content)), "\n"); ok && isShell(first) {
			return write(path, first+"\n"+block(name)+rest, info.Mode())
		}
	}
	if _, err := os.Lstat(path + asideSuffix); err == nil {
		return fmt.Errorf("%s is in the way: remove it or %s, whichever is stale", path+asideSuffix, name)
	}
	if err := os.Rename(path, path+asideSuffix); err != nil {
		return err
	}
	return write(path, ownScript+block(name)+ownMark+callAside, 0o755)
}

const callAside = `[ ! -x "$0` + asideSuffix + `" ] || exec "$0` + asideSuffix + `" "$@"` + "\n"

func isShell(firstLine string) bool {
	words := strings.Fields(strings.TrimPrefix(firstLine, "#!"))
	if len(words) > 1 && filepath.Base(words[0]) == "env" {
		words = words[1:]
	}
	return strings.HasPrefix(firstLine, "#!") && len(words) > 0 && slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh"}, filepath.Base(words[0]))
}

func withoutBlock(script string) string {
	before, rest, found := strings.Cut(script, opening)
	if _, after, closed := strings.Cut(rest, closing); found && closed {
		return before + after
	}
	return script
}

// Uninstall takes our part out of each hook in dir, and reports whether there was one.
// It stays while other clones use it.
func Uninstall(g *git.Repo, dir string) (found bool, err error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return false, nil //nolint:nilerr // there are no hooks
	}
	if others, err := enrol(g, dir, false); others || err != nil {
		return false, err
	}
	for _, name := range Names {
		path := filepath.Join(dir, name)
		info, statErr := os.Lstat(path)
		content, readErr := os.ReadFile(path)
		if statErr != nil || readErr != nil || !info.Mode().IsRegular() {
			continue
		}
		switch rest := withoutBlock(string(content)); rest {
		case string(content):
			continue
		case ownScript + ownMark:
			err = os.Remove(path)
		case ownScript + ownMark + callAside:
			if err = os.Rename(path+asideSuffix, path); errors.Is(err, fs.ErrNotExist) {
				err = os.Remove(path)
			}
		default:
			err = write(path, rest, info.Mode())
		}
		if found = true; err != nil {
			return found, err
		}
	}
	return found, nil
}

// write replaces a file whole, since a shell may be reading the old one.
func write(path, content string, mode fs.FileMode) error {
	temp := path + ".git-agent-new"
	if err := errors.Join(os.WriteFile(temp, []byte(content), mode), os.Chmod(temp, mode)); err != nil {
		return err
	}
	return os.Rename(temp, path)
}
