package credit

import (
	"cmp"
	"strings"

	"git-agent/dag"
	"git-agent/internal/git"
	"git-agent/refs"
)

// findOrigins reads the nodes that git blames while git goes on to older ones.
func findOrigins(r *dag.Repo, from *dag.Node, path dag.Path, origins []*Origin) (err error) {
	repos, err := r.Repositories(from)
	if err != nil {
		return err
	}
	t, start := &tracer{store: r.Git()}, from.ID
	for _, repo := range repos {
		if prefix := repo.Path + "/"; repo.Store() != nil && strings.HasPrefix(string(path), string(prefix)) && len(prefix) > len(t.prefix) {
			t.store, t.prefix, start = repo.Store(), prefix, repo.Snapshot
		}
	}
	runs, gitFailed := make(chan git.Blamed, len(origins)), error(nil)
	go func() {
		defer close(runs)
		gitFailed = t.store.Blame(start, path[len(t.prefix):], func(run git.Blamed) error { runs <- run; return nil })
	}()
	err = t.prepare(r, from)
	known := map[dag.ID]*Origin{}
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

// tracer describes the commits that git blames.
type tracer struct {
	*Judge
	// store is the repository that holds the file, and prefix its path with a slash if it is a nested one.
	store   *git.Repo
	prefix  dag.Path
	holders map[string]dag.ID // the node that first held each snapshot of a nested repository, by its event
	rows    map[dag.ID]*tracedRow
}

type tracedRow struct {
	*dag.Row
	parent, prompt *tracedRow
}

func (t *tracer) prepare(r *dag.Repo, from *dag.Node) (err error) {
	if t.Judge, err = NewJudge(r, from); err == nil && t.prefix != "" {
		t.holders, err = r.FirstHolders(from)
	}
	if err != nil {
		return err
	}
	rows, err := t.session.Rows()
	t.rows = make(map[dag.ID]*tracedRow, len(rows))
	for i := range rows {
		row := &tracedRow{Row: &rows[i], parent: t.rows[rows[i].Parent]}
		if t.rows[row.ID] = row; row.Type == dag.UserInput && row.Agent == "" {
			row.prompt = row
		} else if row.parent != nil {
			row.prompt = row.parent.prompt
		}
	}
	return err
}

func (t *tracer) origin(id dag.ID, path dag.Path) (*Origin, error) {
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
func (t *tracer) creditRow(row *tracedRow, path dag.Path) (source string, call *tracedRow, err error) {
	if call = row.parent; (row.Type == dag.ToolResult || row.Type == dag.ToolError) &&
		call != nil && call.Type == dag.ToolCall && call.Running == 1 && call.Seq+1 == row.Seq && call.Head == row.Head {
		if others, err := t.sessionsDuring(call.Time, row.Time); len(others) == 0 {
			return FromAgent, call, err
		}
	}
	n, err := t.Node(row.ID)
	if err != nil {
		return "", nil, err
	}
	in, err := t.intervalOf(n)
	if err != nil {
		return "", nil, err
	}
	c, err := t.credit(in, path)
	if len(c.Calls) == 1 {
		return c.Source, t.rows[c.Calls[0].ID], err
	}
	return c.Source, nil, err
}
