package dag

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"git-agent/internal/fault"
	"git-agent/internal/git"
	"git-agent/refs"
)

// FromUnrecorded is the source of a line that has changed since the last step.
const FromUnrecorded = "unrecorded"

// Line is a line of a file, and where it came from.
type Line struct {
	Number int    `json:"line"`
	Text   string `json:"text"`
	*Origin
}

// Origin is the step that brought a line. The lines of one step share it.
type Origin struct {
	// ID is the node that first held the line. One from the user's own history has Commit instead.
	ID     ID        `json:"id,omitempty"`
	Commit ID        `json:"commit,omitempty"`
	Source string    `json:"source"`
	Type   string    `json:"type,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	Tool   string    `json:"tool,omitempty"`
	Call   ID        `json:"call,omitempty"`
	// Prompt is the start of the prompt that the agent was working on.
	Prompt   string `json:"prompt,omitempty"`
	PromptID ID     `json:"prompt_id,omitempty"`
}

// Blame returns the lines of a file at a node, each with its origin. With no
// name it takes the file as it is now, and the history of the session's position.
func (r *Repo) Blame(sel Selector, name string, path Path) ([]Line, error) {
	n, err := r.Resolve(sel, cmp.Or(name, "@"))
	if err != nil {
		return nil, err
	}
	tree, err := r.TreeOf(n)
	if err != nil {
		return nil, err
	}
	item, err := git.Find(r.git, tree, string(path))
	if err != nil {
		return nil, err
	}
	var recorded []byte
	isRecorded := item.Mode != 0 && item.Mode != git.ModeDir && item.Mode != git.ModeGitlink
	if isRecorded {
		if recorded, err = r.git.Read(git.KindBlob, item.ID); err != nil {
			return nil, err
		}
	}
	content, file := recorded, filepath.Join(r.Root(), string(path))
	if info, err := os.Lstat(file); name == "" && r.Root() != "" && err == nil && info.Mode().IsRegular() && info.Size() <= git.MaxRead {
		if content, err = os.ReadFile(file); err != nil {
			return nil, err
		}
	} else if !isRecorded {
		return nil, fault.New(fault.NotFound, "there is no file %s at node %s", QuotePath(path), n.ID.Short()).
			Hint("paths are relative to the current folder; ignored and skipped files are never recorded")
	}
	if git.IsBinary(content) || git.IsBinary(recorded) {
		return nil, invalid("%s is binary, or stored encrypted, so it has no lines", QuotePath(path)).Hint("'git agent log' shows the steps that changed it")
	}
	origins := make([]*Origin, bytes.Count(recorded, []byte("\n"))+1)
	if isRecorded {
		if err := r.findOrigins(n, path, origins); err != nil {
			return nil, err
		}
	}
	lines, unrecorded := []Line{}, &Origin{Source: FromUnrecorded}
	for text := range strings.Lines(string(content)) {
		lines = append(lines, Line{len(lines) + 1, strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r"), unrecorded})
	}
	var kept []int
	if !bytes.Equal(content, recorded) {
		if kept, err = r.git.LinesKept(recorded, file, len(lines)); err != nil {
			return nil, err
		}
	}
	for i := range lines {
		was := i + 1
		if kept != nil {
			was = kept[i]
		}
		if was > 0 && was <= len(origins) {
			lines[i].Origin = cmp.Or(origins[was-1], unrecorded)
		}
	}
	return lines, nil
}

// findOrigins reads the nodes that git blames while git goes on to older ones.
func (r *Repo) findOrigins(from *Node, path Path, origins []*Origin) (err error) {
	repos, err := r.Repositories(from)
	if err != nil {
		return err
	}
	t, start := &tracer{origins: map[ID]*Origin{}, store: r.git}, from.ID
	for _, repo := range repos {
		if prefix := repo.Path + "/"; repo.node != nil && strings.HasPrefix(string(path), string(prefix)) && len(prefix) > len(t.prefix) {
			t.store, t.prefix, start = repo.in.git, prefix, repo.Snapshot
		}
	}
	runs, gitFailed := make(chan git.Blamed, len(origins)), error(nil)
	go func() {
		defer close(runs)
		gitFailed = t.store.Blame(start, path[len(t.prefix):], func(run git.Blamed) error { runs <- run; return nil })
	}()
	if t.judge, err = r.newJudge(from); t.prefix != "" && err == nil {
		t.holders, err = r.firstHolders(from)
	}
	for run := range runs {
		if err != nil {
			continue
		}
		if t.origins[run.Commit] == nil {
			t.origins[run.Commit], err = t.origin(run.Commit, t.prefix+run.Path)
		}
		for i := max(run.First, 1); i < run.First+run.Count && i <= len(origins); i++ {
			origins[i-1] = t.origins[run.Commit]
		}
	}
	return cmp.Or(err, gitFailed)
}

func (r *Repo) firstHolders(last *Node) (map[string]ID, error) {
	holders := map[string]ID{}
	for n, err := range r.History(last) {
		if err != nil {
			return nil, err
		}
		repos, err := r.reposOf(n)
		if err != nil {
			return nil, err
		}
		for _, repo := range repos {
			holders[repo.Event] = n.ID
		}
	}
	return holders, nil
}

// tracer describes the nodes of one line, which it must be given from the newest to the oldest or it is slow.
type tracer struct {
	*judge
	// store is the repository that holds the file, and prefix its path with a slash if it is a nested one.
	store   *git.Repo
	prefix  Path
	holders map[string]ID // the node that first held each snapshot of a nested repository, by its event
	origins map[ID]*Origin
	// prompt is the last prompt of the nodes from its own depth to deepest. It is nil if those have none.
	prompt  *Node
	deepest int64
}

func (t *tracer) origin(id ID, path Path) (*Origin, error) {
	commit, err := t.store.Commit(id)
	if err != nil {
		return nil, err
	}
	mark, isNode := refs.ReadMark(commit)
	if !isNode || mark.Session != t.session.tips.Key {
		return &Origin{Commit: id, Source: FromBefore, Time: commit.Time}, nil
	}
	if t.prefix != "" {
		if id = t.holders[mark.Event]; id == "" {
			return &Origin{Source: FromUncertain, Time: commit.Time}, nil
		}
	}
	n, err := t.node(id)
	if err != nil {
		return nil, err
	}
	in, err := t.intervalOf(n)
	if err != nil {
		return nil, err
	}
	c, err := t.credit(in, path)
	o := &Origin{ID: id, Source: c.source, Type: n.Type, Time: n.Time}
	if err != nil || !slices.Contains([]string{FromAgent, FromUncertain}, c.source) {
		return o, err
	}
	if len(c.calls) == 1 {
		o.Call, o.Tool = c.calls[0].ID, c.calls[0].Tool()
	}
	if len(c.calls) > 0 {
		n = c.calls[0] // the node itself may be the next prompt
	}
	if t.deepest == 0 || n.Depth > t.deepest || t.prompt != nil && n.Depth < t.prompt.Depth {
		t.deepest = n.Depth
		t.prompt, err = t.repo.promptBefore(n, 1)
	}
	if t.prompt != nil {
		o.Prompt, o.PromptID = Title(t.prompt.Text(), 200), t.prompt.ID
	}
	return o, err
}

// PathFrom turns a name that is absolute, or relative to the folder dir, into a path from the top of the worktree.
func (r *Repo) PathFrom(dir Path, name string) (_ Path, err error) {
	path := filepath.Join(string(dir), name)
	if filepath.IsAbs(name) {
		if folder, err := filepath.EvalSymlinks(filepath.Dir(name)); err == nil {
			name = filepath.Join(folder, filepath.Base(name))
		}
		path, err = filepath.Rel(r.Root(), name)
	}
	if err != nil || !filepath.IsLocal(path) {
		return "", fault.New(fault.Invalid, "'%s' is outside the repository", name).Hint("paths are relative to the current folder")
	} else if path == "." {
		return "", nil
	}
	return Path(path), nil
}
