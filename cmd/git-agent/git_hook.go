package main

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"git-agent/dag"
	"git-agent/internal/fault"
	"git-agent/internal/git"
	"git-agent/internal/githooks"
	"git-agent/internal/links"
	"git-agent/internal/share"
	"git-agent/internal/term"
)

func init() {
	register(integrating, "git-hook", "Link commits and push their sessions; 'install git' has git run this.", &gitHookCmd{})
	installTargets = append(installTargets, installTarget{name: "git", install: installGit, uninstall: uninstallGit})
}

func installGit(a *app, flags installFlags) error {
	if flags.Global || flags.Team {
		return usage("git's hooks are installed for one clone").Hint("run 'git agent install git' in each, with no flag")
	}
	repo, err := a.client.Repo()
	if err == nil {
		err = repo.Git().RefuseOutgrown()
	}
	if err != nil {
		return err
	}
	dir, err := githooks.Dir(repo.Git())
	if err == nil {
		err = githooks.Install(repo.Git(), dir)
	}
	if err != nil {
		return fault.New(fault.Failed, "cannot install git's hooks: %w", err).Hint("check core.hooksPath, and the permissions of that folder")
	}
	if _, err := repo.Git().Run("config", "--local", "agent.gitHooks", "true"); err != nil {
		return err
	}
	if a.JSON {
		return a.printJSON(map[string]string{"agent": "git", "path": dir})
	}
	a.out.Line("Installed git's hooks in %s: commits are linked to their steps, and 'git push' sends their sessions", term.Line(dir))
	return nil
}

func uninstallGit(a *app, flags installFlags) error {
	if flags.Global || flags.Team {
		return nil
	}
	repo, err := a.client.Repo()
	if err != nil {
		return err
	}
	g := repo.Git()
	dir, err := githooks.Dir(g)
	if err != nil {
		return err
	}
	found, err := githooks.Uninstall(g, dir)
	// core.hooksPath may have been set since.
	if usual := filepath.Join(g.CommonDir, "hooks"); usual != dir && err == nil {
		_, err = githooks.Uninstall(g, usual)
	}
	if g.Config().Get(githooks.Setting) != "" {
		_, _ = g.Run("config", "--local", "--unset-all", githooks.Setting) // it may be set elsewhere
	}
	if err != nil || !found {
		return err
	} else if a.JSON {
		return a.printJSON(map[string]string{"agent": "git", "path": dir})
	}
	a.out.Line("Took git-agent out of git's hooks in %s", term.Line(dir))
	return nil
}

type gitHookCmd struct {
	Name string `arg:"" enum:"post-commit,post-rewrite,pre-push" help:"The hook."`
	afterDashes
}

// Run fails only to refuse a push of unchecked history.
func (c *gitHookCmd) Run(a *app) error {
	input, _ := io.ReadAll(os.Stdin)
	ownPush := os.Getenv(share.PushingVariable) // within which the user's hook may push elsewhere
	if c.Name == "pre-push" && (len(c.rest) == 0 || c.rest[0] == ownPush) {
		return nil
	}
	repo, err := a.client.Repo()
	if err == nil && repo.Git().Config().Bool(githooks.Setting, false) {
		switch c.Name {
		case "post-commit":
			err = linkHead(repo)
		case "post-rewrite":
			err = links.Rewritten(repo.Git(), string(input))
		case "pre-push":
			remote, outgoing := c.rest[0], share.ParseOutgoing(string(input))
			if err = share.CheckOutgoing(repo, remote, outgoing); fault.Is(err, fault.Refused) {
				a.report(err)
				return exitStatus(githooks.Refusal)
			} else if err == nil && ownPush == "" && !githooks.InDryRun() {
				err = pushAlongside(repo, remote, outgoing)
			}
		}
	}
	if err != nil {
		e := fault.Explain(err)
		warn("warning: git agent: %s", term.Safe(e.Message))
		if len(e.Hints) > 0 {
			hint("%s", strings.Join(e.Hints, "\n"))
		}
	}
	return nil
}

func linkHead(repo *dag.Repo) error {
	// A rebase runs this for every commit, and then post-rewrite once.
	if _, err := os.Stat(filepath.Join(repo.Git().GitDir, "rebase-merge")); err == nil {
		return nil
	}
	head, err := repo.Git().Head()
	if err != nil {
		return err
	}
	return links.Record(repo, []git.ID{head.Commit})
}

func pushAlongside(repo *dag.Repo, remote string, outgoing []share.Outgoing) error {
	results, err := share.PushAlongside(repo, remote, outgoing)
	for _, r := range results {
		// Stdout is that of the user's push, which a program may be reading.
		switch r.Status {
		case share.Stopped, share.Held:
			printStops(r)
			continue
		case share.Sent:
			warn("%s", describePush(r))
		}
		err = cmp.Or(err, warnLeftBehind(repo, r.Selector, "'git push' sends none"))
	}
	return err
}
