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

// ResolveAttempt is [Repo.Resolve] that also returns the branch, if the name is that of one.
func (r *Repo) ResolveAttempt(sel Selector, name string) (n *Node, branch string, err error) {
	t, err := r.resolve(sel, name)
	if err != nil || !strings.HasSuffix(name, t.branch) { // such as @, or main~0
		return t.node, "", err
	}
	return t.node, t.branch, nil
}
