package score

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"git-agent/dag"
	"git-agent/internal/fault"
	"git-agent/internal/fsutil"
	"git-agent/internal/git"
	"git-agent/internal/worktree"
)

// Command is what to run on each tree.
type Command struct {
	// Args is a program and its arguments, or one line for the shell. By default it is agent.scoreCommand.
	Args []string `json:"command"`
	// Dir is the folder of the tree in which it runs.
	Dir dag.Path `json:"-"`
	// Metric is a regular expression that finds a number in the output.
	Metric string `json:"metric,omitempty"`
	// With is ignored paths to copy in, besides the usual folders of dependencies.
	With []dag.Path `json:"with,omitempty"`
	// Timeout bounds each run. It is [DefaultTimeout] if zero.
	Timeout time.Duration `json:"-"`
	// Fresh runs it even where a result is kept.
	Fresh bool `json:"fresh,omitempty"`
	// Progress, if set, is told of each tree that is done. total is 0 if it is not known.
	Progress func(done, total int) `json:"-"`
}

// DefaultTimeout bounds a run unless the command says otherwise.
const DefaultTimeout = 10 * time.Minute

// The shell's exit codes for a command that it could not start.
const cannotRun, notFound = 126, 127

const scratchPrefix = "git-agent-score-"

// runner runs one command on many trees.
type runner struct {
	Command
	repo   *dag.Repo
	store  *Store
	key    string
	metric *regexp.Regexp
	lender *lender

	mu    sync.Mutex
	top   string   // holds the scratch folders; empty until one is needed
	lock  *os.File // tells other runs that top is in use
	desks int
}

