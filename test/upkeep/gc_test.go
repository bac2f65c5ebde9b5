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
		equal(t, "lines", len(lines), 5)
		for _, u := range lines[:4] {
			equal(t, u.Session+" holds a megabyte", u.Bytes >= megabyte, u.Session == "alone")
			equal(t, u.Session+" holds little else", u.Bytes%megabyte > 0 && u.Bytes%megabyte < 4096, true)
		}
		says(t, s.Agent("gc"), "The store holds 2.0 MiB", "No session was deleted")
		equal(t, "sessions", sessions(s), "twin-2 committed twin-1 alone")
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
		objects := s.Run("ls", ".git/objects/pack")
		equal(t, "by age", chosen("--older-than=30d"), "old newer")
		equal(t, "by age, forced", chosen("--older-than=30d", "--force"), "old newer named linked")
		equal(t, "by a great age", chosen("--older-than=100y"), "")
		equal(t, "to 3.5 MiB", chosen("--max-size=3.5m"), "old")
		equal(t, "to 1.5 MiB", chosen("--max-size=1.5m"), "old newer named")
		equal(t, "to nothing", chosen("--max-size=0"), "old newer named linked")
		equal(t, "of another user", chosen("--max-size=0", "--user=other"), "")
		equal(t, "packs after dry runs", s.Run("ls", ".git/objects/pack"), objects)
		fails(t, s.TryAgent("gc", "--older-than=3m"), 129, "not an age")
		fails(t, s.TryAgent("gc", "--max-size=lots"), 129, "not a size")

		says(t, s.Agent("gc", "--max-size=1.5m"), "Deleted 3 sessions", "Freed 3.0 MiB")
		equal(t, "sessions", sessions(s), "live linked")
		equal(t, "within the size", s.DiskUsage(".git/objects") < megabyte*3/2, true)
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
		says(t, s.Agent("gc", "--abandoned"), "Deleted 1 abandoned branch", "kept: the session stands on it")
		equal(t, "its file is left", has(s, blob), false)
		equal(t, "the default session", s.Show("@").Session, "current")
		branches := decode[struct{ Branch, Status string }](s, in(s, "default").Agent("branch", "--json"))
		equal(t, "branches", fmt.Sprint(branches), "[{attempt-2 abandoned}]")
		sound(t, s)
	})
}

func TestStatusTellsOfTheBudget(t *testing.T) {
	both(t, func(t *testing.T, s *testkit.Sandbox) {
		over := func() bool { return strings.Contains(s.Agent("status"), "Over budget") }
		s.Git("config", "agent.budget", "1500k")
		heavy(s, "one", 1, 2020, "")
		equal(t, "over budget with one", over(), false)
		s.Git("gc", "-q") // what git takes over still counts
		heavy(s, "two", 2, 2021, "")
		says(t, s.Agent("status"), "about 2.0 MiB", "git agent gc --max-size 1.1MiB")
		s.Agent("gc", "--max-size", "1.1MiB")
		equal(t, "over budget after gc", over(), false)
		equal(t, "sessions", sessions(s), "two")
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
		equal(t, "the user's refs", theirs(), before)
		next := in(s, "s7").Checkpoint()
		equal(t, "the next step's parent", s.Show(next).Parent, ids[7])

		// A power loss empties the loose ref, behind which is an older value.
		s.Write(".git/refs/agents/"+testkit.User+"/s7/main", "")
		s.Agent("sessions")
		equal(t, "the repaired ref", s.Git("rev-parse", "refs/agents/"+testkit.User+"/s7/main"), next)
		sound(t, s)
		equal(t, "git gc", s.Try("git", "gc", "-q"), testkit.Result{})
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
	says(t, s.Agent("status"), "packing failed")
	equal(t, "failures", s.Run("head", "-1", ".git/agent/rollup.failed"), "1")

	s.Git("config", "--unset", "pack.windowMemory")
	steps(1)
	equal(t, "packs during the pause", len(packs()), 27)
	s.Run("touch", "-d", "1 minute ago", ".git/agent/rollup.failed")
	steps(1)
	equal(t, "few packs after it", len(packs()) < 12, true)
	equal(t, "status still complains", strings.Contains(s.Agent("status"), "packing failed"), false)
	fails(t, s.TryAgent("fsck"), 1, "damaged: "+testkit.User+"/default")
}
