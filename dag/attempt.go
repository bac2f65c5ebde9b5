package dag

import (
	"slices"
	"strings"
)

// FileTrail is [Repo.Trail] without the model events that hold the files of the node before them.
// Those have the largest payloads, and are not read. The first and the last node are always there.
func (r *Repo) FileTrail(last, until *Node) ([]*Node, error) {
	var headers []header
	for h, err := range r.walk([]ID{last.ID}, exclusion(last, until)) {
		if err != nil {
			return nil, err
		}
		// Only now is it known whether the child of h has other files.
		if child := len(headers) - 1; child > 0 && strings.HasPrefix(headers[child].Type, "llm_") && headers[child].commit.Tree == h.commit.Tree {
			headers = headers[:child]
		}
		headers = append(headers, h)
	}
	slices.Reverse(headers)
	trail := make([]*Node, len(headers))
	return trail, readNodes(last.notes, headers, func(i int, n *Node) { trail[i] = n })
}

func exclusion(last, until *Node) []ID {
	if until == nil || until.key != last.key {
		return nil
	}
	return []ID{until.ID}
}

// ResolveAttempt is Resolve for those who judge attempts. If the name is that of a branch it returns that too, and the node is its [Repo.Outcome].
func (r *Repo) ResolveAttempt(sel Selector, name string) (n *Node, branch string, err error) {
	t, err := r.resolve(sel, name)
	if err != nil || t.branch == "" || !strings.HasSuffix(name, t.branch) { // such as @, or main~0
		return t.node, "", err
	}
	n, err = r.Outcome(t.node)
	return n, t.branch, err
}

// Outcome returns the step whose files a branch ends with, given its last step. Right after the
// undo of a pick, a revert or a checkout of paths, the last step holds what was taken back.
func (r *Repo) Outcome(head *Node) (*Node, error) {
	if head.Type != SafetyNode {
		return head, nil
	}
	s, err := r.SessionOf(head)
	if err != nil {
		return nil, err
	}
	undo, err := s.Node(s.tip(head.Branch))
	for err == nil && undo.BranchState != nil && undo.Parent != "" {
		undo, err = r.Parent(undo)
	}
	if err != nil || undo.Parent != head.ID || undo.Rewind == nil || !undo.Rewind.Undo || !undo.Rewind.Partial {
		return head, nil //nolint:nilerr // the branch may have been deleted or renamed, and then head is all there is
	}
	restored, err := r.Follow(undo, undo.Rewind.To)
	if restored == nil || restored.key != head.key {
		return head, err
	}
	span, err := r.SpanOf(restored, head)
	if err != nil {
		return nil, err
	}
	changes, err := r.Diff(span)
	if slices.ContainsFunc(changes, func(c Change) bool { return !slices.Contains(undo.Rewind.Paths, c.Path) }) {
		return head, err // no step has the other edits without these
	}
	return restored, err
}
