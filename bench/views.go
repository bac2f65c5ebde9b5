package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"syscall"
)

func init() {
	register("mount-shapes", benchMountShapes)
	register("attempts", benchAttempts)
	register("long-attempts", benchLongAttempts)
}

// printing returns a contender whose output must hold a text.
func printing(name, want string, run func() string) contender {
	var out string
	return contender{name: name, run: func() { out = run() }, verify: func() {
		check(strings.Contains(out, want), "%q printed %.300q, without %q", name, out, want)
	}}
}

// after returns the contender with something to do before each run.
func (c contender) after(prepare func()) contender {
	c.prepare = prepare
	return c
}

// benchMountShapes times the usual tools on two nodes that are one file apart.
func benchMountShapes(b *bench) {
	for _, shape := range shapes {
		r, last := b.shaped(shape)
		older := r.agent("checkpoint")
		r.write(last, append(r.read(last), "\na needle\n"...))
		newer := r.agent("checkpoint")
		r.stopRecorder()
		m := r.mountPoint()
		for _, job := range []struct{ tool, ours, theirs, want string }{
			{"ls -l", `ls -l "$2/$4"`, `git ls-tree -l "$6" "$4/"`, path.Base(last)},
			{"diff -rq", `diff -rq "$1" "$2" || test $? = 1`, `git diff --name-only "$5" "$6"`, last},
			{"cat", `cat "$2/$3" | tail -1`, `git cat-file blob "$6:$3" | tail -1`, "a needle"},
			{"grep -r", `grep -rl 'a needle' "$2"`, `git grep -l 'a needle' "$6"`, last},
		} {
			shell := func(script string) func() string {
				return func() string {
					return r.shell(script, m.tree(older), m.tree(newer), last, path.Dir(last), older, newer)
				}
			}
			peer := "git " + strings.Fields(job.theirs)[1]
			t := b.raceFor(0, 3, printing("", job.want, shell(job.ours)).after(m.remount), printing(peer, job.want, shell(job.theirs)))
			b.beside(fmt.Sprintf("Mount: `%s`, fresh mount, %s", job.tool, shape.name), t[0], t[1])
		}
		m.unmount()
	}
}

// serve starts git agent web for as long as the benchmark lasts, and returns the page's address.
func (r *repo) serve() string {
	server := r.command("git", "agent", "web")
	out := get(server.StdoutPipe())
	must(server.Start())
	r.bench.cleanup(func() {
		must(server.Process.Signal(syscall.SIGTERM))
		_ = server.Wait() // git reports the signal that it passed on
	})
	return strings.TrimSpace(get(bufio.NewReader(out).ReadString('\n')))
}

// asking returns a contender that makes one of the page's calls.
func asking(page, call, query, want string) contender {
	address := get(url.Parse(page))
	address.Path, address.RawQuery = "/api/"+call, address.RawQuery+"&"+query
	return printing("", want, func() string {
		response := get(http.Get(address.String()))
		defer response.Body.Close()
		return string(get(io.ReadAll(response.Body)))
	})
}

// toolCall records a call that does something to the files, and returns its result.
func (r *repo) toolCall(do func()) string {
	r.record(event{"type": "tool_call", "content": event{"tool": "shell", "input": event{"command": "./tidy --all"}}}.line())
	do()
	return r.record(event{"type": "tool_result", "content": "done"}.line())[0]
}

// raceGit reports a command of ours beside a script for plain git. Either must print want.
func (r *repo) raceGit(name string, ours contender, peer, script, want string, args ...string) {
	t := r.bench.raceFor(1, 3, ours, printing(peer, want, func() string { return r.shell(script, args...) }))
	r.bench.beside(name, t[0], t[1])
}

// plainSquash makes a commit on HEAD of the changes that lead to a node, whoever made them.
const plainSquash = `export GIT_INDEX_FILE=.git/squash; git read-tree HEAD &&
	git diff $(git rev-list --max-parents=0 $1) $1 | git apply --cached && git commit-tree -p HEAD -m Squashed $(git write-tree)`

