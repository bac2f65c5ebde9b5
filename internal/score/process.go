package score

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// markName is the variable by which a command's processes are known, wherever they go. It holds the scratch folder.
const markName = "GIT_AGENT_SCRATCH"

// execute runs a command until it ends or ctx does, and then ends all that it started.
func execute(ctx context.Context, cmd *exec.Cmd, mark string, out io.Writer) (exitCode int, stopped bool, err error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return 0, false, err
	}
	defer reader.Close()
	cmd.Env = append(cmd.Env, markName+"="+mark)
	cmd.Stdout, cmd.Stderr = writer, writer
	// In a session of its own it cannot read the terminal, and one signal reaches its group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	if writer.Close(); err != nil {
		return 0, false, err
	}
	read, exited := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(read)
		_, _ = io.Copy(out, reader)
	}()
	go func() {
		defer close(exited)
		_ = cmd.Wait() // the exit code says it all
	}()
	select {
	case <-exited:
	case <-ctx.Done():
		stopped = true
	}
	endAll(cmd.Process.Pid, mark, reader)
	<-exited
	_ = reader.SetReadDeadline(time.Now().Add(2 * time.Second)) // in case one that we may not signal holds the pipe
	<-read
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), stopped, nil
	}
	return cmd.ProcessState.ExitCode(), stopped, nil
}

// endAll kills a command's process group and, where there is a /proc, the
// processes that left it. They are stopped first, so that none forks or is orphaned meanwhile.
func endAll(leader int, mark string, output *os.File) {
	_ = syscall.Kill(-leader, syscall.SIGSTOP)
	pipe := ""
	if info, err := output.Stat(); err == nil {
		pipe = fmt.Sprintf("pipe:[%d]", info.Sys().(*syscall.Stat_t).Ino)
	}
	ours := map[int]bool{}
	for grown := true; grown; {
		grown = false
		for _, p := range processesSince(os.Getpid()) {
			if !ours[p.id] && (p.session == leader || ours[p.parent] || ours[p.session] || p.carries(mark, pipe)) {
				ours[p.id], grown = true, true
				_ = syscall.Kill(p.id, syscall.SIGSTOP)
			}
		}
	}
	_ = syscall.Kill(-leader, syscall.SIGKILL)
	for id := range ours {
		_ = syscall.Kill(id, syscall.SIGKILL)
	}
	// A process may finish a write after the signal, and its folder is about to be used again.
	for id := range ours {
		for wait := 0; wait < 1000; wait++ {
			if _, alive := readProcess(id); !alive {
				break
			}
			time.Sleep(time.Millisecond)
		}
	}
}

type process struct{ id, parent, session, started int }

func readProcess(id int) (p process, alive bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]) // after the name, which may hold anything
	if len(fields) < 20 || fields[0][0] == 'Z' || fields[0][0] == 'X' {
		return p, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(string(fields[i]))
		return n
	}
	return process{id, number(1), number(3), number(19)}, true
}

// processesSince lists the living processes that are no older than the given one.
func processesSince(oldest int) (processes []process) {
	first, known := readProcess(oldest)
	if !known {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil && id != oldest {
			if p, alive := readProcess(id); alive && p.started >= first.started {
				processes = append(processes, p)
			}
		}
	}
	return processes
}

// carries reports whether the process prints into the command's pipe, or has inherited its mark.
func (p process) carries(mark, pipe string) bool {
	for _, fd := range []int{1, 2} {
		if target, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", p.id, fd)); err == nil && target == pipe {
			return true
		}
	}
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.id))
	return slices.ContainsFunc(bytes.Split(environment, []byte{0}), func(variable []byte) bool { return string(variable) == markName+"="+mark })
}

// UntilSignalled puts off the signals that end this process, and ends the context instead, so that
// a run can clean up. Of several at once, the last to stop lets the signal take its course.
func UntilSignalled(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(parent)
	signals, caught := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		defer close(caught)
		select {
		case s := <-signals:
			caught <- s
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		cancel()
		signal.Stop(signals)
		if s, ok := (<-caught).(syscall.Signal); ok {
			_ = syscall.Kill(os.Getpid(), s)
		}
	}
}
