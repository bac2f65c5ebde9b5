package credit

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"git-agent/dag"
)

// claim is how strongly a tool call is tied to a path.
type claim int

const (
	noClaim   claim = iota
	unnamed         // it was running
	mentioned       // the path is a word in its input
	named           // the path is a value of its input
)

// claimants returns the calls with the strongest claim.
func claimants(calls []*dag.Node, path dag.Path) (strongest []*dag.Node, best claim) {
	for _, call := range calls {
		if c := naming(call, path); c > best {
			strongest, best = []*dag.Node{call}, c
		} else if c == best {
			strongest = append(strongest, call)
		}
	}
	return strongest, best
}

func naming(call *dag.Node, path dag.Path) claim {
	return namingIn(gjson.ParseBytes(call.ToolInput()), string(path))
}

func namingIn(value gjson.Result, path string) claim {
	isPath := func(word string) bool {
		return strings.TrimPrefix(word, "./") == path || strings.HasPrefix(word, "/") && strings.HasSuffix(word, "/"+path)
	}
	best := unnamed
	switch {
	case value.Type == gjson.JSON:
		for _, inner := range value.ForEach {
			best = max(best, namingIn(inner, path))
		}
	case isPath(value.Str):
		best = named
	case strings.Contains(value.Str, path):
		if slices.ContainsFunc(strings.FieldsFunc(value.Str, func(r rune) bool { return strings.ContainsRune(" \t\r\n'\"`=<>|&;:,()", r) }), isPath) {
			best = mentioned
		}
	}
	return best
}
