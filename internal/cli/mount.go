package cli

// MountSummary says what agentfs and git agent mount do.
const MountSummary = "Show every step as a live, read-only folder."

// MountSignature is what agentfs --version prints. Another project has a program of that name.
const MountSignature = "agentfs, the file system of git-agent"

// MountFlags is the command line of agentfs and of git agent mount.
type MountFlags struct {
	Mountpoint string `arg:"" help:"An empty folder; it is made if it is absent."`
	Foreground bool   `short:"f" xor:"mode" help:"Stay in front, and unmount on Ctrl-C."`
	Unmount    bool   `short:"u" xor:"mode" help:"End the mount."`
}

// Help implements kong.HelpProvider.
func (*MountFlags) Help() string {
	return `It returns once the mount is live. Then, in the mount point:

  ls current/ current/turns/
  diff -r nodes/@prompt/tree nodes/@/tree
  grep -r --include=content.txt --exclude-dir=tree 'rate limit' sessions/`
}
