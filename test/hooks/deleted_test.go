package hooks

import (
	"fmt"
	"testing"
)

func TestHookInADeletedFolder(t *testing.T) {
	s := sandbox(t)
	s.Write("build/x", "1")
	claude(t, s, "UserPromptSubmit", `, "prompt": "clean up"`)
	payload := fmt.Sprintf(`{"session_id": "s1", "cwd": %q, "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_use_id": "c1"}`, s.Path("build"))
	s.Stdin(payload).Sh(`cd build; rm -rf ../build; git-agent hook claude-code`)
	if n := s.Show("@"); n.Type != "tool_result" || s.Tree(n.ID)["build/x"] != "" {
		t.Errorf("the deletion was not recorded: %+v", n)
	}
}
