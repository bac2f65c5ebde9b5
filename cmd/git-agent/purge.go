package main

import (
	"fmt"

	"git-agent/dag"
	"git-agent/internal/fault"
	"git-agent/internal/recorder"
	"git-agent/internal/term"
)

func init() {
	register(upkeep, "purge", "Remove every trace of git agent from this repository.", &purgeCmd{})
}

type purgeCmd struct {
	Force  bool `short:"f" xor:"mode" help:"Do it. What was recorded cannot be brought back."`
	DryRun bool `short:"n" xor:"mode" help:"Say what would be removed."`
}

func (*purgeCmd) Help() string {
	return "It deletes all sessions and their objects, undoes 'git agent install' for this repository, and removes the agent.* settings and git agent's own folders, in all worktrees and nested repositories. Your files, commits, stashes and remotes stay as they are."
}

func (c *purgeCmd) Run(a *app) error {
	repo, err := a.client.Repo()
	if err != nil {
		return err
	}
	traces, err := withProgress(a, repo.Traces)
	if err != nil {
		return err
	}
	what := term.Count(traces[0].Sessions, "session")
	for _, trace := range traces[1:] {
		if trace.Sessions > 0 {
			what += fmt.Sprintf(", %d in %s", trace.Sessions, dag.QuotePath(trace.Path))
		}
	}
	what += ", and git agent's hooks, settings and folders"
	switch {
	case c.DryRun && a.JSON:
		return printEach(a, traces)
	case c.DryRun:
		a.out.Line("Would delete %s.", what)
		return nil
	case !c.Force:
		return fault.New(fault.Refused, "this deletes for good %s", what).Hint("if that is what you want: git agent purge --force")
	}
	// Hooks first, or an agent's next step would start recording again.
	if err := (&uninstallCmd{}).Run(a); err != nil {
		return err
	}
	for _, trace := range traces {
		for _, root := range trace.Worktrees {
			client := recorder.NewClient(root)
			_, err := client.Stop()
			if client.Close(); err != nil {
				return err
			}
		}
	}
	deleted, err := withProgress(a, repo.Purge)
	if err != nil {
		return err
	}
	return a.printDeleted(what, deleted)
}
