package main

import (
	"fmt"
	"strings"
	"time"
)

// An operation is an MCP tool and its Python method, either of which may be missing, with the nearest plain git.
type operation struct {
	tool, method string
	// next prepares the workplace for one more round.
	next func(*workplace) job
	peer func(*workplace) contender
}

// A job is the arguments of one call, and how to check it.
type job struct {
	arguments event // of the tool
	args      []any // of the method
	options   event

	says  string // is in the answer
	holds []byte // if set, is in smallFile afterwards
	then  func() // if set, checks the rest
}

// ids puts the user and the session before a method's other arguments.
func ids(args ...any) []any { return append([]any{"bench", "s"}, args...) }

func fixed(j job) func(*workplace) job { return func(*workplace) job { return j } }

func allNotes(w *workplace) contender { return w.plain("log", "--format=%N", w.notes, w.last) }

func countSteps(w *workplace) contender { return w.plain("rev-list", "--count", w.last) }

func shadowCheckpoint(w *workplace) contender { return w.shadow.checkpoints(smallFile) }

func shadowRewind(w *workplace) contender {
	w.shadow.git("read-tree", "-u", "--reset", "HEAD")
	return w.shadow.rewinds(smallFile)
}

// step records an edit, and returns its node with the file's bytes before and after.
func (w *workplace) step() (node string, before, after []byte) {
	w.agent("checkpoint")
	before = w.read(smallFile)
	w.edit(smallFile)
	return w.agent("checkpoint"), before, w.read(smallFile)
}

// operations has those that only read first, while the session is as it was recorded.
func operations() []operation { return append(readingOperations(), changingOperations()...) }

func readingOperations() []operation {
	return []operation{
		{"log", "", func(w *workplace) job { return job{says: w.last[:8]} },
			func(w *workplace) contender { return w.plain("log", "-n40", "--name-status", w.notes, w.last) }},
		{"", "get_history", func(w *workplace) job { return job{args: ids(), says: fmt.Sprint(w.steps+1, " items")} }, allNotes},
		{"", "get_node", func(w *workplace) job { return job{args: ids(w.last), says: "turn_end"} },
			func(w *workplace) contender { return w.plain("show", w.notes, w.last) }},
		{"", "get_files", fixed(job{args: ids(), says: "pkg1/file6.c"}), allNotes},
		{"", "list_checkpoints", fixed(job{args: ids(), says: "start"}), countSteps},
		{"attempts", "list_branches", fixed(job{args: ids(), says: "main"}), countSteps},
		{"compare", "", func(w *workplace) job {
			return job{arguments: event{"from": w.first, "to": w.last}, says: "+" + brokenMark}
		},
			func(w *workplace) contender { return w.plain("diff", w.first, w.last) }},
		// It also returns the conversation between the two.
		{"", "compare_checkpoints", func(w *workplace) job { return job{args: ids(w.first, w.last), says: rareWord} }, allNotes},
		{"blame", "blame", fixed(job{arguments: event{"path": smallFile}, args: []any{smallFile}, says: "/* "}),
			func(w *workplace) contender { return w.plain("blame", w.last, "--", smallFile) }},
		{"search", "search", fixed(job{arguments: event{"text": rareWord}, args: []any{rareWord}, says: "user_input"}),
			func(w *workplace) contender {
				return w.plain("grep", "-l", "-F", rareWord, "refs/notes/agents/bench/s")
			}},
		{"stats", "stats", fixed(job{says: "read"}), allNotes},
		{"", "sql", func(w *workplace) job {
			return job{args: []any{"select count(*) n from nodes"}, says: fmt.Sprint("'n': ", w.steps+1)}
		}, countSteps},
		// Its message is made from the prompts.
		{"", "squash", fixed(job{options: event{"all": true}, says: "'"}), allNotes},
		{"score", "score", func(w *workplace) job { return job{says: w.last[:8], then: w.newCommand} }, func(w *workplace) contender {
			return contender{name: "git worktree add, remove", run: func() {
				w.git("worktree", "add", "-q", "--detach", ".git/trial", w.last)
				w.git("worktree", "remove", ".git/trial")
			}}
		}},
		{"bisect", "bisect", func(w *workplace) job { return job{says: brokenMark, then: w.newCommand} }, plainBisect},
	}
}

// newCommand keeps the next round from finding its scores in the cache.
func (w *workplace) newCommand() {
	w.git("config", "agent.scoreCommand", fmt.Sprintf("! grep -q %s %s # %d", brokenMark, smallFile, time.Now().UnixNano()))
}

func plainBisect(w *workplace) contender {
	trial := &repo{w.bench, w.path(".git/trial"), w.env}
	return contender{name: "git bisect run, in a new worktree", run: func() {
		w.git("worktree", "add", "-q", "--detach", trial.dir, w.last)
		trial.git("bisect", "start", w.last, w.first)
		check(strings.Contains(trial.git("bisect", "run", "sh", "-c", "! grep -q "+brokenMark+" "+smallFile), "first bad"), "git bisect found nothing")
		w.git("worktree", "remove", trial.dir)
	}}
}

func changingOperations() []operation {
	newName := func() string { return fmt.Sprint("try-", time.Now().UnixNano()) }
	plainBranch := func(w *workplace) contender {
		return contender{name: "git branch", run: func() { w.git("branch", newName(), w.last) }}
	}
	return []operation{
		{"checkpoint", "checkpoint", func(w *workplace) job {
			w.edit(smallFile)
			return job{args: ids(), then: func() { w.checkHolds(graphBranch, smallFile) }}
		}, shadowCheckpoint},
		{"revert", "revert", func(w *workplace) job {
			node, before, _ := w.step()
			return job{arguments: event{"node": node}, args: []any{node}, holds: before}
		}, shadowRewind},
		{"pick", "pick", func(w *workplace) job {
			node, before, after := w.step()
			w.write(smallFile, before)
			return job{arguments: event{"node": node}, args: []any{node}, holds: after}
		}, shadowRewind},
		{"rewind", "rewind", func(w *workplace) job {
			node, _, after := w.step()
			w.edit(smallFile)
			return job{arguments: event{"node": node}, args: []any{node}, holds: after}
		}, shadowRewind},
		{"undo_rewind", "undo", func(w *workplace) job {
			node, _, after := w.step()
			w.agent("checkout", node+"~1")
			return job{holds: after}
		}, shadowRewind},
		{"branch", "create_branch", func(w *workplace) job {
			name := newName()
			return job{arguments: event{"name": name}, args: ids(name), then: func() { w.git("rev-parse", "refs/agents/bench/s/"+name) }}
		}, plainBranch},
		{"finish_attempt", "abandon_branch", func(w *workplace) job {
			name, reason := newName(), newName()
			w.agent("branch", name)
			return job{arguments: event{"name": name, "abandon": true, "reason": reason}, args: ids(name, reason), then: func() {
				check(strings.Contains(w.agent("branch", "--json"), reason), "the attempt was not abandoned")
			}}
		}, plainBranch},
	}
}
