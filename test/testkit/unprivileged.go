package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const nobody = 65534

// DropPrivileges makes permission bits count. If the tests run as root, the
// sandbox and every later command pass to another user; change files with Sh from then on.
func (s *Sandbox) DropPrivileges() {
	s.t.Helper()
	if os.Geteuid() != 0 {
		return
	}
	s.Run("chown", "-hR", fmt.Sprintf("%d:%[1]d", nobody), s.Root)
	s.state.user = &syscall.Credential{Uid: nobody, Gid: nobody}

	// The checkout may lie in root's home, where that user cannot reach our git.
	if s.Try("test", "-x", s.git()).Code != 0 {
		prefix := filepath.Dir(filepath.Dir(s.git()))
		s.asRoot().In(s.Root).Sh(`rm bin/git; cp "$1/bin/git" bin/; mkdir lib; cp -a "$1"/lib/*.so* lib/`, prefix)
	}
}

// OpenFUSE is a line of bash for root in a mount namespace of its own. A container's
// /dev/fuse is often root's alone, so this covers it with a node like a desktop's.
const OpenFUSE = `mkdir -p "$ROOT/dev"; mount -t tmpfs tmpfs "$ROOT/dev"; mknod -m 666 "$ROOT/dev/fuse" c 10 229; mount --bind "$ROOT/dev/fuse" /dev/fuse`

// TryWithFUSE runs a bash script that stops at the first failure, as Try does.
// It may mount even after DropPrivileges, and must unmount before it ends.
func (s *Sandbox) TryWithFUSE(script string) Result {
	s.t.Helper()
	if s.state.user == nil {
		return s.Try("bash", "-ec", script)
	}
	asUser := fmt.Sprintf(`; exec setpriv --reuid=%d --regid=%[1]d --clear-groups bash -ec "$1"`, nobody)
	return s.asRoot().Try("unshare", "--mount", "bash", "-ec", OpenFUSE+asUser, "bash", script)
}

// asRoot returns the sandbox as it was before DropPrivileges.
func (s Sandbox) asRoot() *Sandbox { s.state = &state{}; return &s }
