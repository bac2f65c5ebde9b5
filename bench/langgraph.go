package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

func init() {
	register("langgraph-event", benchModelEvent)
	register("langgraph-tool", benchToolBoundary)
	register("langgraph-turns", benchTurns)
}

const (
	graphTurns  = 500
	graphBranch = "refs/agents/bench/s/main"
)

// A driver is a running langgraph_driver.py.
type driver struct {
	in   *json.Encoder
	out  *json.Decoder
	stop func()
	said []string
	text *prose
}

func (r *repo) driver(saver string) *driver {
	module := r.bench.module
	python := filepath.Join(module, ".tools/python/bin/python")
	check(exists(python), "%s is missing: run scripts/setup", python)
	cmd := r.with("PYTHONPATH="+filepath.Join(module, "contrib")).command(python, filepath.Join(module, "bench/langgraph_driver.py"), saver)
	in, out := get(cmd.StdinPipe()), get(cmd.StdoutPipe())
	cmd.Stderr = os.Stderr
	must(cmd.Start())
	d := &driver{in: json.NewEncoder(in), out: json.NewDecoder(out), text: newProse()}
	d.stop = sync.OnceFunc(func() {
		in.Close()
		_ = cmd.Wait() // a failure has shown in a call
	})
	r.bench.cleanup(d.stop)
	return d
}

func (d *driver) call(result any, request ...any) {
	must(d.in.Encode(request))
	must(d.out.Decode(result))
}

// turns takes a turn of two 1 KB messages each round.
func (d *driver) turns(name string, withCallback bool) contender {
	var length int
	return contender{
		name:    name,
		prepare: func() { d.said = append(d.said, d.text.next(1000), d.text.next(1000)) },
		run:     func() { d.call(&length, "turn", d.said[len(d.said)-2], d.said[len(d.said)-1], withCallback) },
		verify:  func() { check(length == len(d.said), "the state has %d messages, not %d", length, len(d.said)) },
	}
}

func benchModelEvent(b *bench) {
	r, text := b.small(20), newProse()
	texts := make([]string, 2*graphTurns)
	for i := range texts {
		texts[i] = text.next(1000)
	}
	var seconds struct{ Event, Long, Growth, Comparison, Paused float64 }
	r.driver("ours").call(&seconds, "model_events", texts)
	checkCount("model calls", r.agent("log", "--type=llm_call"), graphTurns)
	checkCount("messages", r.agent("context", "--json"), len(texts))

	b.under("LangGraph: a model event, in the agent's thread", 200, seconds.Event*1e6, "µs",
		fmt.Sprintf("%.0f µs with %d messages", seconds.Long*1e6, len(texts)))
	b.rows = append(b.rows, row{
		name: "LangGraph: what each earlier message adds to that", ours: fmt.Sprintf("%.2f µs", seconds.Growth*1e6),
		peers:  fmt.Sprintf("comparing two messages: %.2f µs (%.2f µs after a write)", seconds.Comparison*1e6, seconds.Paused*1e6),
		target: "no more", result: verdict(seconds.Growth <= seconds.Comparison),
	})
}

func benchToolBoundary(b *bench) {
	r, starts := b.linux(), false
	d := r.driver("ours")
	t := b.race(contender{
		prepare: func() {
			r.edit(linuxFile)
			starts = !starts
		},
		run:    func() { d.call(new(any), "tool_boundary", starts) },
		verify: func() { r.checkHolds(graphBranch, linuxFile) },
	}, newShadow(b.linux()).checkpoints(linuxFile))
	b.faster("LangGraph: a tool boundary with its capture", 30, t[0], t[1])
}

func benchTurns(b *bench) {
	r := b.small(20)
	before := r.diskUsage()
	ours, memory := r.driver("ours"), r.driver("memory")
	recorded, inMemory := ours.turns("", true), memory.turns("`InMemorySaver`", false)
	for _, c := range []contender{recorded, inMemory} {
		for range graphTurns {
			c.prepare()
			c.run()
			c.verify()
		}
	}
	r.settle()
	b.under(fmt.Sprintf("LangGraph: growth of `.git`, %d turns with callback and checkpointer", graphTurns), 12, megabytes(r.diskUsage()-before), "MB", "")
	checkCount("turns", r.agent("log", "--type=turn_end"), graphTurns)

	// Our two share a thread, which is therefore the longer one.
	t := b.race(ours.turns("", false), recorded, inMemory)
	b.faster(fmt.Sprintf("LangGraph: turn %d with the checkpointer", graphTurns), 1, t[0], t[2])
	b.rows = append(b.rows, row{
		name: "LangGraph: that turn with the callback too", ours: millis(t[1].median), peers: t[2].String(),
		ratio: fmt.Sprintf("%.2f× the speed", float64(t[2].median)/float64(t[1].median)),
	})

	ours.stop()
	var loaded []string
	r.driver("ours").call(&loaded, "conversation")
	check(slices.Equal(loaded, ours.said), "a new process loaded another conversation")
}
