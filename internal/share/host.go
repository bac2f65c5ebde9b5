package share

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"git-agent/dag"
	"git-agent/internal/git"
)

// host is what a remote has of the user's own history. It goes by what the
// remote says: tracking refs are stale after its URL has changed.
type host struct {
	*remote
	tips []git.ID // of its branches and tags, and of our sessions there
	own  []git.ID // those of its branches
	// bases holds the commits that the sessions start from and that may go. It is true for those that the remote has.
	bases map[git.ID]bool
	// negotiate says that the remote has a base under refs that we have not fetched.
	negotiate bool
	// offline is set for a bundle, which leaves the host history out.
	offline bool
}

func newHost(r *remote, listed []git.Ref) *host {
	h := &host{remote: r, bases: map[git.ID]bool{}}
	for _, ref := range listed {
		switch {
		case strings.HasPrefix(ref.Name, r.layout.Notes("")), strings.HasPrefix(ref.Name, r.layout.Links("")):
		case strings.HasPrefix(ref.Name, r.layout.Branches()), strings.HasPrefix(ref.Name, "refs/tags/"):
			h.tips = append(h.tips, ref.ID)
		case strings.HasPrefix(ref.Name, "refs/heads/"):
			h.tips, h.own = append(h.tips, ref.ID), append(h.own, ref.ID)
		}
	}
	return h
}

// admit decides whether the history below a first node may go along. It
// returns a commit whose files are no news to the remote, if there is one.
func (h *host) admit(s *plan, first dag.Commit) (git.ID, error) {
	n, err := s.session.Node(first.ID)
	if err != nil {
		return "", err
	}
	base := first.Parent()
	if base == "" {
		return h.nearestHeld(n)
	}
	if h.bases[base] || h.offline || slices.Contains(h.tips, base) {
		h.bases[base] = true
		return base, nil
	}
	lacking, common, err := h.git.Beyond([]git.ID{base}, h.tips)
	if err != nil {
		return "", err
	}
	related := len(common) > 0
	if len(lacking) > 0 {
		// A server too old to be asked is taken at its word if it has anything at all.
		common, err := h.git.Common(h.address, base)
		related = related || len(common) > 0 || err != nil && len(h.own) > 0
		if slices.Contains(common, base) {
			lacking, h.negotiate = nil, true
		}
	}
	url, private := h.url(), h.git.Config().Get("agent.remote")
	isPrivate := private == h.name || private == url
	heldItBefore := related && slices.Contains(n.BaseHeldBy, git.AddressKey(url))
	if len(lacking) == 0 || isPrivate || heldItBefore {
		h.bases[base], s.HostCommits = len(lacking) == 0, max(s.HostCommits, len(lacking))
	} else {
		s.stop(Finding{Problem: fmt.Sprintf("the session starts from commit %s, and %s lacks that history", base.Short(), h.remote), Node: first.ID,
			Hint: fmt.Sprintf("push those commits first, or let that remote have them: git config agent.remote %s", h.remote)})
	}
	return base, nil
}

// nearestHeld serves a first node with no parent, as in a shallow clone.
func (h *host) nearestHeld(n *dag.Node) (git.ID, error) {
	if n.Files == nil || n.Files.Head == "" || len(h.own) == 0 {
		return "", nil
	}
	if present, err := h.git.CommitsAmong([]git.ID{n.Files.Head}); err != nil || present[0] == nil {
		return "", err
	}
	lacking, common, err := h.git.Beyond([]git.ID{n.Files.Head}, h.own)
	if len(lacking) == 0 {
		return n.Files.Head, err
	} else if len(common) == 0 {
		common, _ = h.git.Common(h.address, n.Files.Head) // with no answer, every file is scanned
	}
	return cmp.Or(common...), err
}

// lacking returns the objects of nodes that neither the remote's branches nor the given published tips hold.
func (h *host) lacking(nodes []dag.Commit, published []git.ID) (map[git.ID]bool, error) {
	var ids []git.ID
	for _, n := range nodes {
		ids = append(ids, n.ID)
	}
	bases := slices.Concat(published, slices.Collect(maps.Keys(h.bases)))
	objects, err := h.git.ObjectsBeyond(ids, bases)
	if err != nil || len(h.own) == 0 {
		return objects, err
	}
	held := h.own
	// The remote may be ahead of what was fetched from it, which it then has too.
	fetched, _ := h.git.ListRefs("refs/remotes/" + h.name + "/HEAD")
	for _, ref := range fetched {
		if !slices.Contains(held, ref.ID) {
			common, _ := h.git.Common(h.address, ref.ID)
			held = slices.Concat(held, common)
		}
	}
	theirs, err := h.git.ObjectsBeyond(held, bases)
	maps.DeleteFunc(objects, func(id git.ID, _ bool) bool { return theirs[id] })
	return objects, err
}