// benchAttempts takes a step that changed one file, and one that changed all, after a person has edited the same files.
func benchAttempts(b *bench) {
	const files = 1000
	for _, changed := range []int{1, files} {
		ours, theirs, text := b.scratch(), b.scratch(), newProse()
		name := func(i int) string { return fmt.Sprintf("pkg%d/file%d.c", i/20, i%20) }
		bodies := make([]string, files)
		for i := range bodies {
			bodies[i] = strings.ReplaceAll(text.next(4000), "e ", "e\n") + "\n"
		}
		write := func(r *repo, count int, first, last string) {
			for i, body := range bodies[:count] {
				r.write(name(i), []byte(first+body+last))
			}
		}
		for _, r := range []*repo{ours, theirs} {
			write(r, files, "", "")
			r.commitAll()
		}
		const agents, persons = "by the agent\n", "by a person\n"
		step := ours.toolCall(func() { write(ours, changed, agents, "") })
		write(theirs, changed, agents, "")
		theirs.git("commit", "-qam", "Step")
		commit := theirs.git("rev-parse", "HEAD")

		what := fmt.Sprintf(", a step that changed %d of %d files", changed, files)
		ours.raceGit("`squash`"+what, printing("", name(changed-1), func() string { return ours.agent("squash", "--json", step) }),
			"git apply and commit-tree", plainSquash, "", step)
		ours.raceGit("The page opens it"+what, asking(ours.serve(), "step", "node="+step, `+by the agent`), "git show", `git show $1`, "+"+agents, step)

		for _, job := range []struct{ ours, theirs, before, after string }{{"revert", "revert", agents, ""}, {"pick", "cherry-pick", "", agents}} {
			merged := func(r *repo) func() {
				return func() {
					for i, body := range bodies[:changed] {
						check(string(r.read(name(i))) == job.after+body+persons, "%s left %s wrong in %s", job.ours, name(i), r.dir)
					}
				}
			}
			t := b.raceFor(0, 3, contender{
				prepare: func() { write(ours, changed, job.before, persons); ours.agent("checkpoint") },
				run:     func() { ours.agent(job.ours, step) }, verify: merged(ours),
			}, contender{
				name: "git " + job.theirs,
				prepare: func() {
					write(theirs, changed, job.before, persons)
					theirs.git("commit", "--allow-empty", "-qam", "Edit")
				},
				run: func() { theirs.git(job.theirs, commit) }, verify: merged(theirs),
			})
			b.beside("`"+job.ours+"` into edited files"+what, t[0], t[1])
		}
	}
}

// benchLongAttempts times the same commands, and the page's calls, on a session of 10,000 steps.
func benchLongAttempts(b *bench) {
	const turns, breaking = 100, 61
	r, text := b.small(1000), newProse()
	var results []string
	for turn := range turns {
		events := event{"type": "user_input", "content": fmt.Sprintf("request%03d %s", turn, text.next(200))}.line()
		for range 97 {
			events = append(events, modelEvent(text).line()...)
		}
		r.record(events)
		results = append(results, r.toolCall(func() {
			r.edit(fmt.Sprintf("pkg%d/file1.c", turn%50))
			if turn == breaking {
				r.write("broken", nil)
			}
		}))
	}
	r.settle()
	first, tip, page := results[0], results[turns-1], r.serve()
	notes := r.git("for-each-ref", "--format=%(refname)", "refs/notes/agents/")
	agent := func(want string, args ...string) contender {
		return printing("", want, func() string { return r.agent(args...) })
	}
	const long = ", 10,000 steps"
	r.raceGit("The page loads the graph"+long, asking(page, "session", "", tip), "git log", `git log --name-status $1`, tip, tip)
	r.raceGit("The page opens a step"+long, asking(page, "step", "node="+tip, "pkg49/file1.c"), "git show", `git show --notes=$2 $1`, "pkg49/file1.c", tip, notes)
	r.raceGit("The page compares the first and last step"+long, asking(page, "compare", "a="+first+"&b="+tip, "broken"),
		"git diff and log", `git diff $1 $2; git log --notes=$3 $1..$2`, "broken", first, tip, notes)
	r.raceGit("The page searches"+long, asking(page, "search", "text=request042", "request042"), "git grep", `git grep request042 $1`, "request042", notes)
	r.raceGit("`squash`"+long, agent("broken", "squash", "--json", "main"),
		"git apply and commit-tree", plainSquash, "", tip)
	r.raceGit("`blame`"+long, agent("request050", "blame", "pkg0/file1.c"), "git blame", `git blame $1 -- pkg0/file1.c`, results[50][:8], tip)
	r.raceGit("`revert --dry-run` of the last turn"+long, agent("pkg49/file1.c", "revert", "--dry-run"),
		"git apply", `git show $1 | git apply --reverse --check --verbose 2>&1`, "pkg49/file1.c", tip)
	r.raceGit("`bisect`"+long, agent(results[breaking], "bisect", "--json", "--fresh", "--", "test", "!", "-e", "broken"), "git bisect in a new worktree",
		`git worktree add -q --detach "$3" $2; git -C "$3" bisect start $2 $1; git -C "$3" bisect run test ! -e broken; git worktree remove "$3"`,
		results[breaking]+" is the first bad commit", first, tip, b.scratch().path("bisect"))
}
