package refs

import (
	"os/exec"
	"strings"
	"testing"
)

var oddNames = []string{
	"main", "Main", "me@example.org", "a b", "a/b", "..", ".", ".x", "x.", "x.lock", "a..b", "@", "@{1}", "%41", "A", "é", "\x00\n", "-n", "*",
	strings.Repeat("long", 40), strings.Repeat("long", 40) + "er", strings.Repeat("é", 100), strings.Repeat("x", cutName-1) + "." + strings.Repeat("y", 60),
}

func TestEscapedNamesAreDistinctRefs(t *testing.T) {
	seen := map[string]string{}
	for _, name := range oddNames {
		ref := KeyOf(name, name).Branch(Escape(name))
		if err := exec.Command("git", "check-ref-format", ref).Run(); err != nil {
			t.Errorf("git refuses %q, made from %q", ref, name)
		}
		if other, taken := seen[strings.ToLower(ref)]; taken {
			t.Errorf("%q and %q share a ref where case is folded", name, other)
		}
		seen[strings.ToLower(ref)] = name
	}
	if got := Escape("me@example.org"); got != "me@example.org" {
		t.Errorf("a plain name became %q", got)
	}
}

func FuzzEscape(f *testing.F) {
	for _, name := range oddNames {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		element := Escape(name)
		if back, whole := Unescape(element); whole && back != name || !whole && len(name) <= longestName/3 {
			t.Fatalf("%q came back as %q", name, back)
		}
		if name != "" && !KeyOf(name, name).Valid() || len(element) > longestName {
			t.Fatalf("%q became %q", name, element)
		}
	})
}
