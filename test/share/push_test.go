package share

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"git-agent/test/testkit"
)

func TestTeammateChecksOutAnyAttempt(t *testing.T) {
	onEachTransport(t, func(m *team) {
		start := m.Record(event("user_input", "fix the login"), event("llm_call", nil, "messages", messages("one", "two")))[1]
		deadEnd := step(m.sandbox, "f", "dead end\n")
		m.Agent("checkout", start)
		good := step(m.sandbox, "dir/g", "good\n")
		step(m.sandbox, "other", "of another session\n", "--session", "other")
		m.has("push", m.Agent("push", "origin", "default"), "Pushed")
		m.has("a second push", m.Agent("push", "origin", "default"), "up to date")
		m.lacks("the remote", objects(m.origin), "of another session")
		m.origin.Fsck()

		bob := m.clone("bob", "bob@example.com")
		m.has("fetch", bob.Agent("fetch"), "Fetched dev@example.com/default")
		m.has("a second fetch", bob.Agent("fetch"), "Up to date")
		m.equal("the log", bob.Agent("log", "--all", "--json"), m.Agent("log", "--all", "--json", "--session", "default"))
		m.has("the conversation", bob.Agent("context", good), "one", "two")
		for _, node := range []string{deadEnd, good} {
			bob.Agent("checkout", node)
			bob.Same("the files", bob.Disk(), m.Tree(node))
		}
		bob.Fsck()
		m.equal("tags and branches", bob.Git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/tags"), "refs/heads/main")
	})
}

func TestPlainGitReadsAPushedSession(t *testing.T) {
	onEachTransport(t, func(m *team) {
		m.Record(event("user_input", "fix the login"))
		m.Agent("push")
		plain := m.clone("plain")
		plain.Git("fetch", "-q", "origin", "refs/agents/*:refs/agents/*", "refs/notes/agents-shared/*:refs/notes/agents-shared/*")
		m.has("git log", plain.Git("log", "--notes=agents-shared/"+testkit.User+"/default", mine+"main"), "fix the login")
	})
}

func TestPushAllTakesOnlyMine(t *testing.T) {
	m := onFile(t)
	bob := m.clone("bob", "bob@example.com")
	step(bob, "b", "bob\n")
	bob.Agent("push")
	m.Agent("fetch")
	step(m.sandbox, "f", "one\n", "--session", "one")
	step(m.sandbox, "f", "two\n", "--session", "two")
	m.has("a push with two live sessions", m.refused(m.sandbox, "push"), "several sessions")
	second := m.addRemote("second")
	m.Git("push", "-q", "second", "main")
	m.Agent("push", "second", "--all")
	m.has("the refs", agentRefs(second), "/one/main", "/two/main")
	m.lacks("the refs", agentRefs(second), "bob")

	carol := m.clone("carol")
	carol.Agent("fetch", m.url("second"), "tw")
	m.has("the sessions", carol.Agent("sessions"), "two")
	m.lacks("the sessions", carol.Agent("sessions"), "one")
	m.has("an unknown name", carol.TryAgent("fetch", "origin", "nothing").Stderr, "no session on origin")
}

func TestDryRun(t *testing.T) {
	m := onFile(t)
	m.Sh("echo wip >wip; git add wip; git commit -qm 'my unpushed commit'; git mv f moved")
	step(m.sandbox, "new", "scratch\n")
	m.Record(event("llm_response", "use "+token(1)))
	before := objects(m.origin)
	out := m.Agent("push", "--dry-run")
	m.has("the dry run", out, "Would push", "wip  (1 version, 4 bytes, committed but not pushed)", "new  (1 version, 8 bytes)", "masked  GitHub token")
	m.lacks("the dry run", out, token(1), "moved")
	m.equal("the remote", objects(m.origin), before)
	m.Agent("push")
	m.lacks("the remote", objects(m.origin), "my unpushed commit")
}

func TestTwoClonesExtendOneBranch(t *testing.T) {
	onEachTransport(t, func(m *team) {
		step(m.sandbox, "f", "shared\n")
		m.Agent("push")
		laptop := m.clone("laptop")
		laptop.Agent("fetch")
		step(laptop, "f", "laptop 1\n")
		theirs := laptop.Record(event("llm_call", nil, "messages", messages("on the laptop"), "session", "default"))[0]
		laptop.Agent("push")
		ours := m.Record(event("llm_call", nil, "messages", messages("on the desktop")))[0]
		m.has("push", m.Agent("push"), "two clones extended main")

		m.has("fetch", m.Agent("fetch"), "the other line is kept as main+")
		m.equal("the position", m.Show("@").ID, ours)
		next := m.Show(step(m.sandbox, "f", "desktop 2\n"))
		m.equal("the next step", []string{next.Parent, next.Branch}, []string{ours, "main"})
		m.has("their conversation", m.Agent("context", theirs), "on the laptop")
		m.Agent("push")
		laptop.Agent("fetch")
		m.has("my conversation", laptop.Agent("context", ours), "on the desktop")
		m.equal("the laptop's position", laptop.Show("@").ID, theirs)
		for _, s := range []*sandbox{m.sandbox, laptop} {
			m.has("a further push", s.Agent("push"), "up to date")
			m.has("a further fetch", s.Agent("fetch"), "Up to date")
		}
		for _, s := range []*sandbox{m.sandbox, laptop, m.origin} {
			m.equal("the branches", len(strings.Fields(s.Git("for-each-ref", "--format=x", mine))), 2)
		}
	})
}

func TestFetchLeavesMyPositionAtMyFiles(t *testing.T) {
	m := onFile(t)
	here := step(m.sandbox, "f", "here\n")
	m.Agent("push")
	laptop := m.clone("laptop")
	laptop.Agent("fetch")
	ahead := step(laptop, "f", "ahead\n")
	laptop.Agent("push")

	m.Agent("fetch")
	m.equal("the branch", m.Show("main").ID, ahead)
	m.equal("the position", m.Show("@").ID, here)
	next := m.Show(step(m.sandbox, "g", "mine\n"))
	m.equal("the next step's parent", next.Parent, here)
	m.equal("the branch", m.Show("main").ID, ahead)
	m.equal("the position", m.Show("@").ID, next.ID)
}

func TestNewCloneAtTheSamePath(t *testing.T) {
	m := onFile(t)
	var nodes []string
	for _, text := range []string{"first run", "second run"} {
		m.Remove(m.Root + "/ci")
		ci := m.clone("ci")
		nodes = append(nodes, ci.Record(event("llm_call", nil, "messages", messages(text)))[0])
		ci.Agent("push")
	}
	m.Agent("fetch")
	m.has("the first", m.Agent("context", nodes[0]), "first run")
	m.has("the second", m.Agent("context", nodes[1]), "second run")
}

func TestEightClonesPushAtOnce(t *testing.T) {
	onEachTransport(t, func(m *team) {
		var clones []*sandbox
		var nodes []string
		for i := range 8 {
			c := m.clone(fmt.Sprint("clone", i)).Env("GIT_AGENT_WATCH=0")
			c.Write("f", fmt.Sprintln("clone", i))
			text := messages(fmt.Sprint("said in ", i))
			nodes = append(nodes, c.Record(event("llm_call", nil, "messages", text, "session", "one"), event("llm_call", nil, "messages", text, "session", fmt.Sprint("own", i)))...)
			clones = append(clones, c)
		}
		var pushes sync.WaitGroup
		for _, c := range clones {
			pushes.Go(func() {
				if r := c.TryAgent("push", "--all"); r.Code != 0 {
					m.t.Errorf("push: %s", r)
				}
			})
		}
		pushes.Wait()
		m.Agent("fetch")
		for i, node := range nodes {
			m.has("a conversation", string(m.Show(node).Messages), fmt.Sprint("said in ", i/2))
		}
		m.equal("the nodes of the one session", len(m.Log("--all", "--session", "one")), 8)
		m.origin.Fsck()
	})
}

func TestInterruption(t *testing.T) {
	onEachTransport(t, func(m *team) {
		m.UseCrashBuild()
		bob := m.clone("bob", "bob@example.com")
		// Each round kills both commands one step later, until neither gets that far.
		for n, killed := 1, true; killed; n++ {
			crash, node := fmt.Sprint("GIT_AGENT_CRASH_AT=", n), step(m.sandbox, "f", fmt.Sprintln(n))
			killed = m.Env(crash).TryAgent("push").Code != 0
			m.origin.Fsck()
			notes := m.origin.Try("git", "notes", "--ref=agents-shared/"+testkit.User+"/default", "show", node)
			m.equal("whether the note arrived, as the node did or did not", notes.Code == 0, strings.Contains(agentRefs(m.origin), node))
			m.Agent("push")

			killed = bob.Env(crash).TryAgent("fetch").Code != 0 || killed
			bob.Agent("fetch")
			bob.Fsck()
			m.equal("the fetched log", bob.Agent("log", "--json"), m.Agent("log", "--json"))
			if n == 1 && !killed {
				m.t.Fatal("nothing was killed")
			}
		}
	})
}

func TestLockOfAKilledFetch(t *testing.T) {
	m := onFile(t)
	node := step(m.sandbox, "f", "one\n")
	m.Agent("push")
	bob := m.clone("bob")
	bob.Write(".git/refs/agent-remotes/origin/agents/"+testkit.User+"/default/main.lock", "")
	bob.Agent("fetch")
	m.equal("the node", bob.Show("@").ID, node)
}

func TestHostThatRefusesOurRefs(t *testing.T) {
	onEachTransport(t, func(m *team) {
		node := step(m.sandbox, "f", "one\n")
		for _, allowed := range []string{"refs/heads/*|refs/agents/*", "refs/heads/*"} {
			m.origin.Write("hooks/update", "#!/bin/sh\ncase $1 in "+allowed+") ;; *) echo not here; exit 1;; esac\n")
			m.Check(os.Chmod(m.origin.Path("hooks/update"), 0o755))
			m.has("the refusal", m.refused(m.sandbox, "push"), "nothing was published", "agent.refPrefix", "bundle")
			m.equal("the remote's refs", agentRefs(m.origin), "")
		}
		m.Git("config", "--global", "agent.refPrefix", "refs/heads/agent-history")
		m.Agent("push")
		bob := m.clone("bob")
		bob.Agent("fetch")
		m.equal("the node", bob.Show("@").ID, node)
	})
}

func TestBundle(t *testing.T) {
	m := onFile(t)
	node := step(m.sandbox, "f", "one\n")
	m.Record(event("llm_response", "use "+token(1)))
	bundle := m.Root + "/s.bundle"
	m.Agent("export", "-o", bundle)
	bob := m.clone("bob")
	bob.Git("bundle", "verify", bundle)
	bob.Agent("import", bundle)
	bob.Agent("checkout", node)
	m.equal("the file", bob.Read("f"), "one\n")
	m.lacks("the clone", objects(bob), token(1))
	m.has("a second import", bob.Agent("import", bundle), "Up to date")

	m.In(m.Root).Git("init", "-q", "stranger")
	m.has("an import without the history", m.In(m.Root+"/stranger").TryAgent("import", bundle).Stderr, "git fetch")
	step(m.sandbox, "key", token(2))
	m.has("an export with a secret in a file", m.refused(m.sandbox, "export", "-o", bundle+"2", "--format", "bundle"), "key:1")
}

func TestHostHistory(t *testing.T) {
	onEachTransport(t, func(m *team) {
		m.Sh("echo closed source >private; git add private; git commit -qm private; git push -q")
		step(m.sandbox, "f", "one\n")
		public := m.addRemote("public")
		m.has("a push to an empty remote", m.refused(m.sandbox, "push", "public"), "lacks that history", "agent.remote")
		m.Git("push", "-q", "public", "main~:refs/heads/main")
		m.refused(m.sandbox, "push", "public")
		m.lacks("the remote", objects(public), "closed source")

		// Tracking refs say that origin has it all, but origin is now another repository.
		empty := m.addRemote("empty")
		m.Git("remote", "set-url", "origin", m.url("empty"))
		m.refused(m.sandbox, "push", "origin")
		m.equal("the other repository", objects(empty), "")

		m.Git("config", "agent.remote", "empty")
		m.has("a push to agent.remote", m.Agent("push"), "to empty", "2 commits")
		empty.Git("fsck", "--strict")
	})
}

func TestRemoteThatHasMovedOn(t *testing.T) {
	onEachTransport(t, func(m *team) {
		step(m.sandbox, "f", "one\n")
		m.clone("bob").Sh("echo more >g; git add g; git commit -qm more; git push -q")
		m.lacks("push", m.Agent("push"), "commit")
	})
}

func TestRemoteThatHeldTheBaseWhenTheSessionBegan(t *testing.T) {
	m := onFile(t)
	m.Sh("git switch -qc topic; git commit -qm topic --allow-empty; git push -qu origin topic")
	step(m.sandbox, "f", "one\n")
	m.Git("push", "-q", "origin", ":topic")
	m.origin.Git("gc", "-q", "--prune=now")
	m.has("push", m.Agent("push"), "1 commit")
}

func TestShallowCloneAndSHA256(t *testing.T) {
	m := onFile(t)
	m.In(m.Root).Sh(`git init -q --object-format=sha256 wide; git init -q --bare --object-format=sha256 wide.git; cd wide
		echo "$1" >fixture; git add .; git commit -qm one; git commit -qm two --allow-empty; git push -q ../wide.git main
		cd ..; git clone -q --depth 1 "file://$ROOT/wide.git" shallow`, token(1))
	shallow, wide := m.In(m.Root+"/shallow"), m.In(m.Root+"/wide")
	node := step(shallow, "g", "one\n")
	shallow.Agent("push")
	shallow.Git("config", "agent.allowPath", "fix*") // a bundle holds the whole tree
	shallow.Agent("export", "-o", "../s.bundle")
	wide.Agent("import", "../s.bundle")
	m.has("a fetch after the import", wide.Agent("fetch", "../wide.git"), "Up to date")
	m.equal("the node", wide.Show("@").ID, node)
}

func TestNoRemote(t *testing.T) {
	m := onFile(t)
	m.Checkpoint()
	m.has("a remote that is not there", m.TryAgent("push", "nowhere").Stderr, "cannot read from nowhere", "hint:")
	m.Git("remote", "remove", "origin")
	m.has("no remote", m.TryAgent("fetch").Stderr, "no remote", "agent.remote")
}

func TestSessionDeletedAndBegunAgain(t *testing.T) {
	m := onFile(t)
	m.Record(event("llm_call", nil, "messages", messages("the first life")))
	m.Agent("push")
	m.Agent("sessions", "--delete", "default")
	node := m.Record(event("llm_call", nil, "messages", messages("the second life")))[0]
	m.Agent("push")
	bob := m.clone("bob")
	bob.Agent("fetch")
	m.has("the conversation", bob.Agent("context", node), "the second life")
}

func TestDeletedBranchStaysDeleted(t *testing.T) {
	m := onFile(t)
	start := m.Checkpoint()
	step(m.sandbox, "f", "regretted\n")
	m.Agent("checkout", start)
	step(m.sandbox, "f", "kept\n")
	m.Agent("push")
	bob := m.clone("bob", "bob@example.com")
	bob.Agent("fetch")
	m.Agent("branch", "--delete", "main")
	m.refused(m.sandbox, "fetch")
	m.Agent("push", "--replace")
	m.refused(bob, "push")
	bob.Agent("fetch")
	m.lacks("the branches", agentRefs(m.origin)+agentRefs(bob), "/main")
}

func TestManySessionsAtOnce(t *testing.T) {
	onEachTransport(t, func(m *team) {
		var events []string
		for i := range 50 {
			events = append(events, event("user_input", "hi", "session", fmt.Sprint("s", i)))
		}
		m.Record(events...)
		m.Agent("push", "--all")
		// A tag shows that what is packed already stays. A foreign ref is in the way of one session.
		for _, foreign := range []string{"refs/agents/other/tool", "refs/agents/" + testkit.User + "/s7"} {
			bob := m.clone("bob"+foreign[len(foreign)-1:], "bob@example.com")
			bob.Sh(`git tag -am one v1; git pack-refs --all; git update-ref "$1" HEAD`, foreign)
			before, want := bob.Git("show-ref", "--dereference"), 50
			if r := bob.TryAgent("fetch"); strings.HasSuffix(foreign, "s7") {
				m.has("fetch", r.Stderr, "s7 was not fetched")
				want--
			}
			m.equal("the sessions", strings.Count(bob.Agent("sessions", "--json"), `"steps":1`), want)
			m.has("the refs", bob.Git("show-ref", "--dereference"), strings.Split(before, "\n")...)
			bob.Record(event("user_input", "more", "user", testkit.User, "session", "s1"))
			m.equal("the nodes", len(bob.Log("--session", "s1")), 2)
			bob.Git("pack-refs", "--all")
			bob.Fsck()
		}
	})
}
