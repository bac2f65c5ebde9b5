package hooks

import (
	"strings"
	"testing"

	"git-agent/test/testkit"
)

func TestRedactErasesWhatHooksKeep(t *testing.T) {
	s := sandbox(t)
	const secret = "hunter2<and>more"
	claude(t, s, "UserPromptSubmit", `, "prompt": "use `+secret+`"`)
	claude(t, s, "UserPromptSubmit", `, "prompt": "`+strings.Repeat("x", 7990)+secret+`"`) // a hand-over cuts it in two
	testkit.Contains(t, s.Agent("resume"), "handed over as text")
	reply := `{"type": "assistant", "note": "` + secret + `", "message": {"id": "m", "content": [{"type": "thinking", "thinking": "` + secret + `"}]}}` + "\n"
	s.Write("../t.jsonl", reply)
	claude(t, s, "Stop", "")

	const kept = "cat .git/agent/hooks/*"
	s.Agent("redact", "--dry-run", secret)
	testkit.Equal(t, "times that it is kept", strings.Count(s.Sh(kept), "hunter2"), 3)
	s.Agent("redact", secret)
	lacks(t, s.Sh(kept), "hunter2")
	testkit.Contains(t, s.Sh(kept), "use [redacted]")

	s.Write("../t.jsonl", reply+`{"type": "user", "message": {"content": "next"}}`+"\n")
	claude(t, s, "Stop", "")
	testkit.Equal(t, "the reply", logOf(s).all("content.thinking")+logOf(s).all("fields.note"), "[redacted][redacted]")
}
