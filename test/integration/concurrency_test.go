package integration

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	_ "github.com/mattn/go-sqlite3" // to hold a lock on the index

	"git-agent/test/testkit"
)

func TestSixteenWriters(t *testing.T) {
	t.Parallel()
	for _, sessions := range []int{1, 16} {
		t.Run(fmt.Sprint(sessions, " sessions"), func(t *testing.T) {
			testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
				results := make([]testkit.Result, 16)
				var writers sync.WaitGroup
				for i := range results {
					s.Write(fmt.Sprint("file", i), fmt.Sprint(i))
					events := fmt.Sprintf(`{"type":"tool_result","content":%d}`+"\n"+`{"type":"note","content":%[1]d}`, i)
					writers.Go(func() { results[i] = s.Stdin(events).TryAgent("record", fmt.Sprint("--session=s", i%sessions)) })
				}
				writers.Wait()

				kept := map[string]string{}
				for i := range sessions {
					for _, n := range s.Log(fmt.Sprint("--session=s", i)) {
						kept[n.ID] = string(n.Content)
					}
				}
				if len(kept) != 2*len(results) {
					t.Errorf("%d nodes were kept", len(kept))
				}
				for i, r := range results {
					ids := strings.Fields(r.Stdout)
					if want := fmt.Sprint(i); r.Code != 0 || len(ids) != 2 || kept[ids[0]] != want || kept[ids[1]] != want {
						t.Fatalf("writer %d lost a record: %s", i, r)
					}
					s.Git("cat-file", "-e", fmt.Sprint(ids[0], ":file", i))
				}
				s.Fsck()
			}, testkit.Reftable...)
		})
	}
}

func TestRecordingBesideGC(t *testing.T) {
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		ctx, stop := context.WithCancel(t.Context())
		var gc sync.WaitGroup
		defer gc.Wait()
		defer stop()
		gc.Go(func() {
			for ctx.Err() == nil {
				s.Try("git", "gc", "-q") // it may lose a race for a ref's lock; we must not
			}
		})
		want := map[string]testkit.Files{}
		for i := range 12 {
			s.Write("dir/x", fmt.Sprint(i))
			want[s.Checkpoint()] = s.Disk()
		}
		stop()
		gc.Wait()

		s.Git("gc", "-q", "--prune=now")
		nodes := s.Log()
		if len(nodes) != len(want) {
			t.Errorf("%d of %d nodes are left", len(nodes), len(want))
		}
		for _, n := range nodes {
			s.Same(n.ID, s.Tree(n.ID), want[n.ID])
		}
		s.Fsck()
	}, testkit.Reftable...)
}

func TestLockedIndex(t *testing.T) {
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		s.Checkpoint("-m", "first")
		s.Agent("sessions")
		db, err := sql.Open("sqlite3", "file:"+s.Path(".git/agent/index.db")+"?mode=rw&_locking_mode=EXCLUSIVE&_txlock=exclusive")
		s.Check(err)
		defer db.Close()
		s.StopRecorder()
		lock, err := db.Begin()
		s.Check(err)

		id := s.Checkpoint("-m", "second")
		log, sessions := s.Agent("log", "--json"), s.Agent("sessions", "--json")
		if got := s.Show("second").ID; got != id {
			t.Errorf("the checkpoint's name leads to %s, not to %s", got, id)
		}
		s.Check(lock.Rollback())
		s.Check(db.Close())
		if !strings.Contains(log, id) || log != s.Agent("log", "--json") || sessions != s.Agent("sessions", "--json") {
			t.Errorf("the answers differed under the lock:\n%s\n%s", log, sessions)
		}
	})
}

func TestRecorderKilledBetweenEvents(t *testing.T) {
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		record := startRecord(t, s)
		first := record(`{"type":"tool_call"}`)
		if recorder, running := s.Recorder(); running {
			s.Check(syscall.Kill(recorder.PID, syscall.SIGKILL))
		}
		s.Write("f", "meanwhile")
		second := s.Show(record(`{"type":"tool_result"}`))
		if second.Parent != first {
			t.Errorf("the parent is %s, not %s", second.Parent, first)
		}
		s.Same("after the kill", s.Tree(second.ID), s.Disk())
		s.Checkpoint() // a new recorder takes over the dead one's socket
	})
}

// startRecord keeps one record command open, as an adapter does. Each event must be answered before the next is sent.
func startRecord(t *testing.T, s *testkit.Sandbox) func(event string) (id string) {
	cmd := s.Command(context.Background(), "git", "agent", "record")
	cmd.Stderr = os.Stderr
	events, err := cmd.StdinPipe()
	s.Check(err)
	out, err := cmd.StdoutPipe()
	s.Check(err)
	s.Check(cmd.Start())
	t.Cleanup(func() {
		events.Close()
		s.Check(cmd.Wait())
	})
	ids := bufio.NewScanner(out)
	return func(event string) string {
		t.Helper()
		fmt.Fprintln(events, event)
		if !ids.Scan() {
			t.Fatalf("record did not answer %s", event)
		}
		return ids.Text()
	}
}
