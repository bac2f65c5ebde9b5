package share

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"git-agent/dag"
	"git-agent/internal/fault"
	"git-agent/internal/git"
	"git-agent/internal/secrets"
)

// newDetector adds the user's rules and allow-list to the built-in ones, and the values of the worktree's .env files.
func newDetector(g *git.Repo, sessions []*dag.Session) (*secrets.Detector, error) {
	d := secrets.New()
	for _, expression := range g.Config().All("agent.secretpattern") {
		if err := d.AddPattern(expression); err != nil {
			return nil, fault.New(fault.Invalid, "agent.secretPattern is not a regular expression: %w", err).Hint("correct it with 'git config --edit'")
		}
	}
	for _, text := range g.Config().All("agent.allowsecret") {
		d.Allow(text)
	}
	if g.Root == "" {
		return d, nil
	}
	files, err := envFiles(g, sessions)
	for _, name := range files {
		// A pipe would never end, and some secret managers serve .env as one.
		if info, err := os.Stat(filepath.Join(g.Root, name)); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if file, err := os.Open(filepath.Join(g.Root, name)); err == nil {
			content, _ := io.ReadAll(io.LimitReader(file, 1<<20))
			d.AddEnv(string(content))
			file.Close()
		}
	}
	return d, err
}

func isEnvFile(name string) bool {
	if slices.Contains([]string{".example", ".sample", ".template", ".dist"}, path.Ext(name)) || name == "example.env" || name == "sample.env" {
		return false
	}
	return strings.HasPrefix(name, ".env.") || strings.HasSuffix(name, ".env") || name == ".envrc" || name == ".dev.vars"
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
