package share

import (
	"git-agent/internal/git"
	"git-agent/internal/term"
)

// This file words the ways on from a stopped push.

const allowHint = "if it is no secret: git config --add agent.allowSecret %s"

func eraseHint(path git.Path) string {
	return "erase the file: git agent redact --path " + term.ShellWord(":/"+path)
}
