package share

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"git-agent/dag"
	"git-agent/internal/crashpoint"
	"git-agent/internal/fault"
	"git-agent/internal/git"
	"git-agent/internal/links"
	"git-agent/refs"
)

// FetchOptions describes a fetch. With no Sessions, Keys or Commits it takes every session.
type FetchOptions struct {
	Remote string
	// Sessions are names or unique prefixes. One with only a User stands for all of that user's.
	Sessions []dag.Selector
	// Keys are sessions that the remote need not have.
	Keys []refs.Key
	// Commits is a commit or a range, and chooses the sessions behind it.
	Commits string
	// Replace takes a copy that was rewritten on the remote even if steps were recorded in the one here.
	Replace bool
	// FromPush reads from where a push would go.
	FromPush bool
}

// Fetched is what became of one session.
type Fetched struct {
	dag.Selector
	// Repository is the path of the nested repository that this is about, if it is.
	Repository dag.Path `json:"repository,omitempty"`
	Remote     string   `json:"remote"`
	Status     string   `json:"status"`
	Forks      []Fork   `json:"forks,omitempty"`
	Problem    string   `json:"problem,omitempty"`
	Hint       string   `json:"hint,omitempty"`
}

// Fetch brings sessions into the tracking refs, and unites them with the copies here.
func Fetch(repo *dag.Repo, options FetchOptions) ([]*Fetched, error) {
	r, err := openRemote(repo, options.Remote, options.FromPush)
	if err != nil {
		return nil, err
	}
	return r.fetch(options)
}

func (r *remote) fetch(options FetchOptions) ([]*Fetched, error) {
	refspecs := []string{
		r.refspec(func(l refs.Layout) string { return l.Branches() + "*" }),
		r.refspec(func(l refs.Layout) string { return l.Notes("*") }),
		r.refspec(func(l refs.Layout) string { return l.Links("*") }),
	}
	var keys []refs.Key
	if len(options.Sessions)+len(options.Keys)+len(options.Commits) > 0 {
		listed, err := r.list()
		if err != nil {
			return nil, err
		}
		published := r.layout.Sessions(listed)
		if keys, err = r.choose(options, published); err != nil || len(keys) == 0 {
			return nil, err
		}
		refspecs = r.refspecsOf(keys, published)
	}
	if err := r.download(refspecs); err != nil {
		return nil, err
	}
	crashpoint.Pass("fetched")
	tracked, err := r.tracked(keys...)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(tracked, func(key refs.Key, _ refs.Published) bool { return keys != nil && !slices.Contains(keys, key) })
	results, err := r.merge(tracked, options.Replace)
	if slices.ContainsFunc(results, func(f *Fetched) bool { return f.Status != UpToDate }) {
		r.repo.UpdateIndex()
	}
	return results, err
}

