package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

func init() {
	register("hook", benchHook)
	register("import", benchImport)
}

// A conversation plays Claude Code: it writes a transcript, and calls the hook as install has set it up.
type conversation struct {
	*repo
	session, transcript string
	text                *prose
	replies, steps      int
	started             time.Time
}

func newConversation(r *repo, session string) *conversation {
	c := &conversation{repo: r, session: session, transcript: filepath.Join(r.bench.work, session+".jsonl"), text: newProse(), started: time.Now()}
	must(os.WriteFile(c.transcript, nil, 0o666))
	r.bench.cleanup(func() { must(os.Remove(c.transcript)) })
	return c
}

// turns appends turns of a prompt and some tool calls, whose outputs have the given size.
func (c *conversation) turns(count, calls, outputSize int) {
	file := get(os.OpenFile(c.transcript, os.O_WRONLY|os.O_APPEND, 0))
	out := bufio.NewWriter(file)
	records := 0
	write := func(kind string, message, more event) {
		records++
		record := event{
			"type": kind, "message": message, "uuid": fmt.Sprintf("%08x-0000-4000-8000-%012x", c.replies, records), "sessionId": c.session,
			"timestamp": c.started.Add(time.Duration(c.steps) * time.Millisecond), "cwd": c.dir, "version": "2.1.358", "gitBranch": "main", "isSidechain": false,
		}
		for name, value := range more {
			record[name] = value
		}
		get(out.Write(record.line()))
	}
	reply := func(reason string, blocks ...event) {
		c.replies, c.steps = c.replies+1, c.steps+len(blocks)
		for _, block := range blocks {
			usage := event{"input_tokens": 4, "cache_read_input_tokens": 30000, "cache_creation_input_tokens": 900, "output_tokens": 120}
			write("assistant", event{"id": fmt.Sprint("msg_", c.replies), "role": "assistant", "model": "m", "content": []event{block}, "stop_reason": reason, "usage": usage}, event{"requestId": fmt.Sprint("req_", c.replies)})
		}
	}
	for range count {
		write("user", event{"role": "user", "content": c.text.next(200)}, nil)
		for range calls {
			id, output := fmt.Sprint("toolu_", c.replies), c.text.next(outputSize)
			reply("tool_use", event{"type": "text", "text": c.text.next(200)}, event{"type": "tool_use", "id": id, "name": "Bash", "input": event{"command": c.text.next(100)}})
			write("user", event{"role": "user", "content": []event{{"type": "tool_result", "tool_use_id": id, "content": output}}}, event{"toolUseResult": event{"stdout": output, "stderr": ""}})
		}
		reply("end_turn", event{"type": "text", "text": c.text.next(600)})
		c.steps += 1 + calls
	}
	must(out.Flush())
	must(file.Close())
}

// append adds one record to the transcript.
func (c *conversation) append(record event) {
	file := get(os.OpenFile(c.transcript, os.O_WRONLY|os.O_APPEND, 0))
	get(file.Write(record.line()))
	must(file.Close())
}

// longTurns appends 1,000 turns, which make 100 MB.
func (c *conversation) longTurns(each func()) {
	for range 10 {
		c.turns(100, 10, 4150)
		each()
	}
	check(get(os.Stat(c.transcript)).Size() >= 100e6, "the transcript is smaller than 100 MB")
}

func (c *conversation) payload(name, id string) []byte {
	return event{
		"session_id": c.session, "transcript_path": c.transcript, "cwd": c.dir, "hook_event_name": name,
		"tool_name": "Bash", "tool_use_id": id, "tool_input": event{"command": "make"}, "tool_response": event{"stdout": c.text.next(1000)},
	}.line()
}

// hooks is our contender: the hook after a tool that changed a file, with a new reply in the transcript.
// The shell that an agent starts for any hook is left out, as it is for the peer.
func (c *conversation) hooks(name, file string) contender {
	program := filepath.Join(c.bench.work, "bin", "git-agent")
	var payload []byte
	return contender{
		name: name,
		prepare: func() {
			c.turns(1, 0, 0)
			c.edit(file)
			payload = c.payload("PostToolUse", fmt.Sprint("toolu_", c.replies))
		},
		run: func() { c.pipe(bytes.NewReader(payload), program, "hook", "claude-code", "--scope=repository") },
		verify: func() {
			last := lines(c.agent("log", "--json", "-n2", "--session", c.session))
			c.checkHolds(gjson.Get(last[0], "id").Str, file)
			check(gjson.Get(last[1], "content.message_id").Str == fmt.Sprint("msg_", c.replies), "the hook missed the reply")
		},
	}
}

func benchHook(b *bench) {
	young, old := newConversation(b.linux(), "young"), newConversation(b.linux(), "old")
	young.agent("install", "claude-code")
	old.agent("install", "claude-code")
	catchUp := func() { old.pipe(bytes.NewReader(old.payload("Stop", "")), "git", "agent", "hook", "claude-code") }
	catchUp()
	old.longTurns(catchUp)
	old.settle()
	t := b.race(young.hooks("at turn 1", linuxFile), old.hooks("", linuxFile), newShadow(b.linux()).checkpoints(linuxFile))
	checkCount("replies", old.agent("log", "--type", "llm_response"), old.replies)
	b.faster("Hook with a capture and a reply", 20, t[0], t[2])
	b.within("Hook at turn 1,000 of a 100 MB transcript", 1.2, t[1], t[0])
}

// imports is our contender at importing the transcript into a new repository. It notes its peak memory.
func (c *conversation) imports(peak *int64) contender {
	var said string
	return contender{
		prepare: func() {
			must(os.RemoveAll(c.path(".git")))
			c.git("init", "-q")
		},
		run: func() {
			// A direct child's peak would start from this program's own.
			said = c.run(c.bench.tool("time", "time", "", "Debian's time"), "-f%M", "-o.git/peak", "git", "agent", "import", "--json", c.transcript)
			*peak = max(*peak, gjson.ParseBytes(c.read(".git/peak")).Int()<<10)
		},
		verify: func() {
			check(gjson.Get(said, "added").Int() == int64(c.steps+1), "import said %s of %d steps", said, c.steps)
			check(strings.Contains(c.agent("log", "--json", "-n2"), fmt.Sprintf(`"msg_%d"`, c.replies)), "the last reply is missing")
		},
	}
}

func benchImport(b *bench) {
	jq := b.tool("jq", "jq", "", "Debian's jq")
	c := newConversation(b.scratch(), "imported")
	c.longTurns(func() {})
	var peak, longerPeak int64
	t := b.raceFor(0, 3, c.imports(&peak), contender{name: "`jq -c .`", run: func() { must(c.command(jq, "-c", ".", c.transcript).Run()) }})
	b.faster("Import of a 100 MB transcript", 1, t[0], t[1])
	c.longTurns(func() {})
	c.longTurns(func() {})
	b.raceFor(0, 1, c.imports(&longerPeak))
	b.under("Import's peak memory at 300 MB, against 100 MB", 1.25, float64(longerPeak)/float64(peak), "×",
		fmt.Sprintf("%.0f MB and %.0f MB", megabytes(longerPeak), megabytes(peak)))
}
