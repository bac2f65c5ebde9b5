package credit

import (
	"slices"
	"time"

	"git-agent/dag"
)

// interval is what went on between a node and the capture before it.
type interval struct {
	end      *dag.Node
	start    time.Time // zero if there was no capture before
	calls    []*dag.Node
	restored []dag.Path
	// pulled is what other people's commits changed, if HEAD has gained any.
	pulled map[dag.Path]bool
}

func (j *Judge) intervalOf(n *dag.Node) (*interval, error) {
	in := &interval{end: n}
	for at := n; at.Parent != "" && in.start.IsZero(); {
		parent, err := j.Node(at.Parent)
		if err != nil {
			return nil, err
		}
		// A fork does not go on with the calls that were running where it starts.
		if at == n && (parent.Branch == n.Branch || parent.Seq+1 == n.Seq) {
			if in.calls, err = j.running(parent); err != nil {
				return nil, err
			}
		}
		if parent.Rewind != nil {
			in.restored = append(in.restored, parent.Rewind.Paths...)
		} else if parent.Files != nil && parent.Files.Captured {
			in.start, in.pulled = parent.Files.At, j.pulledBetween(parent, n)
		}
		at = parent
	}
	slices.Sort(in.restored)
	return in, nil
}

func (j *Judge) pulledBetween(before, after *dag.Node) map[dag.Path]bool {
	if after.Files == nil || after.Files.Head == "" || after.Files.Head == before.Files.Head {
		return nil
	}
	pulled := map[dag.Path]bool{}
	commits, _ := j.repo.Git().IncomingSince(before.Files.Head, after.Files.Head) // they may never have left another clone
	for _, commit := range commits {
		for _, path := range commit.Paths {
			pulled[path] = true
		}
	}
	return pulled
}

func (j *Judge) running(n *dag.Node) ([]*dag.Node, error) {
	ids, err := j.repo.RunningAt(n)
	calls := make([]*dag.Node, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		calls[i], err = j.Node(ids[i])
	}
	return calls, err
}

// CallOf returns the call that a result ends, or nil if none was recorded.
func (j *Judge) CallOf(result *dag.Node) (*dag.Node, error) {
	in, err := j.intervalOf(result)
	if err != nil {
		return nil, err
	}
	for _, call := range in.calls {
		if !result.IsRunning(call.Event) {
			return call, nil
		}
	}
	return nil, nil
}

// EndOf returns the node at which a call is no longer running, or the last one if it still is.
func (j *Judge) EndOf(call *dag.Node) (*dag.Node, error) {
	later, err := j.repo.Commits(j.session.Refs().Key, j.session.Tips(), []dag.ID{call.ID})
	end := call
	for _, commit := range later {
		if commit.Parent() != end.ID {
			continue
		}
		if end, err = j.Node(commit.ID); err != nil || !end.IsRunning(call.Event) {
			break
		}
	}
	return end, err
}
