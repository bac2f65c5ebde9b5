package main

import "fmt"

func init() {
	register("bundle", func(b *bench) {
		benchBundle(b, 100)
		benchBundle(b, 5000)
	})
}

// longSession returns a clone with one session, whose turns have ten steps and edit a file.
func (b *bench) longSession(origin *repo, steps int) *repo {
	r, text := b.cloneOf(origin), newProse()
	for range steps / 10 {
		events := event{"type": "user_input", "content": text.next(200)}.line()
		for range 8 {
			events = append(events, modelEvent(text).line()...)
		}
		r.record(events)
		r.edit(smallFile)
		r.record(event{"type": "tool_result", "content": text.next(200)}.line())
	}
	return r
}

func benchBundle(b *bench, steps int) {
	origin := b.small(100)
	source := b.longSession(origin, steps)
	source.settle()
	ours, plain := b.scratch().path("ours.bundle"), b.scratch().path("plain.bundle")
	t := b.raceFor(0, min(5, *roundsFlag), contender{
		run:    func() { source.agent("export", "-o", ours) },
		verify: func() { source.git("bundle", "verify", "-q", ours) },
	}, contender{
		name: "`git bundle create`",
		run: func() {
			source.git("bundle", "create", "-q", plain, "--glob=refs/agents", "--glob=refs/notes", "^HEAD")
		},
		verify: func() { source.git("bundle", "verify", "-q", plain) },
	})
	b.beside(fmt.Sprintf("`export` of a bundle of %d steps, scanning included", steps), t[0], t[1])

	var r *repo
	newClone := func() {
		r = b.scratch()
		r.git("clone", "-q", origin.dir, ".")
	}
	arrived := func() { checkCount("nodes", r.git("rev-list", "--glob=refs/agents", "--not", "HEAD"), steps) }
	t = b.raceFor(0, min(3, *roundsFlag),
		contender{prepare: newClone, run: func() { r.agent("import", ours) }, verify: arrived},
		contender{name: "`git fetch` from it", prepare: newClone, run: func() { r.git("fetch", "-q", ours, "refs/*:refs/*") }, verify: arrived})
	b.beside("`import` of that bundle, indexing included", t[0], t[1])
}
