package share

import (
	"slices"
	"strconv"

	"git-agent/dag"
	"git-agent/internal/git"
	"git-agent/refs"
)

// This file fills the caches in a few round trips, where a walk would take one
// for each object. An error here is met again, and reported, by the walk.

func (p *pusher) readCommitsAhead(s *dag.Session, until []git.ID) {
	const few, most = 50, 2500
	count := s.Last().Seq
	args := []string{}
	for _, tip := range until {
		if commit, err := p.git.Commit(tip); err == nil {
			mark, _ := refs.ReadMark(commit)
			count, args = min(count, s.Last().Seq-mark.Seq), append(args, "^"+tip.String())
		}
	}
	if count < few {
		return
	}
	for _, tip := range s.Tips() {
		args = append(args, tip.String())
	}
	ids, _ := p.git.RevList(append(args, "--max-count="+strconv.FormatInt(min(count, most), 10))...)
	_, _ = p.git.ReadCommits(ids)
}

// readTreesAhead reads, a level at a time, the folders that nodes change.
func (p *pusher) readTreesAhead(nodes []dag.Commit) {
	var pairs []git.ID // old and new in turn
	for _, n := range nodes {
		if n.Depth > 0 {
			if parent, err := p.git.Commit(n.Parent()); err == nil && parent.Tree != n.Tree {
				pairs = append(pairs, parent.Tree, n.Tree)
			}
		}
	}
	for room := 600; len(pairs) > 2 && len(pairs) <= room; {
		distinct := slices.Compact(slices.Sorted(slices.Values(pairs)))
		trees, err := p.git.ReadTrees(distinct)
		if room -= len(distinct); err != nil {
			return
		}
		tree := func(id git.ID) git.Tree {
			i, _ := slices.BinarySearch(distinct, id)
			return trees[i]
		}
		var below []git.ID
		for pair := range slices.Chunk(pairs, 2) {
			older := tree(pair[0])
			for _, e := range tree(pair[1]) {
				if e.Mode != git.ModeDir {
					continue
				}
				if old := older.Find(e.Name).Subtree(); old != "" && old != e.ID {
					below = append(below, old, e.ID)
				}
			}
		}
		pairs = below
	}
}
