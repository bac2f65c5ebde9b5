package credit

import (
	"git-agent/dag"
)

// Cause is what led to a step: the tool calls that changed its files, and the last prompt.
type Cause struct {
	// Source is where the changes came from; uncertain, if from more than one place.
	Source string       `json:"source"`
	Call   *dag.Mention `json:"call,omitempty"`
	Prompt *dag.Mention `json:"prompt,omitempty"`
}

// CauseOf returns who made a node's changes, and on which prompt.
func CauseOf(r *dag.Repo, n *dag.Node) (cause Cause, err error) {
	j, err := NewJudge(r, n)
	if err != nil {
		return cause, err
	}
	changes, err := j.ChangesAt(n)
	if err != nil {
		return cause, err
	}
	for _, c := range changes {
		if cause.Source != "" && cause.Source != c.Source {
			c.Source = FromUncertain
		}
		if cause.Source = c.Source; len(c.Calls) > 0 && cause.Call == nil {
			cause.Call = c.Calls[0].Mention()
		}
	}
	prompt, err := r.PromptAt(n)
	cause.Prompt = prompt.Mention()
	return cause, err
}
