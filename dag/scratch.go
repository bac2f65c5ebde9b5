package dag

import "git-agent/internal/worktree"

// Scratch is a folder that holds the files of one node after another, for a command to run in.
type Scratch = worktree.Scratch

// NewScratch returns a Scratch in dir, which must not exist. Fill it with what [Repo.FilesOf] returns.
func (r *Repo) NewScratch(dir string) *Scratch { return r.files.NewScratch(dir) }

// Stats returns the node's own part in a sum.
func (n *Node) Stats() Stats {
	count := func(it bool) int64 {
		if it {
			return 1
		}
		return 0
	}
	s := Stats{Steps: count(n.IsStep()), ToolCalls: count(n.Type == ToolCall), Errors: count(n.Failed()), Started: n.Time, Updated: n.Time}
	if s.InputTokens, s.OutputTokens = n.Tokens(); n.DurationMS != nil {
		s.DurationMS = *n.DurationMS
	}
	return s
}
