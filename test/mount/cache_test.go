package mount

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"git-agent/test/testkit"
)

// The kernel keeps the names and the content of files. It asks again only for the attributes of folders.
func TestSecondReadNeedsNoServer(t *testing.T) {
	s := sandbox(t)
	fill(s)
	m := mount(t, s)
	// The kernel may drop pages at any time, hence the tries. A shell that stood in the mount would ask about its folder.
	s.Sh(`exec 3<"$2"; find "$2" -type f -printf '/dev/fd/3/%P\0' >../files
		read_all() { timeout -s KILL 10 xargs -0 cat <../files | cksum; }
		for try in 1 2 3; do
			first=$(read_all)
			kill -STOP $1; second=$(read_all) || true; kill -CONT $1
			if test "$first" = "$second" -a "${first#* }" -gt 0; then exit 0; fi
		done; exit 1`, fmt.Sprint(m.pid), m.tree(s.Checkpoint()).Dir)
}

func TestUnmountStuckServer(t *testing.T) {
	s := sandbox(t)
	m := mount(t, s)
	s.Sh(`kill -STOP $1; trap "kill -CONT $1" EXIT; sleep 0.3; timeout -s KILL 20 git-agent mount -u "$2"`, fmt.Sprint(m.pid), m.Dir)
	testkit.Equal(t, "mounted", isMounted(s, m.Dir), false)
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
