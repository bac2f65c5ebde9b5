package integration

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"git-agent/test/testkit"
)

const makeRepositories = `for r; do git init -q "$r"; echo 1 >"$r/x"; git -C "$r" add x; git -C "$r" commit -qm x; done`

// Random edits, commits and rewinds across repositories, checked against the disk.
func TestWorkspaceModel(t *testing.T) {
	testkit.Each(t, func(_ *testing.T, s *testkit.Sandbox) {
		repos := []string{".", "a", "a/deep", "libs/b"}
		s.Sh(makeRepositories, repos[1:]...)
		random := rand.New(rand.NewPCG(1, 2))
		nodes, states := []string{s.Checkpoint()}, []testkit.Files{s.Disk()}
		for step := range 40 {
			repo := repos[random.IntN(len(repos))]
			file := fmt.Sprintf("%s/d%d/f%d", repo, random.IntN(2), random.IntN(2))
			switch random.IntN(8) {
			case 0:
				s.Remove(file)
			case 1:
				s.In(repo).Git("commit", "-qam", "step", "--allow-empty")
			case 2, 3:
				nodes, states = append(nodes, s.Checkpoint()), append(states, s.Disk())
			case 4:
				i, before := random.IntN(len(nodes)), s.Disk()
				s.Agent("checkout", nodes[i])
				s.Same("after a rewind", s.Disk(), states[i])
				s.Agent("undo")
				s.Same("after undo", s.Disk(), before)
			default:
				s.Write(file, fmt.Sprint(step))
			}
		}
		for _, i := range random.Perm(len(nodes)) {
			s.Agent("checkout", nodes[i])
			s.Same("in the end", s.Disk(), states[i])
		}
	})
}

func TestUnchangedRepositoryIsNotWritten(t *testing.T) {
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		s.Sh(makeRepositories, "busy", "idle")
		s.Checkpoint()
		refs := func(repo string) string { return s.In(repo).Git("for-each-ref") }
		idle := refs("idle")
		for i := range 3 {
			busy := refs("busy")
			s.Write("busy/x", fmt.Sprint("edit ", i))
			if s.Checkpoint(); refs("busy") == busy || refs("idle") != idle {
				t.Fatalf("step %d: the wrong repository got a snapshot", i)
			}
		}
	})
}

func TestCrashInWorkspaceRewind(t *testing.T) {
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		s.UseCrashBuild()
		s.Sh(makeRepositories, "a")
		target, old := s.Checkpoint(), s.Disk()
		s.Checkpoint()
		s.Sh("echo never saved | tee f a/x")
		present := s.Disk()
		crashAtEachStep(t, s, "file written", func(doomed *testkit.Sandbox, _ func() bool) testkit.Result {
			return doomed.TryAgent("checkout", target)
		}, func(testkit.Result) {
			if s.Show("@").ID == target {
				s.Same("at the target", s.Disk(), old)
				s.Agent("undo")
			}
			s.Same("back at the present", s.Disk(), present)
			s.Sh("echo more | tee f a/x")
			s.Checkpoint() // the next write in each repository clears up
		})
	})
}

// Repositories are deleted right after a step, when packs may be merging, and others are made in their place.
func TestDeletedRepositoriesModel(t *testing.T) {
	testkit.Each(t, func(_ *testing.T, s *testkit.Sandbox) {
		random := rand.New(rand.NewPCG(3, 4))
		var nodes []string
		var states []testkit.Files
		for _, steps := range []int{24, 3} {
			s.Sh(makeRepositories, "a", "a/deep")
			for step := range steps {
				switch repo := []string{"a", "a/deep"}[random.IntN(2)]; random.IntN(8) {
				case 0:
					s.In(repo).Git("commit", "-qam", "step", "--allow-empty")
				case 1:
					s.In("a/deep").Git("gc", "-q", "--prune=now")
				default:
					s.Write(repo+"/x", fmt.Sprint(steps, step))
				}
				s.Write("a/count", fmt.Sprint(steps, step))
				states, nodes = append(states, s.Disk()), append(nodes, s.Checkpoint())
			}
			s.Sh("until rm -rf a; do :; done")
		}
		for _, i := range random.Perm(len(nodes))[:10] {
			s.Agent("checkout", nodes[i])
			s.Same("after a rewind", s.Disk(), states[i])
		}
	})
}

// A copy holds the snapshots of its original, and must not be taken for it.
func TestCopiedRepository(t *testing.T) {
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		s.Sh(makeRepositories, "lib")
		s.Write("lib/x", "first")
		first := s.Checkpoint()
		s.Sh("cp -a lib backup; echo second >backup/x")
		both, disk := s.Checkpoint(), s.Disk()

		s.Sh("mv lib moved; echo third >moved/x")
		s.Agent("checkout", first)
		testkit.Equal(t, "the moved one and the copy", s.Sh("cat moved/x backup/x"), "firstsecond")

		s.Sh("until rm -rf moved; do :; done")
		s.Agent("checkout", first)
		testkit.Equal(t, "the deleted one and the copy", s.Sh("cat lib/x backup/x"), "firstsecond")
		s.Sh("rm -r lib; echo fourth >backup/x")
		s.Agent("checkout", both)
		s.Same("at the node with both", s.Disk(), disk)
	})
}

func TestRepositoryMovedOntoAnother(t *testing.T) {
	testkit.Each(t, func(_ *testing.T, s *testkit.Sandbox) {
		s.Sh(makeRepositories, "a", "b")
		s.Sh("echo a >a/x; echo b >b/x")
		node, disk := s.Checkpoint(), s.Disk()
		s.Sh("until rm -rf b; do :; done; mv a b")
		s.Agent("checkout", node)
		s.Same("after a rewind", s.Disk(), disk)
	})
}
