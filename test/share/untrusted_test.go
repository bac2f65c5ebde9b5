package share

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// forge publishes, with plain git, a session of one node. It returns the node.
// entries is more of the notes tree, as mktree reads it.
func (m *team) forge(session, tree, note, entries string, trailers ...string) string {
	o := m.origin
	message := fmt.Sprintf("checkpoint\n\nAgent-Format: 1\nAgent-Type: checkpoint\nAgent-Event: e\nAgent-Session: eve/%s\nAgent-Seq: 1\nAgent-Depth: 0\n", session)
	node := o.Stdin(message+strings.Join(trailers, "\n")).Git("commit-tree", tree)
	notes := m.tree("100644 blob " + m.blob(note) + "\t" + node + "\n" + entries)
	o.Git("update-ref", "refs/agents/eve/"+session+"/main", node)
	o.Git("update-ref", "refs/notes/agents-shared/eve/"+session, o.Git("commit-tree", "-m", "Publish", notes))
	return node
}

func (m *team) blob(content string) string {
	return m.origin.Stdin(content).Git("hash-object", "-w", "--stdin")
}

func (m *team) tree(listing string) string { return m.origin.Stdin(listing).Git("mktree") }

func (m *team) folder(name, tree string) string { return "040000 tree " + tree + "\t" + name + "\n" }

func payload(session, more string) string {
	return `{"format":1,"event":"e","user":"eve","session":"` + session + `","branch":"main","type":"checkpoint","files":{"captured":true}` + more + "}"
}

func TestFetchedTreesStayInsideTheWorktree(t *testing.T) {
	onEachTransport(t, func(m *team) {
		planted := m.tree("100644 blob " + m.blob("planted\n") + "\tplanted\n")
		link := "120000 blob " + m.blob(m.Root) + "\tout\n"
		for name, listing := range map[string]string{"git": m.folder(".git", planted), "up": m.folder("..", planted), "twice": link + m.folder("out", planted)} {
			m.forge(name, m.tree(listing), payload(name, ""), "")
		}
		m.forge("link", m.tree(link), payload("link", ""), "")
		m.forge("through", m.tree(m.folder("out", planted)), payload("through", ""), "")
		m.TryAgent("fetch")
		for _, name := range []string{"git", "up", "twice"} {
			if r := m.TryAgent("checkout", "eve/"+name+"/main"); r.Code == 0 || r.Stderr == "" {
				m.t.Fatalf("checkout of %s: %s", name, r)
			}
		}
		m.Agent("checkout", "--force", "--session", "s", "eve/link/main")
		m.Agent("checkout", "--force", "--session", "s", "eve/through/main")
		for _, path := range []string{m.Root + "/planted", m.Path(".git/planted")} {
			if _, err := os.Lstat(path); err == nil {
				m.t.Fatalf("%s was written", path)
			}
		}
	})
}

func TestFetchedNotesAreText(t *testing.T) {
	m := onFile(t)
	files := m.origin.Git("rev-parse", "main^{tree}")
	run := m.folder("run", m.tree(m.folder("a", m.tree(m.folder("0", m.tree("100644 blob "+m.blob(`["run/a/0"]`)+"\t0\n"))))))
	malformed := m.forge("malformed", files, `{"format":1,`, "")
	huge := m.forge("huge", files, strings.Repeat(" ", 129<<20), "")
	loop := m.forge("loop", files, payload("loop", `,"messages":["run/a/0"]`), run)
	escapes := m.forge("escapes", files, payload("escapes", `,"content":"\u001b]0;owned\u0007\u009b2J"`), "")
	m.forge("%1b%5b2%4a", files, payload(`\u001b[2J`, ""), "")
	m.forge("broken", files, payload("broken", ""), "", "Agent-Depth: 5")
	m.forge("newer", files, payload("newer", ""), "", "Agent-Format: 99")
	m.origin.Git("update-ref", "refs/agents/editor/checkpoints/turn/1", "main")
	m.origin.Git("update-ref", "refs/agents/some/other/tool", "main")

	said := m.refused(m.sandbox, "fetch")
	m.has("fetch", said, "eve/broken was not fetched", "eve/newer was not fetched", "upgrade", "Fetched eve/loop")
	m.lacks("the refs", m.Git("for-each-ref", "refs/agents"), "editor", "other", "broken")
	m.has("a malformed note", m.Agent("show", malformed), "malformed")
	m.has("a huge note", m.Agent("show", huge), "past the limit")
	m.has("a loop", m.TryAgent("context", loop).Stderr, "loop")
	m.lacks("the output", said+m.Agent("show", escapes)+m.Agent("log", escapes)+m.Agent("sessions"), "\x1b", "\x07", "\u009b")
}

func TestFetchedLineCannotSpoilMySession(t *testing.T) {
	m := onFile(t)
	node := step(m.sandbox, "f", "mine\n")
	m.Agent("push")
	message := strings.Replace(m.Git("log", "-1", "--format=%B", node), "Agent-Seq: 1", "Agent-Seq: 9223372036854775807", 1)
	m.origin.Git("update-ref", mine+"main", m.origin.Stdin(message).Git("commit-tree", "-p", node, node+"^{tree}"))
	m.has("fetch", m.refused(m.sandbox, "fetch"), "not a well-formed node")
	m.equal("the next step's parent", m.Show(m.Checkpoint()).Parent, node)
}

// spoil publishes a real turn that writes a file in a folder, with that folder renamed as plain git lets anyone do.
func (m *team) spoil(eve *sandbox, session, folder string) {
	eve.Git("clean", "-fdq")
	nodes := turn(eve, session, "harmless/planted", "planted\n")
	eve.Agent("push", "--session", session)
	o, key, last := m.origin, "eve@example.com/"+session, nodes[2]
	rename := func(text string) string { return strings.ReplaceAll(text, "harmless", folder) + "\n" }
	node := o.Stdin(o.Git("log", "-1", "--format=%B", last)).Git("commit-tree", "-p", nodes[1], m.tree(rename(o.Git("ls-tree", last))))
	notes := "--ref=agents-shared/" + key
	o.Git("notes", notes, "add", "-C", m.blob(rename(o.Git("notes", notes, "show", last))), node)
	o.Git("update-ref", "refs/agents/"+key+"/main", node)
}

func TestEveryWriterRefusesAnUnsafeTree(t *testing.T) {
	m := onFile(t)
	eve := m.clone("eve", "eve@example.com")
	folders := map[string]string{"git": ".git", "up": "..", "store": ".git-agent"}
	for session, folder := range folders {
		m.spoil(eve, session, folder)
	}
	m.Agent("fetch")
	m.Checkpoint()
	for session := range folders {
		node := "eve@example.com/" + session + "/main"
		for _, args := range [][]string{
			{"checkout", node}, {"checkout", node, "--", "."}, {"checkout", "--to", "../copy", node}, {"pick", node},
			{"score", "--user", "eve@example.com", "--session", session, "--", "true"},
		} {
			m.has(fmt.Sprint(args), m.refused(m.sandbox, args...), "unsafe path")
		}
	}
	m.equal("the files written", m.Try("find", m.Root, "-name", "planted", "-not", "-path", "*/harmless/*").Stdout, "")
}
