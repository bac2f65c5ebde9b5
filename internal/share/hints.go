package share

import (
	"strings"

	"git-agent/internal/git"
)

// This file words the ways on from a stopped push.

const allowHint = "if it is no secret: git config --add agent.allowSecret %s"

func eraseHint(path git.Path) string {
	return "erase the file: git agent redact --path " + ShellWord(":/"+path)
}

// ShellWord quotes a text for a command in a hint.
func ShellWord[Text ~string](text Text) string {
	if strings.Trim(strings.ToLower(string(text)), "abcdefghijklmnopqrstuvwxyz0123456789._/:@-") == "" {
		return string(text)
	}
	return "'" + strings.ReplaceAll(string(text), "'", `'\''`) + "'"
}
