package credit

import (
	"slices"
	"strings"
	"time"

	"git-agent/dag"
	"git-agent/refs"
)

// This file weighs the claims of other sessions in the same worktree.

// rivalClaim returns the strongest claim of another session to a change.
// isShared says that the path changed twice, and that the first time was theirs.
func (j *Judge) rivalClaim(in *interval, path dag.Path) (best claim, isShared bool, err error) {
	sessions, err := j.rivalsDuring(in)
	if len(sessions) == 0 {
		return noClaim, false, err
	}
	// Each capture of anyone's narrows down when the change was made.
	from, to, sighted := in.start, in.end.Files.At, false
	sawItToo := sawFirst(in.end, path)
	for _, captures := range sessions {
		for _, m := range between(captures, in.start, in.end.Files.At) {
			if sawFirst(m, path) {
				if sighted = true; !sawItToo {
					to = m.Files.At
				}
				if m.Type == dag.Checkpoint && len(in.calls) == 0 && !sawItToo {
					best = unnamed
				}
			} else if sawItToo && m.Files.At.After(from) {
				from = m.Files.At
			}
		}
	}
	if sighted {
		from = in.start
	}
	for _, captures := range sessions {
		before := len(captures) - len(between(captures, from, time.Unix(1<<40, 0)))
		for _, m := range captures[max(0, before-1) : before+len(between(captures, from, to))] {
			for _, open := range m.Running {
				if call := j.rivalCalls[open.Event]; call != nil && from.Sub(m.Files.At) < longestCall {
					best = max(best, naming(call, path))
				}
			}
		}
	}
	return best, sighted && sawItToo && best > noClaim, nil
}

// longestCall is how long a call of another session counts as running if no result comes.
const longestCall = 30 * time.Minute

func sawFirst(n *dag.Node, path dag.Path) bool {
	return slices.ContainsFunc(n.Files.Changed, func(changed dag.Path) bool {
		return strings.HasPrefix(string(path), string(changed)) && (len(path) == len(changed) || path[len(changed)] == '/')
	})
}

// between returns the captures after from and before to.
func between(captures []*dag.Node, from, to time.Time) []*dag.Node {
	search := func(t time.Time) int {
		i, _ := slices.BinarySearchFunc(captures, t, func(m *dag.Node, t time.Time) int { return m.Files.At.Compare(t) })
		return i
	}
	first := search(from.Add(1))
	return captures[first:max(first, search(to))]
}

// rivalsDuring returns the captures of each other session that was at work in the same worktree during an interval.
func (j *Judge) rivalsDuring(in *interval) (sessions [][]*dag.Node, err error) {
	if in.start.IsZero() {
		return nil, nil
	}
	keys, err := j.sessionsDuring(in.start, in.end.Files.At)
	for _, key := range keys {
		captures, known := j.rivals[key]
		if !known {
			captures = j.capturesOf(refs.Key(key), in.end.Worktree)
			j.rivals[key] = captures
		}
		if len(captures) > 0 {
			sessions = append(sessions, captures)
		}
	}
	return sessions, err
}

// sessionsDuring returns the keys of the other sessions that may have been at work between two moments, anywhere.
func (j *Judge) sessionsDuring(from, to time.Time) (keys []string, err error) {
	if j.alone {
		return nil, nil
	}
	totals, err := j.allTotals()
	for _, t := range totals {
		if t.Key != string(j.session.Refs().Key) && !t.Started.After(to) && from.Sub(t.Updated) < longestCall && !slices.Contains(keys, t.Key) {
			keys = append(keys, t.Key)
		}
	}
	return keys, err
}

// capturesOf does without what it cannot read, since one damaged session must not stop work on the others.
func (j *Judge) capturesOf(key refs.Key, worktree string) (captures []*dag.Node) {
	s, err := j.repo.SessionByKey(key)
	if err != nil || s == nil || s.Last().Worktree != worktree {
		return nil
	}
	for n, err := range s.Log() {
		if err == nil && n.Worktree == worktree && n.Files != nil && n.Files.Captured {
			if captures = append(captures, n); n.Type == dag.ToolCall {
				j.rivalCalls[n.Event] = n
			}
		}
	}
	slices.Reverse(captures)
	slices.SortStableFunc(captures, func(a, b *dag.Node) int { return a.Files.At.Compare(b.Files.At) })
	return captures
}
