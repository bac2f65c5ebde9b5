package upkeep

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"git-agent/test/testkit"
)

type usage struct {
	Session, Branch string
	Bytes           int64
	Delete          bool
}

func TestGCCountsWhatEachSessionAloneHolds(t *testing.T) {
	both(t, func(t *testing.T, s *testkit.Sandbox) {
		heavy(s, "alone", 1, 2020, "")
		heavy(s, "twin-1", 2, 2021, "")
		heavy(s, "committed", 3, 2022, "")
		heavy(s, "twin-2", 2, 2023, "")
		s.Write("data", noise(3, megabyte))
		s.Sh(`git add data; git commit -qm data`)
		lines := decode[usage](s, s.Agent("gc", "--json"))
		testkit.Equal(t, "lines", len(lines), 5)
		for _, u := range lines[:4] {
			testkit.Equal(t, u.Session+" holds a megabyte", u.Bytes >= megabyte, u.Session == "alone")
			testkit.Equal(t, u.Session+" holds little else", u.Bytes%megabyte > 0 && u.Bytes%megabyte < 4096, true)
		}
		testkit.Contains(t, s.Agent("gc"), "The store holds 2.0 MiB", "No session was deleted")
		testkit.Equal(t, "sessions", sessions(s), "twin-2 committed twin-1 alone")
	})
}

func TestGCChooses(t *testing.T) {
	both(t, func(t *testing.T, s *testkit.Sandbox) {
		heavy(s, "named", 1, 2018, "release")
		heavy(s, "linked", 2, 2019, "")
		s.Git("update-ref", "refs/agent-links/"+testkit.User+"/linked", "refs/agent-pins/"+testkit.User+"/linked")
		heavy(s, "old", 3, 2020, "")
		heavy(s, "newer", 4, 2021, "")
		in(s, "live").Checkpoint()
		chosen := func(args ...string) string {
			var names []string
			for _, u := range decode[usage](s, s.Agent(append([]string{"gc", "--dry-run", "--json"}, args...)...)) {
				if u.Delete {
					names = append(names, u.Session)
				}
			}
			return strings.Join(names, " ")
		}
		s.StopRecorder() // or it would merge packs at a pause
		s = s.Env("GIT_AGENT_WATCH=0")
		objects := s.Run("ls", ".git/objects/pack")
		testkit.Equal(t, "by age", chosen("--older-than=30d"), "old newer")
		testkit.Equal(t, "by age, forced", chosen("--older-than=30d", "--force"), "old newer named linked")
		testkit.Equal(t, "by a great age", chosen("--older-than=100y"), "")
		testkit.Equal(t, "to 3.5 MiB", chosen("--max-size=3.5m"), "old")
		testkit.Equal(t, "to 1.5 MiB", chosen("--max-size=1.5m"), "old newer named")
		testkit.Equal(t, "to nothing", chosen("--max-size=0"), "old newer named linked")
		testkit.Equal(t, "of another user", chosen("--max-size=0", "--user=other"), "")
		testkit.Equal(t, "packs after dry runs", s.Run("ls", ".git/objects/pack"), objects)
		fails(t, s.TryAgent("gc", "--older-than=3m"), 129, "not an age")
		fails(t, s.TryAgent("gc", "--max-size=lots"), 129, "not a size")

		testkit.Contains(t, s.Agent("gc", "--max-size=1.5m"), "Deleted 3 sessions", "Freed 3.0 MiB")
		testkit.Equal(t, "sessions", sessions(s), "live linked")
		testkit.Equal(t, "within the size", s.DiskUsage(".git/objects") < megabyte*3/2, true)
		sound(t, s)
	})
}

func TestGCOfAbandonedBranches(t *testing.T) {
	both(t, func(t *testing.T, s *testkit.Sandbox) {
		first := s.Checkpoint()
		blob := heavy(s, "default", 1, 2020, "")
		s.Agent("branch", "--abandon")
		s.Agent("checkout", first)
		s.Checkpoint()
		s.Agent("branch", "--abandon")
		in(s, "current").Checkpoint()
		testkit.Contains(t, s.Agent("gc", "--abandoned"), "Deleted 1 abandoned branch", "kept: the session stands on it")
		testkit.Equal(t, "its file is left", has(s, blob), false)
		testkit.Equal(t, "the default session", s.Show("@").Session, "current")
		branches := decode[struct{ Branch, Status string }](s, in(s, "default").Agent("branch", "--json"))
		testkit.Equal(t, "branches", fmt.Sprint(branches), "[{attempt-2 abandoned}]")
		sound(t, s)
	})
}

