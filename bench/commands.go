package main

import (
	"bufio"
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
)

func init() { register("agent-commands", benchAgentCommands) }

// benchReadingCommands times the commands for agents that leave a session as it is.
func benchReadingCommands(b *bench, places [2]*workplace) {
	// Each phrase is printed once for each turn.
	for _, c := range []struct{ command, phrase string }{
		{"export", `"turn_end"`},
		{"export --format markdown", "## Prompt"},
		{"events --no-follow", "user_input"},
		{"events --no-follow --json", `"turn_start"`},
	} {
		t := b.raceSized(places, func(_ int, w *workplace) []contender {
			var out string
			return []contender{{
				run:    func() { out = w.agent(strings.Fields(c.command)...) },
				verify: func() { check(strings.Count(out, c.phrase) == w.steps/turnSteps, "%s left out a turn", c.command) },
			}, allNotes(w)}
		})
		b.besideSized("`"+c.command+"`", t[0], t[1])
	}
}

// benchAgentCommands times what a coding agent's user runs, on sessions that were imported from Claude Code.
func benchAgentCommands(b *bench) {
	var places [2]*workplace
	var talks [2]*conversation
	for i, steps := range []int{shortSession, longSession} {
		w := &workplace{repo: b.small(1000).with("GIT_AGENT_USER=bench", "GIT_AGENT_SESSION=s"), shadow: newShadow(b.small(1000))}
		c := newConversation(w.repo, fmt.Sprint("long-", steps))
		c.session = "s"
		c.turns(steps/20, 6, 1000)
		w.agent("import", c.transcript)
		w.pipe(bytes.NewReader(c.payload("Stop", "")), "git", "agent", "hook", "claude-code")
		places[i], talks[i] = w, c
	}
	places[1].settle()

	t := b.raceSized(places, func(i int, w *workplace) []contender { return []contender{w.resumes(talks[i]), shadowRewind(w)} })
	b.besideSized("`resume @prompt`", t[0], t[1])

	agents := []string{"claude-code", "codex", "gemini", "copilot", "opencode", "cursor"}
	t = b.raceSized(places, func(_ int, w *workplace) (contenders []contender) {
		for _, agent := range agents {
			contenders = append(contenders, w.hooksOf(agent))
		}
		return append(contenders, w.runs(), w.hears(), shadowCheckpoint(w))
	})
	for i, agent := range agents {
		b.besideSized("Hook of `"+agent+"` after a tool, with its capture", t[i], t[len(t)-1])
	}
	b.besideSized("`run` of a command that edits a file, with two captures", t[len(agents)], t[len(t)-1])
	b.besideSized("`events`: from the start of a checkpoint to its line", t[len(agents)+1], t[len(t)-1])
}

// resumes goes back to a prompt that a hook has just recorded.
func (w *workplace) resumes(c *conversation) contender {
	var before []byte
	var out string
	return contender{
		prepare: func() {
			prompt := event{"role": "user", "content": fmt.Sprint("again ", time.Now().UnixNano())}
			c.append(event{"type": "user", "sessionId": "s", "uuid": prompt["content"], "promptId": "p", "message": prompt})
			payload := event{"session_id": "s", "transcript_path": c.transcript, "hook_event_name": "UserPromptSubmit", "prompt_id": "p", "prompt": prompt["content"]}
			w.pipe(bytes.NewReader(payload.line()), "git", "agent", "hook", "claude-code")
			before = w.read(smallFile)
			w.edit(smallFile)
		},
		run: func() { out = w.agent("resume", "--json", "@prompt") },
		verify: func() {
			check(bytes.Equal(w.read(smallFile), before), "resume did not restore the file")
			checkCount("records in the new conversation", w.run("cat", gjson.Get(out, "file").Str), len(lines(w.run("cat", c.transcript))))
		},
	}
}

// hooksOf sends the payload with which an agent reports a tool's result.
func (w *workplace) hooksOf(agent string) contender {
	output := newProse().next(1000)
	args, payload := []string{"hook", agent}, event{"session_id": "s", "cwd": w.dir, "tool_name": "shell", "tool_input": event{"command": "make"}}
	switch agent {
	case "gemini":
		payload["hook_event_name"], payload["tool_response"] = "AfterTool", event{"llmContent": output}
	case "cursor":
		payload["hook_event_name"], payload["tool_output"] = "postToolUse", output
	case "copilot":
		args, payload = append(args, "postToolUse"), event{"sessionId": "s", "cwd": w.dir, "toolName": "shell", "toolResult": event{"textResultForLlm": output}}
	default:
		payload["hook_event_name"], payload["tool_response"] = "PostToolUse", output
	}
	return contender{
		prepare: func() {
			w.edit(smallFile)
			payload["tool_use_id"] = fmt.Sprint("call-", time.Now().UnixNano())
		},
		run: func() {
			w.pipe(bytes.NewReader(payload.line()), filepath.Join(w.bench.work, "bin", "git-agent"), args...)
		},
		verify: func() { w.checkLastStep(output) },
	}
}

// checkLastStep checks that the session stands on a tool's result with some text, and with the file as it is.
func (w *workplace) checkLastStep(text string) {
	node := gjson.Parse(w.agent("show", "--json", "@"))
	check(node.Get("type").Str == "tool_result" && strings.Contains(node.Get("content").Raw, text), "the last step is %.300s", node.Raw)
	w.checkHolds(node.Get("id").Str, smallFile)
}

func (w *workplace) runs() contender {
	return contender{
		run:    func() { w.agent("run", "--", "sh", "-c", "echo $$ edited | tee -a "+smallFile) },
		verify: func() { w.checkLastStep("edited") },
	}
}

// hears takes a checkpoint, and waits until a follower has printed it.
func (w *workplace) hears() contender {
	follower := w.command("git", "agent", "events", "--json", "--type=checkpoint,recorder")
	news := bufio.NewReader(get(follower.StdoutPipe()))
	must(follower.Start())
	w.bench.cleanup(func() {
		must(follower.Process.Signal(syscall.SIGTERM))
		_ = follower.Wait() // git reports the signal that it passed on
	})
	get(news.ReadString('\n')) // the recorder's state, which says that it follows
	return contender{
		prepare: func() { w.edit(smallFile) },
		run: func() {
			for node := w.agent("checkpoint"); gjson.Get(get(news.ReadString('\n')), "node.id").Str != node; { //nolint:revive // the other contenders' nodes
			}
		},
	}
}
