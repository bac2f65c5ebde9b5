// Package child runs a user's command as if they had run it themselves, and keeps a copy of its output.
package child

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"git-agent/internal/family"
)

// Outcome is how a command ended.
type Outcome struct {
	// Text is its output and its errors in the order of arrival. Of a long one it is the start and the end.
	Text string `json:"text"`
	// Status is as a shell gives it: 128 and the number for a signal, 127 for a command that was not found.
	Status int `json:"exit_status"`
}

const (
	// grace is how long a command has to end by itself once it is told to.
	grace = 2 * time.Second
	// linger is how long its background processes may go on writing to its output after it has ended.
	linger = time.Second
)

// Run runs a command on this process's input and output, with more variables in
// its environment. It ends the command and its descendants if ctx ends. The error says why the status is not 0.
func Run(ctx context.Context, argv []string, env ...string) (Outcome, error) {
	var kept excerpt
	cmd := exec.Command(argv[0], argv[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) { // the user's own PATH says so
		cmd.Err = nil
	}
	cmd.Env, cmd.WaitDelay = append(os.Environ(), env...), linger
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, io.MultiWriter(&kept, os.Stdout), io.MultiWriter(&kept, os.Stderr)
	if isSameFile(os.Stdout, os.Stderr) {
		cmd.Stderr = cmd.Stdout // one pipe keeps their order
	}
	// We outlive these signals to record the outcome.
	signals := make(chan os.Signal, 4)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return Outcome{Status: 127}, &StartError{err}
	} else if err != nil {
		return Outcome{Status: 126}, &StartError{err}
	}

	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the status says all
		close(ended)
	}()
	var stopped error
	for running := true; running; {
		select {
		case s := <-signals:
			// A terminal's keys reach the command by themselves.
			if isKey := s == syscall.SIGINT || s == syscall.SIGQUIT; s != syscall.SIGPIPE && (!isKey || !inForeground()) {
				_ = cmd.Process.Signal(s)
			}
		case <-ctx.Done():
			// It is in our process group, so that the terminal and whoever supervises us treat it as before.
			family.Terminate(cmd.Process.Pid, grace)
			<-ended
			stopped, running = context.Cause(ctx), false
		case <-ended:
			running = false
		}
	}
	outcome := Outcome{kept.String(), cmd.ProcessState.ExitCode()}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		outcome.Status = 128 + int(status.Signal())
	} else if stopped != nil {
		outcome.Status = cmp.Or(outcome.Status, 128+int(syscall.SIGTERM))
	}
	if stopped == nil && outcome.Status != 0 {
		return outcome, fmt.Errorf("exit status %d", outcome.Status)
	}
	return outcome, stopped
}

// StartError says that a command could not be started.
type StartError struct{ error }

func isSameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
