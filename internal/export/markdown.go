package hooks

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"git-agent/dag"
	"git-agent/internal/term"
)

// Steps returns the steps that lead to a node, or all those of its session, oldest first.
func Steps(repo *dag.Repo, last *dag.Node, all bool) (steps []*dag.Node, err error) {
	nodes := repo.History(last)
	if all {
		s, err := repo.SessionOf(last)
		if err != nil {
			return nil, err
		}
		nodes = s.Log()
	}
	for n, err := range nodes {
		if err != nil {
			return nil, err
		}
		if n.IsStep() && n.Type != dag.SafetyNode {
			steps = append(steps, n)
		}
	}
	slices.Reverse(steps)
	return steps, nil
}

// WriteEvents writes steps as the JSON Lines that record reads. They name no
// session, so that the reader can choose one, and are marked as having no
// files, since the reader's are not the ones that they saw.
func WriteEvents(out io.Writer, _ *dag.Repo, steps []*dag.Node) error {
	for _, n := range steps {
		messages, err := n.HeldMessages()
		if err != nil {
			return err
		}
		e := dag.Event{Type: n.Type, Time: n.Time, Details: n.Details, Messages: messages, NoFiles: true}
		e.EventID = cmp.Or(e.EventID, n.Event)
		line, err := e.MarshalJSON()
		if err != nil {
			return err
		}
		// JSON lets the C1 controls stand as they are, and a terminal acts on them.
		if _, err := fmt.Fprintln(out, term.Safe(strings.ReplaceAll(string(line), "\x7f", `\u007f`))); err != nil {
			return err
		}
	}
	return nil
}

// WriteMarkdown writes steps for people to read. Recorded text is fenced, so that it stays text when rendered.
func WriteMarkdown(out io.Writer, repo *dag.Repo, steps []*dag.Node) error {
	for i, n := range steps {
		var page strings.Builder
		if i == 0 {
			fmt.Fprintf(&page, "# Session %s of %s\n", code(n.Session), code(n.User))
		}
		changes, err := repo.Changes(n)
		if err != nil {
			return err
		}
		text := n.Text()
		switch n.Type {
		case dag.Checkpoint:
			text = strings.TrimSpace(n.Name + "\n" + n.Label)
		case dag.ToolCall:
			text = string(n.ToolInput())
		}
		if text != "" || len(changes) > 0 {
			page.WriteString(heading(n) + fenced(text))
		}
		for _, change := range changes {
			fmt.Fprintf(&page, "\n- %s %s", change.Status, code(dag.QuotePath(change.Path)))
		}
		if len(changes) > 0 {
			page.WriteString("\n")
		}
		if _, err := io.WriteString(out, page.String()); err != nil {
			return err
		}
	}
	return nil
}

func heading(n *dag.Node) string {
	title := "### " + code(n.Type)
	switch n.Type {
	case dag.UserInput:
		title = "## Prompt"
	case dag.LLMResponse:
		title = "### Reply"
	case dag.ToolCall:
		title = "### Call of " + code(n.Tool())
	case dag.ToolResult:
		title = "### Result of " + code(n.Tool())
	case dag.ToolError:
		title = "### Error of " + code(n.Tool())
	}
	facts := []string{n.ID.Short(), "on " + code(n.Branch), n.Time.UTC().Format(time.RFC3339)}
	if n.Agent != "" {
		facts = append(facts, "sub-agent "+code(n.Agent))
	}
	if model := n.Model(); model != "" {
		facts = append(facts, code(model))
	}
	if input, output := n.Tokens(); input+output > 0 {
		facts = append(facts, fmt.Sprintf("%d tokens in, %d out", input, output))
	}
	return "\n" + title + "\n\n" + strings.Join(facts, ", ") + "\n"
}

// backticks returns a run of at least the given length that text does not hold.
func backticks(text string, least int) string {
	run := 0
	for _, c := range []byte(text) {
		if run++; c != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func code(text string) string {
	quote := backticks(text, 1)
	if len(quote) > 1 || text == "" {
		text = " " + text + " "
	}
	return quote + term.Line(text) + quote
}

func fenced(text string) string {
	if text == "" {
		return ""
	}
	fence := backticks(text, 3)
	return "\n" + fence + "\n" + term.Safe(strings.TrimRight(text, "\r\n")) + "\n" + fence + "\n"
}