func (r *remote) choose(options FetchOptions, published map[refs.Key]refs.Published) (keys []refs.Key, err error) {
	maps.DeleteFunc(published, func(_ refs.Key, p refs.Published) bool { return len(p.Branches) == 0 })
	for _, sel := range options.Sessions {
		chosen, err := r.named(sel, sortedKeys(published))
		if err != nil {
			return nil, err
		}
		keys = append(keys, chosen...)
	}
	if options.Commits != "" {
		behind, err := r.behind(options.Commits)
		if err != nil {
			return nil, err
		}
		keys = append(keys, behind...)
	}
	keys = slices.DeleteFunc(append(keys, options.Keys...), func(key refs.Key) bool { return published[key].Branches == nil })
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

func (r *remote) named(sel dag.Selector, keys []refs.Key) ([]refs.Key, error) {
	var exact, partial []refs.Key
	for _, key := range keys {
		user, session, _ := key.Names()
		switch userPart, sessionPart, _ := strings.Cut(string(key), "/"); {
		case sel.User != "" && userPart != refs.Escape(sel.User):
		case sel.Session == "" || sessionPart == refs.Escape(sel.Session) || user+"/"+session == sel.Session:
			exact = append(exact, key)
		case strings.HasPrefix(session, sel.Session):
			partial = append(partial, key)
		}
	}
	switch {
	case len(exact) > 0:
		return exact, nil
	case len(partial) == 1:
		return partial, nil
	case len(partial) > 1:
		return nil, fault.New(fault.Ambiguous, "%d sessions on %s start with '%s'", len(partial), r, sel.Session).Hint("give more of the name")
	}
	return nil, fault.New(fault.NotFound, "no session on %s matches '%s'", r, strings.Trim(sel.String(), "/")).Hint("with no name, all are fetched")
}

// behind returns the published sessions that are linked to commits. It fetches the links alone, which are small.
func (r *remote) behind(revisions string) ([]refs.Key, error) {
	commits, err := links.Commits(r.git, revisions)
	if err != nil {
		return nil, err
	}
	if err := r.download([]string{r.refspec(func(l refs.Layout) string { return l.Links("*") })}); err != nil {
		return nil, err
	}
	tracked, err := r.tracked()
	if err != nil {
		return nil, err
	}
	stores := map[refs.Key]git.ID{}
	for key, p := range tracked {
		if p.Links != "" {
			stores[key] = p.Links
		}
	}
	matched, err := links.Match(r.git, stores, commits)
	return matched.Sessions(), err
}

// merge takes in the tracked sessions, in one transaction if it can.
func (r *remote) merge(tracked map[refs.Key]refs.Published, replace bool) (results []*Fetched, err error) {
	var indexing sync.WaitGroup
	defer indexing.Wait() // once the lock is free for recording again
	lock, err := refs.Acquire(r.git)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	m := &merger{remote: r, replace: replace, batch: r.git.NewBatch()}
	defer m.batch.Close()
	if err := m.readAhead(tracked); err != nil {
		return nil, err
	}
	var updates [][]git.RefUpdate
	keys := sortedKeys(tracked)
	arriving := make([]refs.Branches, len(keys))
	for i, key := range keys {
		if m.local[key] == nil {
			arriving[i] = tracked[key].Branches
		}
	}
	for i := range r.repo.ReadAhead(arriving) {
		key, theirs := keys[i], tracked[keys[i]]
		if theirs.Branches = m.ours(key, theirs.Branches); len(theirs.Branches) == 0 {
			continue
		}
		result := &Fetched{Remote: r.String(), Status: UpToDate}
		result.User, result.Session, _ = key.Names()
		moves, err := m.mergeOne(key, theirs, result)
		if fault.Is(err, fault.Invalid) || fault.Is(err, fault.NotFound) || fault.Is(err, fault.Refused) {
			result.refuse(err)
			moves = r.tracking.Moves(key, tracked[key], refs.Published{}) // they would keep erased or harmful objects alive
		} else if err != nil {
			return nil, err
		}
		results, updates = append(results, result), append(updates, moves)
	}
	if err := errors.Join(m.batch.Flush(), m.batch.Sync()); err != nil {
		return nil, err
	}
	if len(m.arrived) > 0 {
		indexing.Go(func() { r.repo.IndexNew(m.arrived) })
	}
	if all := slices.Concat(updates...); len(all) == 0 || lock.Commit(all, nil) == nil {
		return results, nil
	}
	// A foreign ref may be in the way of one session.
	for i, moves := range updates {
		if len(moves) > 0 {
			if err := lock.Commit(moves, nil); err != nil {
				results[i].refuse(err)
			}
		}
	}
	return results, nil
}

func (f *Fetched) refuse(err error) {
	e := fault.Explain(err)
	f.Status, f.Forks, f.Problem, f.Hint = Stopped, nil, e.Message, cmp.Or(strings.Join(e.Hints, "\n"), "nothing of it was taken; its author can push it anew")
}
