package stress

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"git-agent/test/testkit"
)

// Plain git plays the agent, and writes each commit of a real project into the worktree.
func TestReplay(t *testing.T) {
	source, err := filepath.Abs(*project)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range []testkit.Variant{{}, {Resident: true}} {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			s := testkit.New(t, v)
			s.Git("-c", "safe.directory=*", "clone", "-q", "--bare", "--shared", source, "../project")
			history := s.In("../project")
			ids := strings.Fields(history.Git("rev-list", "--first-parent", "--reverse", fmt.Sprint("--max-count=", *commits), "HEAD"))
			t.Logf("replaying %d commits", len(ids))
			// The files are untracked here, so those that the project tracks against our rules need saying.
			s.Sh(`rm f; git config agent.capture '*'`)
			agent := s.Env("GIT_DIR="+history.Dir, "GIT_WORK_TREE="+s.Dir)

			nodes := make([]string, len(ids))
			for i, id := range ids {
				agent.Git("read-tree", "-u", "--reset", id)
				s.Sh(`git --git-dir=../project --work-tree=. ls-files -z -ci --exclude-standard | xargs -0r git add -f --`)
				nodes[i] = s.Record(`{"type":"tool_result","content":"` + id + `"}`)[0]
				if got, want := s.Show(nodes[i]).Tree, history.Git("rev-parse", id+"^{tree}"); got != want {
					s.Same("commit "+id, s.Tree(nodes[i]), history.Tree(id))
					t.Fatalf("the node of commit %s has tree %s, not %s", id, got, want)
				}
			}
			order := rand.New(rand.NewPCG(*seed, 0)).Perm(len(ids))
			for _, i := range order {
				s.Agent("checkout", nodes[i])
				s.Same("back at commit "+ids[i], s.Disk(), history.Tree(ids[i]))
			}
			s.Agent("fsck")
			s.Fsck()
		})
	}
}
