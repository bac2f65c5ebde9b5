package testkit

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience only turns a hang into a failure. It is no measure of speed.
const patience = time.Minute

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int // -1 if a signal ended it or it could not run
}

func (r Result) String() string {
	return fmt.Sprintf("exit %d\nstdout: %.2000s\nstderr: %.2000s", r.Code, r.Stdout, r.Stderr)
}

// Command prepares a program to run in the sandbox.
func (s *Sandbox) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	if name == "git" {
		name = s.Root + "/bin/git" // os/exec would search our PATH, not the sandbox's
	}
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = s.Dir, s.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.state.user}
	return cmd
}

// Try runs a program that may fail. Any goroutine may call it.
func (s *Sandbox) Try(name string, args ...string) Result {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := s.Command(ctx, name, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(s.stdin), &stdout, &stderr
	cmd.WaitDelay = patience // a recorder that keeps its starter's pipes fails here
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || ctx.Err() != nil {
		s.t.Errorf("%s: %v", cmd, errors.Join(err, ctx.Err()))
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run runs a program that must succeed, and returns its output without the last newline.
func (s *Sandbox) Run(name string, args ...string) string {
	s.t.Helper()
	r := s.Try(name, args...)
	if r.Code != 0 {
		s.t.Fatalf("%s %q: %s", name, args, r)
	}
	return strings.TrimSuffix(r.Stdout, "\n")
}

// Git runs git, as Run does.
func (s *Sandbox) Git(args ...string) string {
	s.t.Helper()
	return s.Run("git", args...)
}

// Sh runs a bash script that stops at the first failure, as Run does.
func (s *Sandbox) Sh(script string, args ...string) string {
	s.t.Helper()
	return s.Run("bash", bashArgs(script, args)...)
}

func bashArgs(script string, args []string) []string {
	return append([]string{"-euo", "pipefail", "-c", script, "bash"}, args...)
}

// Trace runs a bash script under strace and returns a line for each of the
// chosen system calls. A recorder starts anew for it, so its calls are there too.
func (s *Sandbox) Trace(calls, script string) string {
	s.t.Helper()
	s.StopRecorder()
	s.AllowAnyRecorder()
	if s.Resident {
		script += "; git agent daemon status; git agent daemon stop"
	}
	log := s.Root + "/trace"
	s.Run("strace", append([]string{"-fqy", "--seccomp-bpf", "-e", "signal=none", "-e", "trace=" + calls, "-o", log, "bash"}, bashArgs(script, nil)...)...)
	return s.Read(log)
}

// Eventually waits for work that goes on after a command has returned.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience / 3); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
