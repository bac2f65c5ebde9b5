package testkit

import "encoding/json"

// Recorder is what daemon status reports.
type Recorder struct {
	PID      int
	Watching bool
}

// Recorder returns the worktree's recorder, if one runs.
func (s *Sandbox) Recorder() (r Recorder, running bool) {
	s.t.Helper()
	status := s.TryAgent("daemon", "status", "--json")
	if status.Code != 0 {
		return r, false
	}
	s.Check(json.Unmarshal([]byte(status.Stdout), &r))
	return r, true
}

// StopRecorder stops the worktree's recorder, if one runs.
func (s *Sandbox) StopRecorder() {
	s.t.Helper()
	if _, running := s.Recorder(); running {
		s.Agent("daemon", "stop")
	}
}

// AllowAnyRecorder is for tests that stop or kill recorders themselves:
// otherwise a resident test fails unless it ends with one that watches.
func (s *Sandbox) AllowAnyRecorder() { s.state.anyRecorder = true }

func (s *Sandbox) stopRecorders(worktrees []string) {
	watching := false
	for _, dir := range worktrees {
		recorder, running := s.In(dir).Recorder()
		if !running {
			continue
		}
		watching = watching || recorder.Watching
		if r := s.In(dir).TryAgent("daemon", "stop"); r.Code != 0 {
			s.t.Errorf("daemon stop in %s: %s", dir, r)
		}
		if !s.Resident {
			s.t.Errorf("a recorder ran in %s in spite of GIT_AGENT_WATCH=0", dir)
		}
	}
	if s.Resident && !watching && !s.state.anyRecorder && !s.t.Failed() {
		s.t.Error("no recorder is watching, so the resident path was not tested")
	}
}