func TestStatusTellsOfTheBudget(t *testing.T) {
	both(t, func(t *testing.T, s *testkit.Sandbox) {
		over := func() bool { return strings.Contains(s.Agent("status"), "Over budget") }
		s.Git("config", "agent.budget", "1500k")
		heavy(s, "one", 1, 2020, "")
		testkit.Equal(t, "over budget with one", over(), false)
		s.Git("gc", "-q") // what git takes over still counts
		heavy(s, "two", 2, 2021, "")
		testkit.Contains(t, s.Agent("status"), "about 2.0 MiB", "git agent gc --max-size 1.1MiB")
		s.Agent("gc", "--max-size", "1.1MiB")
		testkit.Equal(t, "over budget after gc", over(), false)
		testkit.Equal(t, "sessions", sessions(s), "two")
	})
}

func TestOnlyOurRefsArePacked(t *testing.T) {
	both(t, func(t *testing.T, s *testkit.Sandbox) {
		s.Sh(`git branch packed; git pack-refs --all; git branch loose; git tag v1; git notes add -m mine
			git update-ref refs/agents/vscode/checkpoints/1 HEAD`)
		theirs := func() string {
			return s.Sh(`cd .git; stat -c '%n %i %z' refs/heads/loose refs/tags/v1 refs/notes/commits refs/agents/vscode/checkpoints/1
				grep -v '^#\|dev@' packed-refs`)
		}
		before := theirs()
		var events []string
		for i := range 40 {
			events = append(events, fmt.Sprintf(`{"type":"llm_response","session":"s%d"}`, i))
		}
		ids := s.Record(events...)
		testkit.Eventually(t, "our refs are packed", func() bool { return !strings.Contains(s.Try("find", ".git/refs", "-type", "f").Stdout, testkit.User) })
		testkit.Equal(t, "the user's refs", theirs(), before)
		next := in(s, "s7").Checkpoint()
		testkit.Equal(t, "the next step's parent", s.Show(next).Parent, ids[7])

		// A power loss empties the loose ref, behind which is an older value.
		s.Write(".git/refs/agents/"+testkit.User+"/s7/main", "")
		s.Agent("sessions")
		testkit.Equal(t, "the repaired ref", s.Git("rev-parse", "refs/agents/"+testkit.User+"/s7/main"), next)
		sound(t, s)
		testkit.Equal(t, "git gc", s.Try("git", "gc", "-q"), testkit.Result{})
	})
}

func TestPackingBacksOffAndHeals(t *testing.T) {
	t.Parallel()
	s := testkit.New(t, testkit.Variant{})
	steps := func(n int) {
		s.Sh(`for i in $(seq $1); do echo $RANDOM$i >f; git agent checkpoint; done`, fmt.Sprint(n))
	}
	packs := func() []string {
		names, _ := filepath.Glob(s.Path(".git/objects/pack/*.pack"))
		return names
	}
	s.Write("f", "soon damaged\n")
	s.Checkpoint()
	damaged := packs()[0]
	steps(21)
	s.Sh(`chmod u+w $1; sed -i 's/soon damaged/soon DAMAGED/' $1`, damaged)
	s.Git("config", "pack.windowMemory", "nonsense")
	steps(4)
	testkit.Contains(t, s.Agent("status"), "packing failed")
	testkit.Equal(t, "failures", s.Run("head", "-1", ".git/agent/rollup.failed"), "1")

	s.Git("config", "--unset", "pack.windowMemory")
	steps(1)
	testkit.Equal(t, "packs during the pause", len(packs()), 27)
	s.Run("touch", "-d", "1 minute ago", ".git/agent/rollup.failed")
	steps(1)
	testkit.Equal(t, "few packs after it", len(packs()) < 12, true)
	testkit.Equal(t, "status still complains", strings.Contains(s.Agent("status"), "packing failed"), false)
	fails(t, s.TryAgent("fsck"), 1, "damaged: "+testkit.User+"/default")
}
