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
	asRoot := *s
	asRoot.state = &state{}
	s.state.user = &syscall.Credential{Uid: nobody, Gid: nobody}

	// The checkout may lie in root's home, where that user cannot reach our git.
	if s.Try("test", "-x", s.git()).Code != 0 {
		prefix := filepath.Dir(filepath.Dir(s.git()))
		asRoot.In(s.Root).Sh(`rm bin/git; cp "$1/bin/git" bin/; mkdir lib; cp -a "$1"/lib/*.so* lib/`, prefix)
	}
}
