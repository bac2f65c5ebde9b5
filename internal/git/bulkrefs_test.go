package git

import (
	"strings"
	"testing"
)

func FuzzAddPacked(f *testing.F) {
	id := strings.Repeat("1", 40)
	f.Add("# pack-refs with: peeled fully-peeled sorted \n" + id + " refs/heads/main\n" + id + " refs/tags/v1\n^" + id + "\n")
	f.Fuzz(func(t *testing.T, old string) {
		added := RefUpdate{Name: "refs/notes/x", New: ID(strings.Repeat("\x22", 20))}
		content, ok := addPacked(old, []RefUpdate{added})
		for line := range strings.Lines(old + added.New.String() + " refs/notes/x\n") {
			if ok && !strings.Contains(content, line) {
				t.Fatalf("%q was lost", line)
			}
		}
	})
}
