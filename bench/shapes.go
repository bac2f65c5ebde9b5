package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strings"
)

func init() {
	register("shapes", benchShapes)
	register("long-session", benchLongSession)
}

// A shape is a tree that is unlike the Linux tree.
type shape struct {
	name  string
	files int
	file  func(i int) (name string, content []byte)
}

var shapes = []shape{
	{"40,000 tiny files in 10,000 folders", 40_000, func(i int) (string, []byte) {
		return fmt.Sprintf("%d/%d/%d", i/400, i/4%100, i%4), fmt.Append(nil, i%100)
	}},
	{"one folder of 50,000", 50_000, func(i int) (string, []byte) { return fmt.Sprint("flat/", i), fmt.Append(nil, i%100) }},
	{"8 MB binaries", 8, func(i int) (string, []byte) {
		noise := make([]byte, 8<<20)
		rand.Read(noise)
		return fmt.Sprint(i, ".bin"), noise
	}},
	{"300 folders deep", 300, func(i int) (string, []byte) { return strings.Repeat("d/", i) + "f", fmt.Append(nil, i) }},
}

// shaped returns a new repository with one commit of that shape, and the name of its last file.
func (b *bench) shaped(s shape) (r *repo, last string) {
	r = b.scratch()
	for i := range s.files {
		var content []byte
		last, content = s.file(i)
		r.write(last, content)
	}
	r.commitAll()
	r.refreshIndex()
	return r, last
}

// benchShapes times recording and rewinding. The aim is to be no slower than shadow git on any shape.
func benchShapes(b *bench) {
	for _, shape := range shapes {
		ours, last := b.shaped(shape)
		theirs, _ := b.shaped(shape)
		peer := newShadow(theirs)
		t := b.raceFor(2, 7, ours.rewinds(last), peer.rewinds(last))
		b.faster("Rewind, "+shape.name, 1, t[0], t[1])
		scanned, _ := b.shaped(shape) // a clone with no recorder, as its users have
		t = b.raceFor(2, 7, ours.checkpoints(last), scanned.with("GIT_AGENT_WATCH=0").checkpoints(last), peer.checkpoints(last))
		b.faster("Checkpoint, "+shape.name, 1, t[0], t[2])
		b.faster("Checkpoint by scan, "+shape.name, 1, t[1], t[2])
	}
}

// benchLongSession times the commands that read, on one session of 10,000 steps, beside the nearest plain git.
func benchLongSession(b *bench) {
	r, text := b.small(1000), newProse()
	var ids []string
	for range 100 {
		var turn bytes.Buffer
		turn.Write(event{"type": "user_input", "content": map[string]string{"text": text.next(200)}}.line())
		for range 98 {
			turn.Write(modelEvent(text).line())
		}
		turn.Write(event{"type": "turn_end"}.line())
		r.edit(smallFile)
		ids = append(ids, r.record(turn.Bytes())...)
	}
	r.settle()
	first, tip := ids[0], ids[len(ids)-1]
	notes := "--notes=" + r.git("for-each-ref", "--format=%(refname)", "refs/notes/agents/")
	for _, pair := range [][2]string{
		{"log -n 20", "log -n 20 --name-status " + notes + " " + tip},
		{"log --graph", "log --graph --name-status " + notes + " " + tip},
		{"show @", "show " + notes + " " + tip},
		{"diff --stat " + first + " @", "diff --stat " + first + " " + tip},
		{"context @", "log --format=%N " + notes + " " + tip},
		{"status", "status"},
		{"branch", "rev-list --count " + tip},
		{"sessions", "rev-list --count --all"},
		{"ls-tree @", "ls-tree -r -t " + tip},
		{"export", "log --format=%N " + notes + " " + tip},
	} {
		command := func(name string, run func(...string) string, args string) contender {
			return contender{name: name, run: func() { check(run(strings.Fields(args)...) != "", "%s printed nothing", args) }}
		}
		verb, _, _ := strings.Cut(pair[1], " ")
		t := b.raceFor(1, 5, command("", r.agent, pair[0]), command("git "+verb, r.git, pair[1]))
		b.beside("`"+strings.Replace(pair[0], first, "FIRST", 1)+"`, 10,000 steps", t[0], t[1])
	}
}
