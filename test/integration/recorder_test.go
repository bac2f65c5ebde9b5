package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"git-agent/test/testkit"
)

func TestRecorderLeavesWhenIdle(t *testing.T) {
	t.Parallel()
	s := testkit.New(t, testkit.Variant{Resident: true})
	s.AllowAnyRecorder()
	s.Git("config", "agent.idleSeconds", "3")
	waitForExit(t, startRecorder(t, s))
	s.Write("f", "meanwhile")
	s.Same("captured", s.Tree(s.Checkpoint()), s.Disk())
}

func TestRecorderLeavesWithItsRepository(t *testing.T) {
	t.Parallel()
	s := testkit.New(t, testkit.Variant{Resident: true})
	s.AllowAnyRecorder()
	pid := startRecorder(t, s)
	s.Remove(".git")
	waitForExit(t, pid)
	if _, err := os.Stat(s.Path(".git")); err == nil {
		t.Error("the recorder made .git again")
	}
}

func TestRecorderGivesWayToANewerBinary(t *testing.T) {
	t.Parallel()
	s := testkit.New(t, testkit.Variant{Resident: true})
	pid := startRecorder(t, s)
	s.In(s.Root).Sh(`cp -L bin/git-agent newer; mv newer bin/git-agent`)
	s.Write("f", "after the upgrade")
	s.Same("captured", s.Tree(s.Checkpoint()), s.Disk())
	waitForExit(t, pid)
	testkit.Eventually(t, "the newer binary's recorder runs", func() bool {
		s.Checkpoint()
		_, running := s.Recorder()
		return running
	})
}

func startRecorder(t *testing.T, s *testkit.Sandbox) (pid int) {
	t.Helper()
	s.Checkpoint()
	recorder, running := s.Recorder()
	if !running {
		t.Fatal("no recorder started")
	}
	return recorder.PID
}

// waitForExit takes a zombie for gone: in a container nobody may reap it.
func waitForExit(t *testing.T, pid int) {
	t.Helper()
	testkit.Eventually(t, "the recorder leaves", func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}
