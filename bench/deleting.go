package main

import (
	"os"
	"strings"
)

func init() { register("deleting", benchDeleting) }

// A workload is a repository's size: sessions of 100 nodes, each of which ends with a changed file.
type workload struct {
	name            string
	files, sessions int
}

var workloads = []workload{{"300 nodes", 100, 3}, {"10,000 nodes in 100 sessions", 1000, 100}}

// benchDeleting times what rewrites or removes history, each time in a new copy of the repository.
func benchDeleting(b *bench) {
	const secret = "open sesame"
	for _, w := range workloads {
		original := b.usedFor(b.small(w.files), w.sessions).with("GIT_AGENT_WATCH=0")
		user, session := historyNames(0)
		key := user + "/" + session
		original.write("conf", []byte(secret))
		original.record(event{"type": "tool_result", "content": secret, "user": user, "session": session}.line())
		must(os.Remove(original.path("conf")))

		var r *repo
		var out string
		fresh := func() {
			r = b.scratch().with("GIT_AGENT_WATCH=0")
			r.run("cp", "-a", original.dir+"/.", ".")
		}
		sessionsLeft := func(want int) func() {
			return func() { checkCount("sessions", r.git("for-each-ref", "refs/agent-pins"), want) }
		}
		gone := func() {
			check(!strings.Contains(r.git("cat-file", "--batch-all-objects", "--unordered", "--batch"), secret), "the repository still holds the text")
		}
		agent := func(verify func(), args ...string) contender {
			return contender{prepare: fresh, run: func() { out = r.agent(args...) }, verify: verify}
		}
		dropAndPrune := func(name string, want int, patterns ...string) contender {
			return contender{name: name, prepare: fresh, verify: sessionsLeft(want), run: func() {
				r.deleteRefs(patterns...)
				r.git("gc", "-q", "--prune=now")
			}}
		}
		t := b.raceFor(0, min(3, *roundsFlag),
			agent(func() { checkCount("lines of gc", out, w.sessions+1) }, "gc", "--json"),
			contender{name: "`git gc`", prepare: fresh, run: func() { r.git("gc", "-q") }, verify: sessionsLeft(w.sessions)},
			agent(func() { sessionsLeft(w.sessions - 1)(); gone() }, "sessions", "--delete", key),
			agent(func() { sessionsLeft(w.sessions)(); gone() }, "redact", "--user", user, "--session", session, secret),
			dropAndPrune("delete its refs, `git gc --prune=now`", w.sessions-1, "refs/agents/"+key, "refs/agent-pins/"+key, "refs/notes/agents/"+key),
			agent(func() { sessionsLeft(0)(); gone() }, "purge", "--force"),
			dropAndPrune("delete all refs, `git gc --prune=now`", 0, "refs/agents", "refs/agent-pins", "refs/notes"),
		)
		b.beside("`gc` at "+w.name, t[0], t[1])
		b.beside("`sessions --delete` at "+w.name, t[2], t[4])
		b.beside("`redact` in one session at "+w.name, t[3], t[4])
		b.beside("`purge` at "+w.name, t[5], t[6])
	}
}
