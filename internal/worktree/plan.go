package worktree

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"git-agent/internal/fault"
	"git-agent/internal/git"
)

// Step is one path that a rewind changes, with the filters that turn its blobs into files.
type Step struct {
	git.Change
	OldFilter string `json:"old_filter,omitempty"`
	NewFilter string `json:"new_filter,omitempty"`
	// Private is the path, or the folder above it, from which on all is made for the owner alone.
	Private git.Path `json:"private,omitempty"`
}

// Plan is how to get from the present files to a target. Making it changes nothing.
type Plan struct {
	Steps     []Step
	LeftAlone []Skip
	// Held is what is ignored now, but not by the target's rules.
	Held []git.Path
	// Restored is the files that the target has although they will be ignored.
	Restored []git.Path
	// Stale files differ from the present snapshot, so their bytes are not saved.
	Stale []git.Path
	// Blocked paths are in the way, and are not the plan's to remove.
	Blocked []git.Path
}

// Plan compares the target with the present, which must be the last capture.
// If only is not nil, other paths stay as they are.
func (w *Worktree) Plan(trees git.Trees, present, target Snapshot, only map[git.Path]bool) (*Plan, error) {
	defer w.progress.begin("", 0)
	steps, err := stepsBetween(trees, present, target)
	if err != nil {
		return nil, err
	}
	p, alone := &Plan{}, map[git.Path]bool{}
	for _, skip := range slices.Concat(present.Skipped, target.Skipped) {
		if !alone[skip.Path] && only == nil {
			p.LeftAlone = append(p.LeftAlone, skip)
		}
		alone[skip.Path] = true
	}
	for _, step := range steps {
		_, skipped := git.Within(alone, step.Path)
		_, inGitDir := git.Within(w.rules.gitDirs, step.Path)
		switch {
		case only != nil && !only[step.Path], skipped && only == nil:
		case skipped, inGitDir:
			p.LeftAlone = append(p.LeftAlone, Skip{step.Path, "skipped"})
		case step.Old.Mode == git.ModeGitlink || step.New.Mode == git.ModeGitlink:
			p.LeftAlone = append(p.LeftAlone, Skip{step.Path, skipRepository.String()})
		case w.isSparse(step.Path):
			p.LeftAlone = append(p.LeftAlone, Skip{step.Path, "outside the sparse checkout"})
		default:
			p.Steps = append(p.Steps, step)
		}
	}
	if err := w.checkSources(p.Steps); err != nil {
		return nil, err
	}
	if err := w.respectIgnoredInAll(p, trees, target.Tree); err != nil {
		return nil, err
	}
	if p.Restored, err = w.ignoredAdditions(p.Steps); err != nil {
		return nil, err
	}
	return p, w.checkDisk(p)
}

// stepsBetween lists the differences, and refuses a tree that is not safe to write.
func stepsBetween(trees git.Trees, present, target Snapshot) ([]Step, error) {
	changes, err := git.Diff(trees, present.Tree, target.Tree)
	if err != nil {
		return nil, err
	}
	oldFilters, newFilters := present.Filters(), target.Filters()
	private := map[git.Path]git.Path{}
	for _, path := range target.Private {
		private[path] = path
	}
	steps := make([]Step, len(changes))
	for i, change := range changes {
		from, _ := git.Within(private, change.Path)
		steps[i] = Step{change, oldFilters[change.Path], newFilters[change.Path], from}
		mode := change.New.Mode
		for path := change.Path; path != "" && mode != 0; path, mode = path.Parent(), git.ModeDir {
			if git.Rejected(path.Name(), mode) {
				return nil, fault.New(fault.Refused, "the node holds the unsafe path %q; no file was touched", change.Path).
					Hint("git agent never records such a path: do not trust where this node came from")
			}
		}
	}
	return steps, nil
}

// Filters returns, by path, the filter that must smudge a blob to give the file.
func (s Snapshot) Filters() map[git.Path]string {
	filters := map[git.Path]string{}
	for _, f := range s.Filtered {
		if !f.Raw {
			filters[f.Path] = f.Filter
		}
	}
	return filters
}

