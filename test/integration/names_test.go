package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"git-agent/test/testkit"
)

var oddNames = []string{
	"é.txt", "e\u0301.txt", "[id].ts", "-n", ":x", "new\nline", "not\xff\xfeutf8", "*", " space ", `back\slash`, `"quoted"`,
	"tab\t", "#hash", "!bang", strings.Repeat("n", 255),
}

func TestOddFileNames(t *testing.T) {
	testkit.Each(t, func(_ *testing.T, s *testkit.Sandbox) {
		empty, before := s.Checkpoint(), s.Disk()
		for _, name := range oddNames {
			s.Write(name, name)
			s.Write("dir/"+name+"/"+name, name)
		}
		full, after := s.Checkpoint(), s.Disk()
		s.Same("captured", s.Tree(full), after)

		s.Agent("checkout", empty)
		s.Same("rewound", s.Disk(), before)
		s.Agent("undo")
		s.Same("undone", s.Disk(), after)

		s.Agent("checkout", empty, "--", "-n", ":(literal)[id].ts", "not\xff\xfeutf8")
		for _, name := range []string{"-n", "[id].ts", "not\xff\xfeutf8"} {
			delete(after, name)
		}
		s.Same("chosen paths", s.Disk(), after)
		s.Fsck()
	})
}

func TestOddSessionNames(t *testing.T) {
	long := strings.Repeat("long", 100)
	names := []string{"a b", "a/b", "a%2Fb", "a", "A", "..", "x.lock", "@{", "日本語", "-n", long + "1", long + "2"}
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		for _, name := range names {
			n := s.Show(s.Checkpoint("--user="+name, "--session="+name))
			if n.User != name || n.Session != name || n.Parent != "" {
				t.Errorf("recorded as %q, read as %+v", name, n)
			}
		}
		// The refs must differ on file systems that fold case too.
		refs := strings.Fields(strings.ToLower(s.Git("for-each-ref", "--format=%(refname)", "refs/agents")))
		slices.Sort(refs)
		if refs = slices.Compact(refs); len(refs) != len(names) {
			t.Errorf("%d names have the refs %q", len(names), refs)
		}
		s.Fsck()
	})
}

func TestAmbiguousPrefix(t *testing.T) {
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		s.Checkpoint()
		seen := map[string]string{}
		for {
			for _, id := range s.Record(notes("", 200)...) {
				prefix := id[:4]
				if seen[prefix] == "" {
					seen[prefix] = id
					continue
				}
				r := s.TryAgent("show", prefix)
				for _, want := range []string{"ambiguous", "hint: ", id[:7], seen[prefix][:7]} {
					if r.Code != 128 || !strings.Contains(r.Stderr, want) {
						t.Fatalf("want exit 128 and %q: %s", want, r)
					}
				}
				return
			}
		}
	})
}

// notes returns n distinct events that capture nothing. An empty session is the default one.
func notes(session string, n int) (events []string) {
	for i := range n {
		events = append(events, fmt.Sprintf(`{"type":"note","session":%q,"content":%d}`, session, i))
	}
	return events
}
