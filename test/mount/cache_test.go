package mount

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"git-agent/test/testkit"
)

func TestSecondReadNeedsNoServer(t *testing.T) {
	s := sandbox(t)
	fill(s)
	m := mount(t, s)
	// The kernel may drop pages at any time, hence the tries.
	m.tree(s.Checkpoint()).Sh(`for try in 1 2 3; do
			first=$(tar -cf - . | cksum)
			kill -STOP $1; second=$(timeout -s KILL 10 tar -cf - . | cksum) || true; kill -CONT $1
			if test "$first" = "$second"; then exit 0; fi
		done; exit 1`, fmt.Sprint(m.pid))
}

func TestListingsOfGrowingFolder(t *testing.T) {
	s := sandbox(t)
	s.Record(slices.Repeat([]string{prompt("more")}, 700)...)
	m := mount(t, s)
	for count := 700; count < 704; count++ {
		before := m.names("nodes")
		testkit.Equal(t, "nodes listed", len(before), count)

		// One reader is under way while the folder grows, and in every other round leaves early.
		dir, err := os.Open(m.Path("nodes"))
		s.Check(err)
		begun, err := dir.Readdirnames(1)
		s.Check(err)
		s.Checkpoint()
		testkit.Equal(t, "nodes listed at once", len(m.names("nodes")), count+1)
		if count%2 == 0 {
			rest, err := dir.Readdirnames(-1)
			s.Check(err)
			equalNames(t, slices.Sorted(slices.Values(append(begun, rest...))), before...)
		}
		dir.Close()
	}
}
