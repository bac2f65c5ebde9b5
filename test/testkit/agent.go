package testkit

import (
	"encoding/json"
	"slices"
	"strings"
)

// Node is a line of show --json or log --json.
type Node struct {
	ID, Parent, User, Session, Branch, Type, Tree string

	Skipped           []struct{ Path, Reason string }
	Content, Messages json.RawMessage
}

// Skips reports whether the node lists path as skipped, and says why.
func (n Node) Skips(path string) bool {
	return slices.ContainsFunc(n.Skipped, func(skip struct{ Path, Reason string }) bool {
		return skip.Path == path && skip.Reason != ""
	})
}

// Agent runs git agent, as Run does.
func (s *Sandbox) Agent(args ...string) string {
	s.t.Helper()
	return s.Git(append([]string{"agent"}, args...)...)
}

// TryAgent runs git agent, as Try does.
func (s *Sandbox) TryAgent(args ...string) Result {
	s.t.Helper()
	return s.Try("git", append([]string{"agent"}, args...)...)
}

// Checkpoint captures the files and returns the node's id.
func (s *Sandbox) Checkpoint(args ...string) string {
	s.t.Helper()
	return s.Agent(append([]string{"checkpoint"}, args...)...)
}

// Record records events, each a line of JSON, and returns their node ids.
func (s *Sandbox) Record(events ...string) []string {
	s.t.Helper()
	ids := strings.Fields(s.Stdin(strings.Join(events, "\n") + "\n").Agent("record"))
	if len(ids) != len(events) {
		s.t.Fatalf("record printed %d ids for %d events", len(ids), len(events))
	}
	return ids
}

// Show returns one node.
func (s *Sandbox) Show(node string) (n Node) {
	s.t.Helper()
	s.Check(json.Unmarshal([]byte(s.Agent("show", "--json", node)), &n))
	return n
}

// Log returns the nodes that log lists.
func (s *Sandbox) Log(args ...string) (nodes []Node) {
	s.t.Helper()
	for line := range strings.Lines(s.Agent(append([]string{"log", "--json"}, args...)...)) {
		var n Node
		s.Check(json.Unmarshal([]byte(line), &n))
		nodes = append(nodes, n)
	}
	return nodes
}

// Fsck checks that git finds nothing to say about the repository.
func (s *Sandbox) Fsck() {
	s.t.Helper()
	if r := s.Try("git", "fsck", "--strict", "--no-dangling", "--no-progress"); r != (Result{}) {
		s.t.Fatalf("git fsck: %s", r)
	}
}