func (w *Worktree) entry(path git.Path) *entry {
	w, path = w.owner(path)
	if d := w.root.folder(path.Parent()); d != nil {
		return d.find(path.Name())
	}
	return nil
}

func (w *Worktree) isSparse(path git.Path) bool {
	for ; path != ""; path = path.Parent() {
		if e := w.entry(path); e != nil {
			return e.scope == sparse
		}
	}
	return false
}

// checkSources makes sure that every file to be written can be had.
func (w *Worktree) checkSources(steps []Step) error {
	writes := slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return s.New.Mode == 0 })
	ids := make([]git.ID, len(writes))
	for i, step := range writes {
		ids[i] = step.New.ID
	}
	infos, err := w.repo.Infos(ids)
	if err != nil {
		return err
	}
	for i, step := range writes {
		if infos[i].Kind != git.KindBlob {
			err = git.Missing(step.New.ID)
		} else if step.NewFilter != "" {
			err = w.Content(step.Path, step.New.ID, step.NewFilter, io.Discard)
		}
		if err != nil {
			explained := fault.Explain(err)
			explained.Message = "cannot restore " + string(step.Path) + ": " + explained.Message + "; no file was touched"
			return explained
		}
	}
	return nil
}

// checkDisk looks at each path of the plan itself: a write through mmap can
// escape both stat and the watcher, and ignored files are in no snapshot.
func (w *Worktree) checkDisk(p *Plan) error {
	top, err := w.openTop()
	if err != nil {
		return err
	}
	defer unix.Close(top)
	going := map[git.Path]bool{}
	for _, step := range p.Steps {
		going[step.Path] = step.New.Mode == 0
	}
	var mu sync.Mutex
	done := map[git.Path]bool{}
	w.progress.begin("Checking files", len(p.Steps))
	err = inParallel(p.Steps, runtime.GOMAXPROCS(0), func(step Step) error {
		defer w.progress.done.Add(1)
		found, obstacles, err := w.inspect(top, step, going)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case len(obstacles) > 0:
			p.Blocked = append(p.Blocked, obstacles...)
		case step.Old.Mode != 0 && found != foundOld:
			p.Stale = append(p.Stale, step.Path)
		case found == foundNew:
			done[step.Path] = true // an ignored file with just the right bytes
		case found == foundOther:
			p.Blocked = append(p.Blocked, step.Path)
		}
		return err
	})
	p.Steps = slices.DeleteFunc(p.Steps, func(s Step) bool { return done[s.Path] })
	p.Restored = slices.DeleteFunc(p.Restored, func(path git.Path) bool { return done[path] }) // not ours for undo to remove
	slices.Sort(p.Blocked)
	p.Blocked = slices.Compact(p.Blocked)
	return err
}

// inspect returns what is at a step's path, or the files in its way that are not going.
func (w *Worktree) inspect(top int, step Step, going map[git.Path]bool) (finding, []git.Path, error) {
	dir, reached, err := openPath(top, step.Path.Parent())
	defer unix.Close(dir)
	if writable := unix.Faccessat(dir, ".", unix.W_OK, 0); writable != nil || err != nil && !isGone(err) {
		return 0, nil, fault.New(fault.Refused, "cannot change %s: %w; no file was touched", step.Path, cmp.Or(writable, err)).
			Hint("make its folder writable, or write the node elsewhere with --to <dir>")
	}
	switch {
	case err != nil && step.Old.Mode != 0:
		return foundOther, nil, nil
	case err != nil && !errors.Is(err, unix.ENOENT) && !going[reached]:
		return foundOther, []git.Path{reached}, nil
	case err != nil:
		return foundOld, nil, nil
	}
	found, err := w.find(dir, step)
	if found != foundFolder || step.Old.Mode != 0 {
		return found, nil, err
	}
	var obstacles []git.Path
	err = filepath.WalkDir(filepath.Join(w.repo.Root, string(step.Path)), func(name string, e fs.DirEntry, err error) error {
		path := git.Path(strings.TrimPrefix(name[len(w.repo.Root):], "/"))
		if err != nil || !e.IsDir() && !going[path] {
			obstacles = append(obstacles, path)
			return fs.SkipAll
		}
		return nil
	})
	return foundOld, obstacles, err
}
