// Package hooks tests the adapters through the command line, on payloads and transcripts cut down from real runs.
package hooks

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"git-agent/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// sandbox is for tests in which the capture path plays no part.
func sandbox(t *testing.T) *testkit.Sandbox {
	t.Parallel()
	return testkit.New(t, testkit.Variant{})
}

// bothPaths runs a test with and without the recorder.
func bothPaths(t *testing.T, test func(*testing.T, *testkit.Sandbox)) {
	t.Parallel()
	for _, v := range []testkit.Variant{{}, {Resident: true, CurrentGit: true}} {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			test(t, testkit.New(t, v))
		})
	}
}

func samplePath(pattern string) string {
	matches, _ := filepath.Glob("testdata/" + pattern)
	path, _ := filepath.Abs(matches[0])
	return path
}

func sample(pattern string) string {
	data, _ := os.ReadFile(samplePath(pattern))
	return string(data)
}

// history is nodes, oldest first.
type history []gjson.Result

func logOf(s *testkit.Sandbox, args ...string) (h history) {
	for line := range strings.Lines(s.Agent(append([]string{"log", "--json"}, args...)...)) {
		h = append(h, gjson.Parse(line))
	}
	slices.Reverse(h)
	return h
}

func (h history) of(kind string) history {
	return slices.DeleteFunc(slices.Clone(h), func(n gjson.Result) bool { return n.Get("type").Str != kind })
}

// all joins a field of the nodes that have it.
func (h history) all(path string) string {
	var values []string
	for _, n := range h {
		if value := n.Get(path).String(); value != "" && value != "[]" {
			values = append(values, value)
		}
	}
	return strings.Join(values, " ")
}

func (h history) tokens() (total [2]int64) {
	for _, n := range h {
		total[0] += n.Get("usage.input_tokens").Int()
		total[1] += n.Get("usage.output_tokens").Int()
	}
	return total
}

func lacks(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("%q is in:\n%.3000s", part, text)
	}
}
