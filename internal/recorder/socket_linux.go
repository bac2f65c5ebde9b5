package recorder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// withAddress calls use with a socket and an address for path, however long that is.
func withAddress(path string, use func(fd int, address *unix.SockaddrUnix) error) (*os.File, error) {
	address := &unix.SockaddrUnix{Name: path}
	if len(path) >= len(unix.RawSockaddrUnix{}.Path) {
		dir, err := unix.Open(filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		defer unix.Close(dir)
		address.Name = fmt.Sprintf("/proc/self/fd/%d/%s", dir, filepath.Base(path))
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := use(fd, address); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// listen makes a socket at path that only this user can reach.
func listen(path string) (*os.File, error) {
	_ = os.Remove(path)
	return withAddress(path, func(fd int, address *unix.SockaddrUnix) error {
		if err := errors.Join(unix.Fchmod(fd, 0o600), unix.Bind(fd, address)); err != nil {
			return err
		}
		return unix.Listen(fd, unix.SOMAXCONN)
	})
}

func accept(listener int) (*os.File, error) {
	fd, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
	if err != nil {
		return nil, err
	}
	if err := checkPeer(fd); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "client"), nil
}

func dial(path string) (*os.File, error) {
	return withAddress(path, func(fd int, address *unix.SockaddrUnix) error {
		if err := unix.Connect(fd, address); err != nil {
			return err
		}
		return checkPeer(fd)
	})
}

func checkPeer(fd int) error {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err == nil && int(peer.Uid) != os.Geteuid() {
		return unix.EPERM
	}
	return err
}

// readable waits until there is something to read from conn, and reports whether that came in time.
func readable(conn *os.File, wait time.Duration) bool {
	for deadline := time.Now().Add(wait); ; {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(conn.Fd()), Events: unix.POLLIN}}, int(max(0, time.Until(deadline).Milliseconds())))
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}
