package recorder

import (
	"git-agent/dag"
	"git-agent/internal/git"
)

// GitDirs returns the git directory of the client's worktree, and the one that
// all worktrees share. In the plain cases it starts no git.
func (c *Client) GitDirs() (own, common string, err error) {
	p, found := findPlace(c.dir)
	if !found || c.IsOpen() {
		repo, err := c.Repo()
		if err != nil {
			return "", "", err
		}
		return repo.Git().GitDir, repo.Git().CommonDir, nil
	}
	return p.gitDir, git.CommonDirOf(p.gitDir), nil
}

// NoteFailure is [dag.NoteFailure] for the client's worktree. It needs neither git nor the recorder.
func (c *Client) NoteFailure(f dag.Failure) error {
	own, _, err := c.GitDirs()
	if err != nil {
		return err
	}
	return dag.NoteFailure(own, f)
}
