// Package git is the only code that starts git or knows its encodings.
//
// The user's own git decides refs, ignore rules, attributes and object reads,
// through long-lived helper processes. New objects are hashed here and written
// as one small pack per batch.
package git

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"git-agent/internal/fault"
	"git-agent/internal/memo"
)

// Repo is an open repository. It is safe for concurrent use.
type Repo struct {
	Root      string // top of the worktree; empty in a bare repository
	GitDir    string
	CommonDir string // shared by all worktrees
	ObjectDir string
	Hash      Hash

	env     []string
	config  atomic.Pointer[Config]
	trees   *memo.Cache[ID, Tree]
	commits *memo.Cache[ID, *Commit]

	borrowed borrowed

	reader, updater, ignorer, attributer helper
}

// Open finds the repository that holds dir as git does, or else the store of a plain folder.
func Open(dir string) (*Repo, error) {
	// Inside a hook git exports a temporary index, which says nothing of the worktree.
	r, err := open(dir, withoutVariables(os.Environ(), "GIT_INDEX_FILE", "GIT_PREFIX"))
	if fault.Is(err, fault.NotFound) {
		if root, found := FindStore(dir); found {
			return open(root, storeEnv(root))
		}
	}
	return r, err
}

func open(dir string, env []string) (*Repo, error) {
	r := &Repo{env: env, trees: memo.New[ID, Tree](24 << 20), commits: memo.New[ID, *Commit](4 << 20)}
	var listing []byte
	listed := make(chan error, 1)
	go func() {
		var err error
		listing, err = Output(command(dir, env, configArgs...), nil)
		listed <- err
	}()
	if err := r.locate(dir); err != nil {
		return nil, err
	}
	if err := <-listed; err != nil {
		return nil, err
	}
	r.env = append(withoutVariables(r.env, "GIT_DIR", "GIT_WORK_TREE"), "GIT_DIR="+r.GitDir)
	if r.Root != "" {
		r.env = append(r.env, "GIT_WORK_TREE="+r.Root)
	}
	r.config.Store(r.parseConfig(listing))

	r.reader.args = []string{"cat-file", "--batch-command"}
	r.updater.args = r.updaterArgs()
	r.ignorer.args = checkIgnoreArgs
	r.attributer.args = []string{"check-attr", "-z", "--stdin", "filter"}
	for _, h := range r.helpers() {
		h.repo = r
	}
	return r, nil
}

func (r *Repo) locate(dir string) error {
	// Without a worktree the last option fails, after the others have printed.
	out, err := Output(command(dir, append(slices.Clip(r.env), "LC_ALL=C"), "rev-parse", "--path-format=absolute",
		"--git-dir", "--git-common-dir", "--git-path", "objects", "--show-object-format", "--show-toplevel"), nil)
	lines := strings.Split(string(out), "\n")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fault.New(fault.Failed, "git is not installed").Hint("install git 2.36 or newer")
	case err != nil && strings.Contains(err.Error(), "not a git repository"):
		return fault.New(fault.NotFound, "not a git repository (or any of the parent directories)").
			Hint("run this inside a repository, create one with 'git init', or record a plain folder after 'git agent init'")
	case err != nil && len(lines) < 5:
		return err
	case len(lines) < 5 || len(lines) > 6 || !filepath.IsAbs(lines[0]):
		return fault.New(fault.Failed, "git did not say where the repository is").
			Hint("git 2.36 or newer is needed, and a repository whose path has no line break")
	}
	r.GitDir, r.CommonDir, r.ObjectDir, r.Root = lines[0], lines[1], lines[2], lines[4]
	if r.Hash = SHA1; lines[3] == "sha256" {
		r.Hash = SHA256
	}
	return nil
}

// SharedPath returns a path in our own directory, which all worktrees share.
func (r *Repo) SharedPath(name string) string { return filepath.Join(r.CommonDir, "agent", name) }

// LocalPath returns a path in our own directory for this worktree.
func (r *Repo) LocalPath(name string) string { return filepath.Join(r.GitDir, "agent", name) }

// WorktreeName returns git's name for a linked worktree, and "" for the main one.
func (r *Repo) WorktreeName() string {
	if r.GitDir == r.CommonDir {
		return ""
	}
	return filepath.Base(r.GitDir)
}

// Rest ends the helper processes, which lets go of packs that were deleted.
// They start again when they are needed.
func (r *Repo) Rest() {
	for _, h := range r.helpers() {
		h.stop()
	}
}

func (r *Repo) helpers() []*helper {
	return []*helper{&r.reader, &r.updater, &r.ignorer, &r.attributer}
}

// plumbingConfig keeps the user's hooks and preferences out of our bookkeeping.
var plumbingConfig = []string{
	"-c", "core.hooksPath=/dev/null",
	"-c", "hook.reference-transaction.enabled=false",
	"-c", "core.fsmonitor=false",
	"-c", "core.logAllRefUpdates=false",
	"-c", "core.warnAmbiguousRefs=false",
	"-c", "core.fsync=all",
	"-c", "core.fsyncMethod=fsync",
	"-c", "reftable.lockTimeout=5000",
	"-c", "log.showSignature=false",
}

// Plumbing prepares a git command whose output is for us: it runs at the top
// of the worktree, in English, with no hooks and no replaced objects.
func (r *Repo) Plumbing(args ...string) *exec.Cmd {
	cmd := r.Porcelain(slices.Concat(plumbingConfig, args)...)
	cmd.Env = append(withoutVariables(r.env, "GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"),
		"LC_ALL=C", "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0", "GIT_FLUSH=1")
	if !slices.Contains(args, "update-ref") { // a ref must not come to rest on what is only borrowed
		cmd.Env = append(cmd.Env, r.borrowedEnv()...)
	}
	return cmd
}

// Porcelain prepares a git command that follows the user's settings.
func (r *Repo) Porcelain(args ...string) *exec.Cmd {
	if r.Root == "" {
		return command(r.GitDir, r.env, args...)
	}
	return command(r.Root, r.env, args...)
}

// Run runs a Plumbing command and returns what it printed.
func (r *Repo) Run(args ...string) (string, error) {
	out, err := Output(r.Plumbing(args...), nil)
	return string(out), err
}

func command(dir string, env []string, args ...string) *exec.Cmd {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = dir, slices.Clip(env)
	return cmd
}

// Output runs a command on the given input. A failure carries its stderr.
func Output(cmd *exec.Cmd, input []byte) ([]byte, error) {
	if input != nil {
		cmd.Stdin = bytes.NewReader(input)
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return out, failure(cmd, exit.Stderr, err)
	}
	return out, err
}

func failure(cmd *exec.Cmd, stderr []byte, cause error) error {
	args := cmd.Args[1:]
	for len(args) > 2 && args[0] == "-c" {
		args = args[2:]
	}
	if said := strings.TrimSpace(string(stderr)); said != "" {
		return fmt.Errorf("%s %s: %s", cmd.Args[0], args[0], strings.TrimPrefix(said, "fatal: "))
	}
	return fmt.Errorf("%s %s: %w", cmd.Args[0], args[0], cause)
}

func withoutVariables(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(names, name)
	})
}
