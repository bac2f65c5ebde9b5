// Package upkeep tests gc, fsck, purge, deletion and packing as a user runs them.
package upkeep

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"git-agent/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const megabyte = 1 << 20

// both runs a test with each git, one of them through the recorder. Upkeep does not depend on how files are captured.
func both(t *testing.T, test func(*testing.T, *testkit.Sandbox), extra ...testkit.Variant) {
	t.Parallel()
	for _, v := range append([]testkit.Variant{{Resident: true}, {CurrentGit: true}}, extra...) {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			s := testkit.New(t, v)
			s.AllowAnyRecorder()
			test(t, s)
		})
	}
}

var reftable = testkit.Variant{CurrentGit: true, Reftable: true}

func in(s *testkit.Sandbox, session string) *testkit.Sandbox {
	return s.Env("GIT_AGENT_SESSION=" + session)
}

// noise returns bytes that do not compress.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // it never fails
	return string(data)
}

// heavy records a session that alone holds a file of a megabyte, and returns that file's blob.
func heavy(s *testkit.Sandbox, session string, seed byte, year int, name string) string {
	s.Write("data", noise(seed, megabyte))
	in(s, session).Record(fmt.Sprintf(`{"type":"checkpoint","time":"%d-01-01T00:00:00Z","name":%q}`, year, name))
	defer s.Remove("data")
	return s.Git("hash-object", "data")
}

func has(s *testkit.Sandbox, object string) bool {
	return s.Try("git", "cat-file", "-e", object).Code == 0
}

// mentions reports whether any object in the repository, or any file of ours, holds the text.
func mentions(s *testkit.Sandbox, text string) bool {
	return strings.Contains(s.Git("cat-file", "--batch-all-objects", "--batch"), text) || s.Try("grep", "-rqF", "-D", "skip", text, ".git/agent").Code == 0
}

func decode[T any](s *testkit.Sandbox, lines string) (items []T) {
	for line := range strings.Lines(lines) {
		var item T
		s.Check(json.Unmarshal([]byte(line), &item))
		items = append(items, item)
	}
	return items
}

func sessions(s *testkit.Sandbox) string {
	var names []string
	for _, session := range decode[struct{ Session string }](s, s.Agent("sessions", "--json")) {
		names = append(names, session.Session)
	}
	return strings.Join(names, " ")
}

func fails(t *testing.T, r testkit.Result, code int, phrases ...string) {
	t.Helper()
	if r.Code != code {
		t.Fatalf("want exit %d, got %s", code, r)
	}
	testkit.Contains(t, r.Stdout+r.Stderr, phrases...)
}

// sound checks that neither git nor git agent finds anything to say.
func sound(t *testing.T, s *testkit.Sandbox) {
	t.Helper()
	s.Fsck()
	testkit.Contains(t, s.Agent("fsck"), ": 0 repaired, 0 damaged")
}
