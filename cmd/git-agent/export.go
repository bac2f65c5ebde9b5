package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"git-agent/dag"
	"git-agent/hooks"
	"git-agent/internal/fault"
)

func init() {
	register(integrating, "export", "Write a session to a file.", &exportCmd{})
	exportFormats = append(exportFormats,
		exportFormat{"jsonl", ".jsonl", exportText(hooks.WriteEvents)},
		exportFormat{"markdown", ".md", exportText(hooks.WriteMarkdown)})
}

type exportFormat struct {
	name, extension string
	write           func(*app, *exportCmd) error
}

// exportFormats is filled from init, by the file of each format.
var exportFormats []exportFormat

type exportCmd struct {
	Node   string `arg:"" optional:"" help:"The last node to write; by default where the session stands."`
	Format string `placeholder:"NAME" help:"The format; by default the one that the file's name suggests, or jsonl."`
	Output string `short:"o" placeholder:"FILE" help:"Write to a file, and not to stdout."`
	All    bool   `help:"Write all the session's branches."`
}

func (*exportCmd) Help() string {
	return "The formats are " + formatNames() + ". 'git agent record' reads jsonl back; it holds the events, and not the files."
}

func (c *exportCmd) Run(a *app) error {
	name := c.Format
	if i := slices.IndexFunc(exportFormats, func(f exportFormat) bool { return f.extension == filepath.Ext(c.Output) }); name == "" && i >= 0 {
		name = exportFormats[i].name
	}
	for _, format := range exportFormats {
		if format.name == cmp.Or(name, "jsonl") || format.extension == "."+name {
			return format.write(a, c)
		}
	}
	return usage("unknown format '%s'", name).Hint("choose from: %s", formatNames())
}

func formatNames() string {
	names := make([]string, len(exportFormats))
	for i, format := range exportFormats {
		names[i] = format.name
	}
	return strings.Join(names, ", ")
}

func exportText(write func(io.Writer, *dag.Repo, []*dag.Node) error) func(*app, *exportCmd) error {
	return func(a *app, c *exportCmd) error {
		repo, last, err := a.node(cmp.Or(c.Node, "@"))
		if err != nil {
			return err
		}
		steps, err := hooks.Steps(repo, last, c.All)
		if err != nil {
			return err
		} else if c.Output == "" || c.Output == "-" {
			return write(a.out, repo, steps)
		}
		file, err := os.Create(c.Output)
		if err != nil {
			return fault.New(fault.Invalid, "%w", err).Hint("-o takes a file in a folder that you can write to")
		}
		return errors.Join(write(file, repo, steps), file.Close())
	}
}
