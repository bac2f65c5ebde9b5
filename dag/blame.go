package dag

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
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
	r.git.WarmReader()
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
	t, start := &tracer{store: r.git}, from.ID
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
	err = t.prepare(r, from)
	known := map[ID]*Origin{}
	for run := range runs {
		if err != nil {
			continue
		}
		if known[run.Commit] == nil {
			known[run.Commit], err = t.origin(run.Commit, t.prefix+run.Path)
		}
		for i := max(run.First, 1); i < run.First+run.Count && i <= len(origins); i++ {
			origins[i-1] = known[run.Commit]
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

// tracer describes the commits that git blames.
type tracer struct {
	*judge
	// store is the repository that holds the file, and prefix its path with a slash if it is a nested one.
	store   *git.Repo
	prefix  Path
	holders map[string]ID // the node that first held each snapshot of a nested repository, by its event
	rows    map[ID]*tracedRow
}

type tracedRow struct {
	*Row
	parent, prompt *tracedRow
}

func (t *tracer) prepare(r *Repo, from *Node) (err error) {
	if t.judge, err = r.newJudge(from); err == nil && t.prefix != "" {
		t.holders, err = r.firstHolders(from)
	}
	if err != nil {
		return err
	}
	rows, err := t.session.Rows()
	t.rows = make(map[ID]*tracedRow, len(rows))
	for i := range rows {
		row := &tracedRow{Row: &rows[i], parent: t.rows[rows[i].Parent]}
		if t.rows[row.ID] = row; row.Type == UserInput && row.Agent == "" {
			row.prompt = row
		} else if row.parent != nil {
			row.prompt = row.parent.prompt
		}
	}
	return err
}

func (t *tracer) origin(id ID, path Path) (*Origin, error) {
	row := t.rows[id]
	if row == nil {
		commit, err := t.store.Commit(id)
		if err != nil {
			return nil, err
		}
		mark, _ := refs.ReadMark(commit)
		if row = t.rows[t.holders[mark.Event]]; row == nil {
			return &Origin{Commit: id, Source: FromBefore, Time: commit.Time}, nil
		}
	}
	source, call, err := t.creditRow(row, path)
	o := &Origin{ID: row.ID, Source: source, Type: row.Type, Time: row.Time}
	if call != nil {
		o.Call, o.Tool = call.ID, call.Tool
	}
	// The node itself may be the next prompt.
	if before := row.parent; before != nil && before.prompt != nil && (source == FromAgent || source == FromUncertain) {
		o.Prompt, o.PromptID = before.prompt.Title, before.prompt.ID
	}
	return o, err
}

// creditRow reads no payload for the usual case: the result of a call that ran alone.
func (t *tracer) creditRow(row *tracedRow, path Path) (source string, call *tracedRow, err error) {
	if call = row.parent; (row.Type == ToolResult || row.Type == ToolError) &&
		call != nil && call.Type == ToolCall && call.Running == 1 && call.Seq+1 == row.Seq && call.Head == row.Head {
		if others, err := t.sessionsDuring(call.Time, row.Time); len(others) == 0 {
			return FromAgent, call, err
		}
	}
	n, err := t.node(row.ID)
	if err != nil {
		return "", nil, err
	}
	in, err := t.intervalOf(n)
	if err != nil {
		return "", nil, err
	}
	c, err := t.credit(in, path)
	if len(c.calls) == 1 {
		return c.source, t.rows[c.calls[0].ID], err
	}
	return c.source, nil, err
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
