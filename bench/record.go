package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

func init() {
	register("record", benchRecord)
	register("scale", benchScale)
	register("growth", benchGrowth)
}

func benchRecord(b *bench) {
	const count = 20000
	var events []byte
	var last string
	text := newProse()
	for range count {
		e := modelEvent(text)
		events, last = append(events, e.line()...), e.text()
	}
	stream := fastImportStream(events)

	var r *repo
	var nodes []string
	fresh := func() { r = b.small(20) }
	checkNodes := func() {
		checkCount("nodes", r.git("rev-list", "--glob=refs/agents", "--not", "HEAD"), count)
	}
	t := b.raceFor(1, min(3, *roundsFlag), contender{
		prepare: fresh,
		run:     func() { nodes = r.record(events) },
		verify: func() {
			check(len(nodes) == count, "record printed %d ids for %d events", len(nodes), count)
			checkNodes()
			checkCount("log entries", r.agent("log", "--json"), count)
			r.checkShows(nodes[count-1], last)
			r.stopRecorder() // its packing and indexing must not slow the peer
		},
	}, contender{
		name:    "`git fast-import`",
		prepare: fresh,
		run:     func() { r.pipe(bytes.NewReader(stream), "git", "fast-import", "--quiet") },
		verify: func() {
			checkNodes()
			checkCount("notes", r.git("notes", "--ref=agents/bench/import", "list"), count)
		},
	})
	b.faster("`record` of 20,000 model events of 1 KB", 2, t[0], t[1])
}

func benchScale(b *bench) {
	// Both sides work on a session of 100 nodes; only the history around it differs.
	side := func(name string, sessions int) []contender {
		r, nodes := b.history(sessions)
		middle := sessions / 2
		user, session := historyNames(middle)
		r, nodes = r.with("GIT_AGENT_USER="+user, "GIT_AGENT_SESSION="+session), nodes[100*middle:][:100]
		tip, shown, text := nodes[99], nodes[50], newProse()
		checkCount("log entries", r.agent("log", "-n", "20", "--json"), 20)

		var out, sent string
		var line []byte
		return []contender{{
			name: name,
			run:  func() { out = r.agent("log", "-n", "20") },
			verify: func() {
				for _, node := range nodes[80:] {
					check(strings.Contains(out, node[:7]), "log -n 20 left out %s", node)
				}
			},
		}, {
			name:   name,
			run:    func() { out = r.agent("show", shown) },
			verify: func() { check(strings.Contains(out, shown[:7]), "show did not show %s", shown) },
		}, {
			name: name,
			prepare: func() {
				e := modelEvent(text)
				e["content"] = map[string]string{"text": tip + text.next(1000-len(tip))} // unlike any earlier event
				line, sent = e.line(), e.text()
			},
			run: func() { out = strings.Join(r.record(line), " ") },
			verify: func() {
				check(r.git("rev-parse", out+"^") == tip, "node %s does not follow %s", out, tip)
				r.checkShows(out, sent)
				tip = out
			},
		}}
	}
	large, small := side("", 1000), side("at 100 nodes", 1)
	for i, what := range []string{"`log -n 20`", "`show`", "One event"} {
		t := b.race(large[i], small[i])
		b.within(what+" at 100,000 nodes in 1,000 sessions", 1.5, t[0], t[1])
	}
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func benchGrowth(b *bench) {
	var conversation []message
	var calls [][]byte
	text := newProse()
	for range 500 {
		conversation = append(conversation, message{"assistant", text.next(1000)}, message{"user", text.next(1000)})
		calls = append(calls, event{"type": "llm_call", "content": event{"model": "m"}, "messages": conversation}.line())
	}

	measure := func(how string, inputs ...[]byte) {
		r := b.small(20)
		before := r.diskUsage()
		var nodes []string
		for _, input := range inputs {
			nodes = append(nodes, r.record(input)...)
		}
		check(len(nodes) == len(calls), "record printed %d ids for %d calls", len(nodes), len(calls))
		// Upkeep may be due at either moment, so the target applies to the larger size.
		r.settle()
		running := megabytes(r.diskUsage() - before)
		r.stopRecorder()
		stopped := megabytes(r.diskUsage() - before)

		for _, i := range []int{0, len(calls) / 2, len(calls) - 1} {
			var node struct{ Messages []message }
			must(json.Unmarshal([]byte(r.agent("show", "--json", nodes[i])), &node))
			check(slices.Equal(node.Messages, conversation[:2*(i+1)]), "call %d came back with other messages", i+1)
		}
		b.under("Growth of `.git`, 500 calls that resend the conversation, "+how, 5, max(running, stopped), "MB",
			fmt.Sprintf("%.1f MB once the recorder has stopped", stopped))
	}
	measure("a process each", calls...)
	measure("one stream", bytes.Join(calls, nil))
}

// text returns what a modelEvent says.
func (e event) text() string { return e["content"].(map[string]string)["text"] }

// checkShows checks that a node gives back the text of its modelEvent.
func (r *repo) checkShows(node, text string) {
	var shown struct{ Content struct{ Text string } }
	must(json.Unmarshal([]byte(r.agent("show", "--json", node)), &shown))
	check(shown.Content.Text == text, "node %s does not hold the text that was recorded", node)
}
