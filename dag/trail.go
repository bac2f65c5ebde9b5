package dag

import (
	"slices"

	"git-agent/notes"
)

// This file answers what went on along a line of nodes.

// Trail returns the nodes that last reaches and until does not, oldest first. until may be nil.
func (r *Repo) Trail(last, until *Node) (trail []*Node, err error) {
	var excluded []ID
	if until != nil && until.key == last.key {
		excluded = []ID{until.ID}
	}
	for n, err := range r.nodes(last.notes, r.walk([]ID{last.ID}, excluded)) {
		if err != nil {
			return nil, err
		}
		trail = append(trail, n)
	}
	slices.Reverse(trail)
	return trail, nil
}

// PromptAt returns the main agent's last prompt as of a node, or nil.
func (r *Repo) PromptAt(n *Node) (*Node, error) { return r.promptBefore(n, 1) }

// IsRunning reports whether the tool call with the given event has no result as of n.
func (n *Node) IsRunning(call string) bool {
	return slices.ContainsFunc(n.Running, func(open notes.Call) bool { return open.Event == call })
}

// RunningAt returns the tool calls that have no result as of a node, the last first.
func (r *Repo) RunningAt(n *Node) (calls []ID, err error) {
	if len(n.Running) == 0 {
		return nil, nil
	}
	for h, err := range r.walk([]ID{n.ID}, nil) {
		if err == nil && n.IsRunning(h.Event) {
			calls = append(calls, h.id)
		}
		if err != nil || len(calls) == len(n.Running) {
			return calls, err
		}
	}
	return calls, nil
}
