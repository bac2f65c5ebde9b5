package main

import (
	"fmt"
	"os"
	"strings"
)

func init() { register("workspace", benchWorkspace) }

func benchWorkspace(b *bench) {
	const repositories = 20
	single, workspace := b.small(1000), b.scratch()
	workspace.agent("init")
	var members []*repo
	var shadows []*shadow
	for i := range repositories {
		member := &repo{b, workspace.path(fmt.Sprint("repo", i)), b.env}
		single.git("clone", "-q", ".", member.dir)
		members = append(members, member)
	}
	members[0].refreshIndex()
	for _, member := range members {
		member.git("status", "--porcelain")
		peer := b.scratch()
		must(os.Remove(peer.dir))
		single.git("clone", "-q", ".", peer.dir)
		shadows = append(shadows, &shadow{repo: peer})
	}
	members[0].refreshIndex()
	for i, s := range shadows {
		s.repo.git("status", "--porcelain")
		shadows[i] = newShadow(s.repo)
	}

	// Each round changes another repository, so that none is kept warm.
	turn := 0
	ours := contender{
		prepare: func() { turn++; members[turn%repositories].edit(smallFile) },
		run:     func() { workspace.agent("checkpoint") },
		verify: func() {
			member := members[turn%repositories]
			member.checkHolds(strings.TrimSpace(member.git("for-each-ref", "--format=%(objectname)", "refs/agents/")), smallFile)
		},
	}
	each := contender{
		name:    "shadow git on each",
		prepare: func() { shadows[turn%repositories].edit(smallFile) },
		run: func() {
			for _, s := range shadows {
				s.snapshot()
			}
		},
		verify: func() { shadows[turn%repositories].checkHolds(shadowRef, smallFile) },
	}
	one := single.checkpoints(smallFile)
	one.name = "one repository"
	t := b.race(ours, one, each)
	b.within("Checkpoint, 20 repositories, against one", 1.5, t[0], t[1])
	b.faster("Checkpoint, 20 repositories, against shadow git", 10, t[0], t[2])
}
