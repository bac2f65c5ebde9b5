package main

import (
	"git-agent/dag"
	"git-agent/internal/term"
)

func init() {
	register(rewinding, "switch", "Go on with another branch, files included.", &switchCmd{})
}

type switchCmd struct {
	Branch string `arg:"" help:"The branch."`
	Node   string `arg:"" optional:"" help:"With -c, where it starts; by default here, with the files as they are."`
	Create bool   `short:"c" help:"Create the branch first."`
	Intent string `placeholder:"TEXT" help:"With -c, what the attempt is to try."`
	rewindFlags
}

func (c *switchCmd) Run(a *app) error {
	if !c.Create && (c.Node != "" || c.Intent != "") {
		return usage("a starting node and --intent are for a new branch").Hint("add -c to create it")
	} else if !c.Create {
		return a.rewind(dag.Rewind{Node: c.Branch, Switch: true}, c.rewindFlags)
	}
	repo, err := a.client.Repo()
	if err != nil {
		return err
	}
	if c.Node != "" {
		// Leave no branch behind if the rewind is going to be refused.
		request, _ := a.complete(dag.Rewind{Node: c.Node}, rewindFlags{DryRun: true, Force: c.Force}) // it fails only outside a repository
		if preview, err := repo.Rewind(request); err != nil {
			return err
		} else if preview.Refusal != nil || c.DryRun {
			return a.rewind(request, c.rewindFlags)
		}
	} else if c.DryRun {
		a.out.Line("Would create branch %s here, and change no file", term.Line(c.Branch))
		return nil
	}
	id, err := repo.CreateBranch(dag.NewBranch{Selector: a.selector(), Name: c.Branch, Intent: c.Intent, Base: c.Node, Activate: c.Node == ""})
	switch {
	case err != nil:
		return err
	case c.Node != "":
		return a.rewind(dag.Rewind{Node: c.Branch, Switch: true}, c.rewindFlags)
	case a.JSON:
		return a.printID(id)
	}
	a.out.Line("Switched to a new branch %s", term.Line(c.Branch))
	return nil
}
