package redact

import (
	"os"
	"path/filepath"
	"strings"

	"git-agent/dag"
	"git-agent/internal/git"
	"git-agent/refs"
)

// Everywhere erases from sessions, in the repository and in those nested in its worktree.
func Everywhere(repo *dag.Repo, keys []refs.Key, request Request) (results []*Result, err error) {
	nested, err := repo.Nested()
	if err != nil {
		return nil, err
	}
	for _, in := range append([]dag.Nested{{Repo: repo}}, nested...) {
		part := request.within(in.Path)
		part.committed = map[git.ID]bool{}
		for i := 0; i < len(keys) && part.Check() == nil; i++ {
			result, err := fromSession(in.Repo, keys[i], part)
			if err != nil {
				return results, err
			}
			if result.Repository = in.Path; result.Found() || len(result.Committed) > 0 {
				result.InWorktree = stillThere(in.Git(), result.Files, part)
				results = append(results, result)
			}
		}
	}
	return results, nil
}

// within returns the request as the repository at a path sees it.
func (r Request) within(repository git.Path) Request {
	if repository == "" {
		return r
	}
	part := Request{Text: r.Text, DryRun: r.DryRun}
	for _, path := range r.Paths {
		if rest, ok := strings.CutPrefix(string(path), string(repository)+"/"); ok {
			part.Paths = append(part.Paths, git.Path(rest))
		}
		part.everyFile = part.everyFile || strings.HasPrefix(string(repository)+"/", string(path)+"/")
	}
	return part
}

// stillThere returns those of the files that the next capture would bring back.
func stillThere(g *git.Repo, files []git.Path, request Request) (paths []git.Path) {
	for _, file := range files {
		onDisk := filepath.Join(g.Root, string(file))
		if info, err := os.Lstat(onDisk); err != nil || !info.Mode().IsRegular() || g.Root == "" {
			continue
		}
		if ignored, err := g.Ignored([]git.Path{file}); err != nil || ignored[0] {
			continue
		}
		if content, _ := os.ReadFile(onDisk); request.erasesFiles() || strings.Contains(string(content), request.Text) {
			paths = append(paths, file)
		}
	}
	return paths
}
