package main

import "fmt"

func init() { register("live", benchLive) }

// benchLive times status in a worktree that many agents share.
func benchLive(b *bench) {
	status := func(sessions int) contender {
		r, text := b.small(1000), newProse()
		var events []byte
		for s := range sessions {
			e := modelEvent(text)
			e["session"] = fmt.Sprint("agent", s)
			events = append(events, e.line()...)
		}
		r.record(events)
		r.settle()
		var out string
		return contender{
			name: fmt.Sprintf("with %d", sessions),
			run:  func() { out = r.agent("status", "--json") },
			verify: func() {
				others := decodeLines[struct {
					Live []any `json:"other_live"`
				}](out)[0].Live
				check(len(others) == sessions-1, "status found %d other live sessions", len(others))
			},
		}
	}
	t := b.race(status(200), status(1))
	b.beside("`status` with 200 live sessions", t[0], t[1])
}
