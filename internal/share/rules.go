package share

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"git-agent/dag"
	"git-agent/internal/fault"
	"git-agent/internal/git"
	"git-agent/internal/secrets"
)

// enclosing is the workspace that a nested repository is pushed from. Its rules hold inside too.
type enclosing struct {
	git      *git.Repo
	sessions []*dag.Session
	path     git.Path // of the nested repository
}

// fromTop returns a file's path from the top of the worktree in which the user runs the push.
func (p *pusher) fromTop(file git.Path) git.Path {
	if p.within == nil {
		return file
	}
	return p.within.path + "/" + file
}

func (p *pusher) newDetector() (*secrets.Detector, error) {
	d := secrets.New()
	if p.within != nil {
		if err := addRules(d, p.within.git, p.within.sessions); err != nil {
			return nil, err
		}
	}
	return d, addRules(d, p.git, p.Sessions)
}

// addRules adds a repository's patterns and allow-list, and the values of its .env files.
func addRules(d *secrets.Detector, g *git.Repo, sessions []*dag.Session) error {
	for _, expression := range g.Config().All("agent.secretpattern") {
		if err := d.AddPattern(expression); err != nil {
			return fault.New(fault.Invalid, "agent.secretPattern is not a regular expression: %w", err).Hint("correct it with 'git config --edit'")
		}
	}
	for _, text := range g.Config().All("agent.allowsecret") {
		d.Allow(text)
	}
	if g.Root == "" {
		return nil
	}
	files, err := envFiles(g, sessions)
	for _, name := range files {
		d.AddEnv(readEnvFile(filepath.Join(g.Root, name)))
	}
	return err
}

// allows reports whether agent.allowPath lets a file go, whatever is found in it.
func (p *pusher) allows(file git.Path) bool {
	return allowsPath(p.git, file) || p.within != nil && allowsPath(p.within.git, p.fromTop(file))
}

func allowsPath(g *git.Repo, p git.Path) bool {
	return slices.ContainsFunc(g.Config().All("agent.allowpath"), func(pattern string) bool {
		pattern = strings.TrimSuffix(pattern, "/")
		for at := p; at != ""; at = at.Parent() {
			whole, _ := path.Match(strings.TrimPrefix(pattern, "/"), string(at))
			name, _ := path.Match(pattern, at.Name())
			if whole || name || pattern == string(at) {
				return true
			}
		}
		return false
	})
}
