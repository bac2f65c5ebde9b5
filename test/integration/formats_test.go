package integration

import (
	"strings"
	"testing"

	"git-agent/test/testkit"
)

// Each script starts in the sandbox's root, and makes the worktree w with a file f.
var repositoryFormats = map[string]string{
	"sha256":       `git init -q --object-format=sha256 w; cd w; echo base >f; git add f; git commit -qm base`,
	"no commit":    `git init -q w; echo base >w/f`,
	"index v4":     `git clone -q repo w; git -C w update-index --index-version 4`,
	"split index":  `git clone -q repo w; cd w; git update-index --split-index; echo x >added; git add added`,
	"linked":       `git -C repo worktree add -q ../w`,
	"detached":     `git clone -q repo w; git -C w checkout -q --detach`,
	"separate dir": `git clone -q --separate-git-dir=elsewhere repo w`,
	"shallow":      `git -C repo commit -q --allow-empty -m 2; git clone -q --depth=1 "file://$ROOT/repo" w`,
	"alternates":   `git clone -q --shared repo w`,
	"partial": `cd repo; echo new >f; git commit -qam new; git config uploadpack.allowFilter true
		git clone -q --filter=blob:none "file://$ROOT/repo" ../w`,
	"in a merge": `git clone -q repo w; cd w; git switch -qc side; echo side >f; git commit -qam side
		git switch -q main; echo main >f; git commit -qam main; git merge side || test -f .git/MERGE_HEAD`,
}

func TestRepositoryFormats(t *testing.T) {
	t.Parallel()
	for name, setup := range repositoryFormats {
		t.Run(name, func(t *testing.T) {
			testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
				s.In(s.Root).Sh(setup)
				roundTrip(t, s.In("../w"))
			})
		})
	}
}

func TestReftable(t *testing.T) {
	t.Parallel()
	for _, v := range testkit.Reftable {
		t.Run(v.String(), func(t *testing.T) {
			s := testkit.New(t, v)
			if format := s.Git("rev-parse", "--show-ref-format"); format != "reftable" {
				t.Fatalf("the ref format is %s", format)
			}
			roundTrip(t, s)
			s.Git("worktree", "add", "-q", "../linked")
			roundTrip(t, s.In("../linked").Env("GIT_AGENT_SESSION=linked"))
		})
	}
}

// A socket's path is limited to about a hundred bytes.
func TestDeepRepository(t *testing.T) {
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		deep := "../" + strings.Repeat("a folder/", 20)
		s.Git("clone", "-q", ".", deep)
		roundTrip(t, s.In(deep))
	})
}

// roundTrip does the main job: it records, rewinds, forks, and gets the first attempt back after a gc.
func roundTrip(t *testing.T, s *testkit.Sandbox) {
	t.Helper()
	start, first := s.Checkpoint(), s.Disk()
	s.Write("f", "edited\n")
	s.Write("dir/new", "new\n")
	edit, second := s.Record(`{"type":"tool_result","content":"edited"}`)[0], s.Disk()

	s.Agent("checkout", start)
	s.Same("rewound", s.Disk(), first)
	s.Git("diff", "--exit-code", start, s.Checkpoint())

	s.Git("gc", "-q", "--prune=now")
	s.Agent("checkout", edit)
	s.Same("after gc", s.Disk(), second)
	if n := s.Show("@"); n.ID != edit || string(n.Content) != `"edited"` {
		t.Errorf("the session stands at %+v, not at %s", n, edit)
	}
	s.Git("fsck", "--strict")
}
