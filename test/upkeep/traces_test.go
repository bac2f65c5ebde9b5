package upkeep

import (
	"fmt"
	"testing"

	"git-agent/test/testkit"
)

const newLibrary = `git init -q lib; echo l > lib/l; git -C lib add l; git -C lib commit -qm l`

// prompt has Claude Code's hook report a prompt of session s1, whose transcript lies beside the repository.
func prompt(s *testkit.Sandbox, text string) {
	s.Stdin(fmt.Sprintf(`{"session_id": "s1", "transcript_path": %q, "cwd": %q, "hook_event_name": "UserPromptSubmit", "prompt": %q}`,
		s.Root+"/t.jsonl", s.Dir, text)).Agent("hook", "claude-code")
}

func TestDeletingTakesScoresAlong(t *testing.T) {
	both(t, func(t *testing.T, s *testkit.Sandbox) {
		s.Sh(newLibrary)
		for _, session := range []string{"stays", "goes"} {
			s.Write("lib/out", "printed by "+session)
			in(s, session).Checkpoint()
			in(s, session).Agent("score", "--", "cat", "lib/out")
		}
		testkit.Equal(t, "the output is kept at first", mentions(s, "printed by goes"), true)
		s.Agent("sessions", "--delete", "goes")
		testkit.Equal(t, "the deleted session's output is left", mentions(s, "printed by goes"), false)
		testkit.Equal(t, "the other's output is left", mentions(s, "printed by stays"), true)
	})
}

func TestDeletingTakesHookStateAlong(t *testing.T) {
	both(t, func(t *testing.T, s *testkit.Sandbox) {
		prompt(s, "first")
		s.Write("../t.jsonl", `{"type":"assistant","uuid":"u1","sessionId":"s1","timestamp":"2026-01-01T00:00:00Z",`+
			`"message":{"id":"m1","role":"assistant","stop_reason":"end_turn","content":[{"type":"text","text":"the zebra"}]}}`+"\n")
		prompt(s, "second")
		testkit.Equal(t, "the reply is recorded", mentions(s, "the zebra"), true)
		s.Agent("sessions", "--delete", "s1")
		prompt(s, "third")
		testkit.Equal(t, "the deleted reply is back", mentions(s, "the zebra"), false)

		s.Remove("../t.jsonl")
		s.Agent("gc", "--max-size", "0", "--force")
		testkit.Equal(t, "the hooks' files", s.Sh("ls .git/agent/hooks"), "claude-code")
	})
}

func TestNestedRepositoriesOfOtherWorktrees(t *testing.T) {
	both(t, func(t *testing.T, s *testkit.Sandbox) {
		s.Git("worktree", "add", "-q", "--detach", "../linked")
		linked := s.In("../linked")
		linked.Sh(newLibrary)
		lib := linked.In("lib")
		linked.Write("lib/work", "the zebra")
		in(linked, "goes").Checkpoint()
		linked.Remove("lib/work")
		in(linked, "stays").Checkpoint()
		s.Agent("sessions", "--delete", "goes")
		testkit.Equal(t, "the file is left", mentions(lib, "the zebra"), false)
		sound(t, linked)

		s.Sh(`git config extensions.worktreeConfig true; git config core.hooksPath .hooks; git -C ../linked config --worktree agent.budget 1g`)
		linked.Agent("install", "git")
		lib.Agent("install", "claude-code", "git")
		fails(t, s.TryAgent("purge", "--force"), 0, "1 in ../linked/lib")
		testkit.Equal(t, "what is left", s.Sh(`find .git ../linked ~ -name '*agent*' -type f -o -name agent
			grep -rlE 'git-agent|\[agent' .git ../linked ~ || true`), "")
	})
}

func TestPurgeNamesHooksThatStay(t *testing.T) {
	t.Parallel()
	s := testkit.New(t, testkit.Variant{})
	s.Agent("install", "--global", "claude-code")
	fails(t, s.TryAgent("purge", "--force"), 0, "git agent uninstall --global claude-code")
}

func TestFlagsThatDoNotNarrowAreRefused(t *testing.T) {
	t.Parallel()
	s := testkit.New(t, testkit.Variant{})
	in(s, "one").Checkpoint()
	for _, args := range [][]string{{"gc", "--session", "two", "--max-size", "0"}, {"purge", "--session=two"}, {"purge", "--user", "other"}} {
		fails(t, s.TryAgent(append(args, "--force")...), 129, "nothing was deleted")
	}
	testkit.Contains(t, in(s, "two").Agent("gc"), "one")
}

func TestPurgeWithABrokenWorktree(t *testing.T) {
	t.Parallel()
	s := testkit.New(t, testkit.Variant{})
	s.Git("worktree", "add", "-q", "--detach", "../linked")
	s.In("../linked").Checkpoint()
	s.Write("../linked/.git", "gitdir: "+s.Root+"/moved/.git/worktrees/linked\n")
	testkit.Contains(t, s.Agent("purge", "--force"), "Deleted 1 session")
	testkit.Equal(t, "what is left", s.Sh(`find .git -name '*agent*'`), "")
}
