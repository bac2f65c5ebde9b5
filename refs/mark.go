package refs

import (
	"fmt"
	"strconv"

	"git-agent/internal/fault"
	"git-agent/internal/git"
)

// Format is the version of the format that this code writes, and the newest it reads.
const Format = 1

// Mark is the trailers by which a commit says that it is a node.
type Mark struct {
	Format  int
	Type    string // escaped
	Event   string
	Session Key
	Seq     int64 // the session's logical clock
	Depth   int64 // how many nodes are its ancestors
}

// ReadMark returns the mark of a commit, or false if it is no node.
func ReadMark(commit *git.Commit) (Mark, bool) {
	format, err := strconv.Atoi(commit.Trailer("Agent-Format"))
	m := Mark{Format: format, Type: commit.Trailer("Agent-Type"), Event: commit.Trailer("Agent-Event"), Session: Key(commit.Trailer("Agent-Session"))}
	m.Seq, _ = strconv.ParseInt(commit.Trailer("Agent-Seq"), 10, 64)
	m.Depth, _ = strconv.ParseInt(commit.Trailer("Agent-Depth"), 10, 64)
	return m, err == nil && (format > Format || format > 0 && m.Session.Valid())
}

// Message returns a node's commit message.
func (m Mark) Message(subject string) string {
	return fmt.Sprintf("%s\n\nAgent-Format: %d\nAgent-Type: %s\nAgent-Event: %s\nAgent-Session: %s\nAgent-Seq: %d\nAgent-Depth: %d\n",
		subject, m.Format, m.Type, m.Event, m.Session, m.Seq, m.Depth)
}

// CheckFormat refuses what a newer git-agent wrote.
func CheckFormat(format int, node git.ID) error {
	if format <= Format {
		return nil
	}
	return fault.New(fault.Invalid, "node %s has format version %d, and this git-agent reads up to %d", node.Short(), format, Format).
		Hint("upgrade git-agent to a newer release")
}

// NotesMessage returns the message of a notes commit. It names the branch tips
// that move with it, from which a damaged branch ref can be restored.
func NotesMessage(moved map[string]git.ID) string {
	message := "Record\n\n"
	for element, tip := range moved {
		message += tipTrailer + element + " " + tip.String() + "\n"
	}
	return message
}

const tipTrailer = "Agent-Tip: "
