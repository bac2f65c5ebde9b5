package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"git-agent/internal/cli"
	"git-agent/internal/fault"
)

func init() { register(looking, "mount", cli.MountSummary, &mountCmd{}) }

// mountCmd becomes agentfs. The FUSE library stays out of this program, whose every start it would slow.
type mountCmd struct{ cli.MountFlags }

func (c *mountCmd) Run(a *app) error {
	program, err := findAgentFS()
	if err != nil {
		return err
	}
	args := []string{program}
	for flag, set := range map[string]bool{"--foreground": c.Foreground, "--unmount": c.Unmount, "--json": a.JSON} {
		if set {
			args = append(args, flag)
		}
	}
	return syscall.Exec(program, append(args, "--", c.Mountpoint), os.Environ())
}

// findAgentFS looks beside this program and then along PATH, and passes over another project's agentfs.
func findAgentFS() (string, error) {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if self, err := os.Executable(); err == nil {
		dirs = append([]string{filepath.Dir(self)}, dirs...)
	}
	for _, dir := range dirs {
		for _, name := range []string{"git-agentfs", "agentfs"} {
			if program := filepath.Join(dir, name); filepath.IsAbs(dir) && isOurAgentFS(program) {
				return program, nil
			}
		}
	}
	return "", fault.New(fault.NotFound, "git-agent's agentfs is neither beside git-agent nor on PATH").
		Hint("install it from git-agent's source: go install ./cmd/agentfs").
		Hint("if another program has that name, install it as git-agentfs")
}

func isOurAgentFS(program string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	version, _ := exec.CommandContext(ctx, program, "--version").Output()
	return strings.HasPrefix(string(version), cli.MountSignature)
}
