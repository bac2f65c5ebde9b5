package integration

import (
	"path/filepath"
	"strings"
	"testing"

	"git-agent/test/testkit"
)

// The bundle is a repository as format 1 wrote it. It is never made anew: every later version must open it whole.
func TestFormat1Opens(t *testing.T) {
	bundle, _ := filepath.Abs("testdata/format-1.bundle")
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		s.Git("fetch", "-q", "--update-head-ok", bundle, "+refs/*:refs/*")
		s = s.Env("GIT_AGENT_USER=Test User", "GIT_AGENT_SESSION=fixture")
		if nodes := s.Log("--all"); len(nodes) != 29 {
			t.Errorf("%d nodes", len(nodes))
		}
		for command, wants := range map[string][]string{
			"show --json @":          {`"name":"v1"`, `"memory":{"step":1}`, `"path":".env"`},
			"show --json msg:u1":     {`"text":"first prompt"`, `"mine":{"kept":true}`},
			"context tool:c1":        {"system 20", "message 1\n", "message 20\n"},
			"branch":                 {"abandoned", "dead end", "9→3 tokens", "attempt-2"},
			"diff --name-only v1 v2": {"f\nlink\nrun"},
			"fsck":                   nil,
		} {
			out := s.Agent(strings.Fields(command)...)
			for _, want := range wants {
				if !strings.Contains(out, want) {
					t.Errorf("%s lacks %q:\n%s", command, want, out)
				}
			}
		}
		s.Agent("checkout", "main")
		s.Same("the safety node", s.Disk(), s.Tree(s.Show("main").ID))
		if s.Read("hand") != "unsaved\n" || s.Show(s.Checkpoint()).Branch != "main" {
			t.Error("the session does not go on from its safety node")
		}
	})
}
