// Package mount tests agentfs on real mounts, with the tools that people use on them.
package mount

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"git-agent/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const session = "sessions/" + testkit.User + "/default"

// sandbox is for what depends on neither the version of git nor the way of capturing.
func sandbox(t *testing.T) *testkit.Sandbox {
	t.Parallel()
	return testkit.New(t, testkit.Variant{})
}

// mounted is a live mount. Its commands run in it.
type mounted struct {
	*testkit.Sandbox
	pid int
}

func mount(t *testing.T, s *testkit.Sandbox) mounted { return mountAt(t, s, s.Root+"/mnt") }

func mountAt(t *testing.T, s *testkit.Sandbox, point string) mounted {
	t.Helper()
	t.Cleanup(func() { s.TryAgent("mount", "-u", point) }) // the test may have done so
	var result struct{ PID int }
	s.Check(json.Unmarshal([]byte(s.Agent("mount", "--json", point)), &result))
	return mounted{s.In(point), result.PID}
}

func (m mounted) tree(node string) *testkit.Sandbox { return m.In("nodes/" + node + "/tree") }

// names lists a folder, sorted by bytes.
func (m mounted) names(dir string) (names []string) {
	entries, err := os.ReadDir(m.Path(dir))
	m.Check(err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// link returns the target of a symlink, or "".
func (m mounted) link(name string) string {
	target, _ := os.Readlink(m.Path(name))
	return target
}

func (m mounted) has(name string) bool {
	_, err := os.Stat(m.Path(name))
	return err == nil
}

// hasEnded counts a process that nobody has reaped as ended.
func hasEnded(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || strings.Contains(string(stat), ") Z ")
}

func isMounted(s *testkit.Sandbox, point string) bool {
	return strings.Contains(s.Read("/proc/self/mounts"), "agentfs "+point+" fuse.agentfs ro,")
}

// event writes a line for record from a type and pairs of keys and values.
func event(kind string, pairs ...any) string {
	fields := object{"type": kind}
	for pair := range slices.Chunk(pairs, 2) {
		fields[pair[0].(string)] = pair[1]
	}
	line, _ := json.Marshal(fields)
	return string(line)
}

type object = map[string]any

func prompt(text string) string { return event("user_input", "content", object{"text": text}) }

func equalNames(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("listed %q, want %q", got, want)
	}
}

// fails checks that a command failed with an exit code, and said each of the phrases.
func fails(t *testing.T, r testkit.Result, code int, phrases ...string) {
	t.Helper()
	if r.Code != code || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(r.Stderr, phrase) }) {
		t.Fatalf("want exit %d and %q, got %s", code, phrases, r)
	}
}
