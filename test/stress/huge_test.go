package stress

import (
	"fmt"
	"testing"

	"git-agent/test/testkit"
)

func TestHugeTree(t *testing.T) {
	s := testkit.New(t, testkit.Variant{Resident: true})
	name := func(i int) string { return fmt.Sprintf("d%d/e%d/f%d", i/10000, i/100%100, i%100) }
	for i := range *files {
		s.Write(name(i), fmt.Sprint(i%1000))
	}
	s.Sh(`git add -A; git commit -qm huge`)
	first := s.Checkpoint()
	if got, want := s.Show(first).Tree, s.Git("rev-parse", "HEAD^{tree}"); got != want {
		t.Fatalf("captured tree %s, not %s", got, want)
	}
	for _, path := range []*testkit.Sandbox{s, s.Env("GIT_AGENT_WATCH=0")} {
		s.Write(name(*files-1), "changed")
		s.Remove("d0/e1")
		if changed := s.Git("diff", "--shortstat", first, path.Checkpoint()); changed[:4] != " 101" {
			t.Fatalf("101 files changed, and git sees%s", changed)
		}
		path.Agent("checkout", first)
		if status := s.Git("status", "--porcelain"); status != "" {
			t.Fatalf("after the rewind: %s", status)
		}
	}
}