func newRunner(repo *dag.Repo, c Command) (r *runner, err error) {
	if len(c.Args) == 0 {
		c.Args = []string{repo.Git().Config().Get("agent.scorecommand")}
	}
	if c.Args[0] == "" {
		return nil, fault.New(fault.Usage, "there is no command to run").Hint("give it after '--', as in: -- go test ./...").
			Hint("or the user can set one for good: git config agent.scoreCommand 'go test ./...'")
	} else if c.Timeout < 0 {
		return nil, fault.New(fault.Usage, "the timeout is negative").Hint("give one such as 90s or 5m")
	}
	for _, path := range repo.Git().Config().All("agent.scorewith") {
		if _, err := os.Stat(filepath.Join(repo.Root(), path)); err == nil {
			c.With = append(slices.Clip(c.With), dag.Path(filepath.Clean(path)))
		}
	}
	for _, path := range append(slices.Clip(c.With), cmp.Or(c.Dir, "top")) {
		if !filepath.IsLocal(string(path)) || path != dag.Path(filepath.Clean(string(path))) || git.Rejected(path.Name(), git.ModeDir) {
			return nil, fault.New(fault.Invalid, "%s is not a path inside the worktree", dag.QuotePath(path)).Hint("name a file or folder below its top")
		}
	}
	for _, path := range c.With {
		if _, err := os.Stat(filepath.Join(repo.Root(), string(path))); err != nil {
			return nil, fault.New(fault.NotFound, "%w", err).Hint("--with takes a file or folder that is in the worktree now")
		}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", c.Args, c.Dir, c.Metric, c.With))
	r = &runner{Command: c, repo: repo, store: Open(repo), key: fmt.Sprintf("%x", sum[:8]), lender: newLender(repo, c.With)}
	if c.Metric != "" {
		if r.metric, err = regexp.Compile(c.Metric); err != nil {
			return nil, fault.New(fault.Invalid, "the metric is malformed: %w", err).Hint(`give a regular expression with the number in a group, such as 'coverage: ([\d.]+)'`)
		}
	}
	return r, nil
}

// kept returns an earlier result that still stands, or nil.
func (r *runner) kept(tree dag.ID) *Result {
	for _, result := range r.store.OfTree(tree) {
		if result.Key == r.key && !r.Fresh && !result.TimedOut && result.ExitCode != cannotRun && result.ExitCode != notFound {
			return result
		}
	}
	return nil
}

func (r *runner) report(done, total int) {
	if r.Progress != nil {
		r.Progress(done, total)
	}
}

// close removes the scratch folders.
func (r *runner) close() error {
	if r.top == "" {
		return nil
	}
	defer r.lock.Close()
	var group sync.WaitGroup
	entries, _ := os.ReadDir(r.top) // the last removal reports any failure
	for _, entry := range entries {
		if entry.IsDir() {
			group.Go(func() { _ = worktree.RemoveTree(filepath.Join(r.top, entry.Name())) })
		}
	}
	group.Wait()
	return worktree.RemoveTree(r.top)
}

// desk is a scratch folder, in which one run follows another.
type desk struct {
	*runner
	home, dir string
	files     *dag.Scratch
}

func (r *runner) newDesk() (_ *desk, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.top == "" {
		removeAbandoned()
		temp, err := filepath.EvalSymlinks(os.TempDir())
		if err == nil {
			temp, err = filepath.Abs(temp)
		}
		if err == nil {
			r.top, err = os.MkdirTemp(temp, scratchPrefix)
		}
		if err == nil {
			r.lock, err = fsutil.Lock(filepath.Join(r.top, "lock"))
		}
		if err != nil {
			return nil, fault.New(fault.Failed, "cannot make a scratch folder: %w", err).Hint("set TMPDIR to a folder with room for a checkout")
		}
	}
	r.desks++
	d := &desk{runner: r, home: filepath.Join(r.top, fmt.Sprint(r.desks))}
	// Some tools take the project's name from its folder.
	d.dir = filepath.Join(d.home, "in", filepath.Base(cmp.Or(strings.TrimRight(r.repo.Root(), "/"), "tree")))
	d.files = r.repo.NewScratch(d.dir)
	return d, os.MkdirAll(filepath.Dir(d.dir), 0o700)
}

// removeAbandoned removes the scratch folders of runs that were killed outright.
func removeAbandoned() {
	locks, _ := filepath.Glob(filepath.Join(os.TempDir(), scratchPrefix+"*", "lock"))
	for _, path := range locks {
		// A run makes its first folder once it has the lock.
		top := filepath.Dir(path)
		if info, err := os.Lstat(top); err != nil || !info.IsDir() || !isMine(info) {
			continue
		} else if _, err := os.Lstat(filepath.Join(top, "1")); err != nil {
			continue
		}
		if lock, err := fsutil.TryLock(path); err == nil {
			_ = worktree.RemoveTree(top)
			lock.Close()
		}
	}
}

func isMine(info os.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() }

// prepare puts a node's files in the folder.
func (d *desk) prepare(ctx context.Context, n *dag.Node) (tree dag.ID, err error) {
	files, err := d.repo.FilesOf(n)
	if err != nil {
		return "", err
	}
	lend, err := d.lender.pathsFor(files.Tree)
	if err == nil {
		err = d.files.Fill(ctx, files, lend)
	}
	if err != nil {
		return "", fmt.Errorf("write the files of %s: %w", n.ID.Short(), err)
	}
	return files.Tree, nil
}

// run runs the command on the files that prepare has put there, and keeps the result.
func (d *desk) run(ctx context.Context, tree dag.ID) (*Result, error) {
	temp := filepath.Join(d.home, "tmp")
	if err := errors.Join(worktree.RemoveTree(temp), os.Mkdir(temp, 0o700)); err != nil {
		return nil, err
	}
	// The shell finds the program, so that it does so in the scratch folder.
	script, args := `exec "$@"`, countable(d.Args)
	if len(args) == 1 && strings.ContainsAny(args[0], " \t\n|&;<>()$`*") {
		script, args = args[0], nil
	} else if name, _, sets := strings.Cut(args[0], "="); sets && !strings.Contains(name, "/") {
		script = `exec env "$@"`
	}
	cmd := exec.Command("sh", slices.Concat([]string{"-c", `cd "./$1" || exit 125; shift; ` + script, "sh", string(d.Dir)}, args)...)
	cmd.Dir, cmd.Env = d.dir, append(d.environment(), "TMPDIR="+temp)

	limited, cancel := context.WithTimeout(ctx, cmp.Or(d.Timeout, DefaultTimeout))
	defer cancel()
	out, result := &output{metric: d.metric}, &Result{Tree: tree, Command: strings.Join(d.Args, " "), Key: d.key, At: time.Now()}
	var err error
	if result.ExitCode, result.TimedOut, err = execute(limited, cmd, d.dir, out); err != nil || ctx.Err() != nil {
		return nil, cmp.Or(err, ctx.Err())
	}
	result.RunMS = float64(time.Since(result.At).Milliseconds())
	out.fill(result)
	_ = d.store.add(result) // the answer stands without the cache
	return result, nil
}

// countable adds the option without which a test runner's counts cannot be compared:
// go test lists no test that passes, and cargo stops at the first target that fails.
func countable(args []string) []string {
	line := strings.Join(args, " ") + " "
	for _, runner := range []struct{ command, option, unless string }{
		{"go test", "-v", "go test -C"}, // which must come first
		{"cargo test", "--no-fail-fast", "--no-fail-fast"},
	} {
		if !strings.HasPrefix(line, runner.command+" ") || strings.Contains(line, runner.unless) {
			continue
		} else if len(args) == 1 {
			return []string{runner.command + " " + runner.option + args[0][len(runner.command):]}
		}
		return slices.Insert(slices.Clone(args), 2, runner.option)
	}
	return args
}

// environment is the user's, less the ways back to the user's repository and files.
func (d *desk) environment() (env []string) {
	for _, variable := range os.Environ() {
		switch name, value, _ := strings.Cut(variable, "="); name {
		case "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "OLDPWD", "PWD":
		case "PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV":
			var places []string
			for place := range strings.SplitSeq(value, ":") {
				// A tool that is installed in an ignored folder has no copy.
				if _, err := os.Stat(d.files.Redirect(place)); err == nil || name != "PATH" {
					place = d.files.Redirect(place)
				}
				places = append(places, place)
			}
			env = append(env, name+"="+strings.Join(places, ":"))
		default:
			env = append(env, variable)
		}
	}
	return append(env, "GIT_CEILING_DIRECTORIES="+d.top)
}

// checkRan refuses to rank what never started.
func checkRan(results []*Result) error {
	if len(results) == 0 || slices.ContainsFunc(results, func(r *Result) bool { return r.ExitCode != cannotRun && r.ExitCode != notFound }) {
		return nil
	}
	return fault.New(fault.NotFound, "the command could not be run: %s", dag.Title(results[0].Output, 300)).
		Hint("it runs on recorded files; copy in one that is ignored or not recorded yet with --with <path>")
}
