package upkeep

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"git-agent/test/testkit"
)

// Whatever is recorded, rewound, committed and deleted, the nodes that are left read as they did when they were made.
func TestDeletingAtRandomHarmsNothingElse(t *testing.T) {
	both(t, func(t *testing.T, s *testkit.Sandbox) {
		random := rand.New(rand.NewPCG(uint64(len(s.String())), 8))
		if s.CurrentGit {
			s.Sh(`rm -rf .git; git init -q --object-format=sha256; git add f; git commit -qm base`)
		}
		type content struct{ files, messages string }
		read := func(id string) content { return content{fmt.Sprint(s.Tree(id)), string(s.Show(id).Messages)} }
		made, deletions := map[string]content{}, 0
		for range 60 {
			name := fmt.Sprint("s", random.IntN(2))
			agent := in(s, name)
			switch n := random.IntN(20); {
			case n < 9 || len(made) == 0:
				s.Write(fmt.Sprint("dir/", random.IntN(3)), fmt.Sprint(random.IntN(6)))
				var messages []string
				for range 40 { // enough to be folded into runs
					messages = append(messages, fmt.Sprintf(`{"content":"%d"}`, random.IntN(150)))
				}
				id := agent.Record(`{"type":"tool_result","messages":[` + strings.Join(messages, ",") + `]}`)[0]
				made[id] = read(id)
			case n < 13:
				nodes := decode[testkit.Node](s, agent.TryAgent("log", "--json").Stdout)
				if len(nodes) > 0 {
					agent.Agent("checkout", "--force", nodes[random.IntN(len(nodes))].ID)
				}
			case n < 14:
				s.Sh(`git add -A; git commit -q --allow-empty -m work`)
			case n < 19:
				branches := decode[struct{ Branch string }](s, agent.TryAgent("branch", "--json").Stdout)
				if len(branches) == 0 {
					continue
				}
				at := agent.Show("@").ID
				if r := agent.TryAgent("branch", "--delete", branches[random.IntN(len(branches))].Branch); r.Code == 0 {
					deletions++
				} else {
					fails(t, r, 1)
				}
				testkit.Equal(t, "the position", agent.Show("@").ID, at)
			default:
				s.TryAgent("sessions", "--delete", name)
			}
			left := strings.Fields(s.Git("rev-list", "--glob=refs/agents"))
			maps.DeleteFunc(made, func(id string, _ content) bool { return !slices.Contains(left, id) })
		}
		testkit.Equal(t, "branches were deleted and nodes are left", deletions > 0 && len(made) > 0, true)
		for id, want := range made {
			testkit.Equal(t, "node "+id, read(id), want)
		}
		sound(t, s)
	})
}
