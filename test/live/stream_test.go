package live

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"git-agent/test/testkit"
)

type news struct {
	Topics           []string
	Cursor, Recorder string
	Node             struct{ ID, Type, Head string }
}

// talk starts a command, and returns its input and its output. It is ended with the test.
func talk(t *testing.T, s *testkit.Sandbox, args ...string) (io.WriteCloser, *json.Decoder) {
	cmd := s.Command(t.Context(), s.Root+"/bin/git-agent", args...)
	in, err := cmd.StdinPipe()
	s.Check(err)
	out, err := cmd.StdoutPipe()
	s.Check(err)
	s.Check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return in, json.NewDecoder(out)
}

func next[T any](s *testkit.Sandbox, out *json.Decoder) (value T) {
	s.Check(out.Decode(&value))
	return value
}

func replay(s *testkit.Sandbox, args ...string) (ids []string) {
	for line := range strings.Lines(s.Agent(append([]string{"events", "--json", "--no-follow"}, args...)...)) {
		if n := next[news](s, json.NewDecoder(strings.NewReader(line))); n.Recorder == "" {
			ids = append(ids, n.Node.ID)
		}
	}
	return ids
}

func TestEventsComeOnceAndResumeAnywhere(t *testing.T) {
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		s.Checkpoint("--session=before")
		_, out := talk(t, s, "events", "--json")
		if first := next[news](s, out); first.Recorder == "" {
			t.Fatalf("the stream began with %+v", first)
		}
		const writers, each = 3, 4
		var group sync.WaitGroup
		for i := range writers {
			group.Go(func() {
				for range each {
					s.TryAgent("checkpoint", fmt.Sprint("--session=s", i))
				}
			})
		}
		group.Wait()

		var ids, cursors []string
		for len(ids) < writers*each {
			if n := next[news](s, out); n.Recorder == "" {
				ids, cursors = append(ids, n.Node.ID), append(cursors, n.Cursor)
			}
		}
		for _, i := range []int{0, 5, len(ids) - 1} {
			got, want := slices.Sorted(slices.Values(replay(s, "--after", cursors[i]))), slices.Sorted(slices.Values(ids[i+1:]))
			if !slices.Equal(got, want) {
				t.Errorf("after event %d came %v, want %v", i, got, want)
			}
		}
	})
}

func TestEventFilters(t *testing.T) {
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		ids := s.Record(`{"type":"user_input","session":"a"}`, `{"type":"llm_call","session":"a"}`,
			`{"type":"turn_end","session":"a","content":{"status":"error"}}`, `{"type":"user_input","session":"ab"}`)
		for filter, want := range map[string][]string{
			"--session=a": ids[:3], "--type=turn_start": {ids[0], ids[3]}, "--type=turn_error,llm_call": ids[1:3],
			"--type=checkpoint": {ids[0], ids[2], ids[3]}, "--user=nobody": nil,
		} {
			if got := replay(s, filter); !slices.Equal(got, want) {
				t.Errorf("%s gave %v, want %v", filter, got, want)
			}
		}
		if r := s.TryAgent("events", "--after=yesterday"); !strings.Contains(r.Stderr, "not a cursor") {
			t.Error(r)
		}
	})
}

type answer struct {
	ID     any
	Method string
	Result json.RawMessage
	Error  struct {
		Code int
		Data struct{ Kind string }
	}
}

func TestRPC(t *testing.T) {
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		in, out := talk(t, s, "rpc", "--session=s")
		ask := func(method, params string) answer {
			fmt.Fprintf(in, `{"jsonrpc":"2.0","id":"x","method":%q,"params":%s}`+"\r\n\n", method, params)
			return next[answer](s, out)
		}
		want := func(a answer, code int, result string) {
			t.Helper()
			if a.Error.Code != code || !strings.Contains(string(a.Result), result) {
				t.Errorf("got %+v and %s, want code %d and %s", a.Error, a.Result, code, result)
			}
		}

		first := ask("record", `{"event":{"type":"user_input","messages":["a","b","c"]},"token":"t"}`)
		want(ask("record", `{"event":{"type":"user_input"},"token":"t","resent":true}`), 0, string(first.Result))
		want(ask("record", `{"event":{"type":"llm_call","messages":["x","y"]},"reuse":{"token":"t","runs":[[1,1,2]]}}`), 0, "id")
		want(ask("context", `{}`), 0, `["x","b","c","y"]`)
		want(ask("record", `{"event":{"type":"llm_call"},"reuse":{"token":"t","runs":[[0,2,2]]}}`), -32000, "")
		want(ask("record", `{}`), -32602, "")
		want(ask("show", `[1]`), -32602, "")
		want(ask("nothing", `{}`), -32601, "")
		if a := ask("show", `{"node":"nowhere"}`); a.Error.Data.Kind != "not_found" {
			t.Errorf("%+v", a)
		}
		for line, code := range map[string]int{`{"id":1`: -32700, `[]`: -32600, `{"id":1,"method":"status"}`: -32600} {
			fmt.Fprintln(in, line)
			want(next[answer](s, out), code, "")
		}

		// In a batch each request fails alone, and a notification is done but not answered.
		fmt.Fprintln(in, `[{"jsonrpc":"2.0","id":1,"method":"record","params":{"event":{"type":"x"},"reuse":{"token":"gone"}}},`+
			`{"jsonrpc":"2.0","method":"record","params":{"event":{"type":"quiet"}}},{"jsonrpc":"2.0","id":2,"method":"show"}]`)
		batch := next[[]answer](s, out)
		if len(batch) != 2 {
			t.Fatalf("%+v", batch)
		}
		want(batch[0], -32000, "")
		want(batch[1], 0, `"type":"quiet"`)

		want(ask("attend", `{"subscription":"me"}`), 0, "true")
		if said := s.Agent("abort"); !strings.Contains(said, "told to stop") || next[answer](s, out).Method != "aborted" {
			t.Error(said)
		}
		want(ask("record", `{"event":{"type":"turn_end"}}`), 0, `"aborted":true`)

		// What was sent is recorded even if the client leaves at once.
		fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"record","params":{"event":{"type":"last"}}}`)
		s.Check(in.Close())
		if err := out.Decode(new(any)); err != io.EOF || s.Show("@").Type != "last" { //nolint:errorlint // it is never wrapped
			t.Errorf("the end was %v, at %+v", err, s.Show("@"))
		}
	})
}
