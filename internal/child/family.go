package child

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The command stays in our process group, so that the terminal and whoever
// supervises us treat it as before. Its descendants are therefore found one by one.

// terminate asks a process and its descendants to end, and kills those that will not.
func terminate(pid int) {
	family := withDescendants([]int{pid})
	signalAll(family, syscall.SIGTERM)
	for deadline := time.Now().Add(grace); len(family) > 0 && time.Now().Before(deadline); family = withDescendants(family) {
		time.Sleep(20 * time.Millisecond)
	}
	signalAll(family, syscall.SIGKILL)
}

func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // it may have ended meanwhile
	}
}

// withDescendants returns those of the processes that still run, and their descendants.
func withDescendants(pids []int) []int {
	parents := runningProcesses()
	family := slices.DeleteFunc(pids, func(pid int) bool { _, runs := parents[pid]; return !runs && len(parents) > 0 })
	for i := 0; i < len(family); i++ {
		for pid, parent := range parents {
			if parent == family[i] && !slices.Contains(family, pid) {
				family = append(family, pid)
			}
		}
	}
	return family
}

// runningProcesses returns the parent of each process.
func runningProcesses() map[int]int {
	var table []string
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		if stat, err := os.ReadFile(path); err == nil {
			table = append(table, filepath.Base(filepath.Dir(path))+string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		}
	}
	if table == nil { // macOS
		out, _ := exec.Command("ps", "-A", "-o", "pid=,state=,ppid=").Output()
		table = strings.Split(string(out), "\n")
	}
	parents := map[int]int{}
	for _, row := range table {
		var pid, parent int
		var state string
		if _, err := fmt.Sscan(row, &pid, &state, &parent); err == nil && state[0] != 'Z' {
			parents[pid] = parent
		}
	}
	return parents
}

// inForeground reports whether our process group is the one that a terminal's keys signal.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}
