// Command agentfs mounts the history that git-agent recorded as a live, read-only folder.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"git-agent/dag"
	"git-agent/fusefs"
	"git-agent/internal/cli"
	"git-agent/internal/fault"
	"git-agent/notes"
)

type command struct {
	cli.MountFlags
	JSON    bool             `name:"json" help:"Print the result as one JSON object."`
	Version kong.VersionFlag `help:"Say whose agentfs this is."`
}

func main() {
	var c command
	parser := kong.Must(&c, kong.Name("agentfs"), kong.Description(cli.MountSummary), kong.Vars{"version": cli.MountSignature + ", version " + cli.Version()})
	_, err := parser.Parse(os.Args[1:])
	if err != nil {
		err = fault.New(fault.Usage, "%w", err).Hint("see 'agentfs --help'")
	} else {
		err = c.run()
	}
	os.Exit(cli.Report(err, c.JSON))
}

func (c *command) run() error {
	switch {
	case c.Unmount:
		point, err := fusefs.Unmount(c.Mountpoint)
		if err == nil {
			c.print(result{Mountpoint: point})
		}
		return err
	case c.Foreground:
		return c.serve()
	}
	return startServer()
}

func (c *command) serve() error {
	detached := wasDetached()
	debug.SetGCPercent(50) // most of the heap is file content, which is quick to collect
	// From here on a signal ends the mount and not just the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	repo, err := dag.Open(".", dag.Options{})
	if err != nil {
		return err
	}
	defer repo.Close()
	mount, err := fusefs.New(repo, c.Mountpoint, log.Default())
	if err != nil {
		return err
	}
	signal.Ignore(syscall.SIGPIPE) // whoever started us may have left
	c.print(result{Mountpoint: mount.Point, Mounted: true, PID: os.Getpid()})
	if detached {
		letGo(repo.Git().SharedPath(logName))
	}
	return mount.Serve(ctx)
}

type result struct {
	Mountpoint string `json:"mountpoint"`
	Mounted    bool   `json:"mounted"`
	PID        int    `json:"pid,omitempty"`
}

// print says nothing to people, as mount and umount do not.
func (c *command) print(r result) {
	if c.JSON {
		line, _ := notes.Marshal(r) // strings always encode
		fmt.Printf("%s", line)
	}
}
