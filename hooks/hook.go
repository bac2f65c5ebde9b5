package hooks

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidwall/gjson"

	"git-agent/dag"
)

// This file is the hook's own process. It finds the repository, and leaves the work to one operation.

// Hook is one call of a hook.
type Hook struct {
	Agent *Agent
	// Event is for agents whose payloads do not name it.
	Event string
	Scope Scope
	// User is the session's user, and Dir the folder that the hook runs in.
	User, Dir string
	// Patience is how long the agent may be kept waiting.
	Patience time.Duration
}

// Run records the payload, and returns what to print for the agent. It cannot
// fail: what goes wrong is noted in the repository, for status and the log.
func (h Hook) Run(stdin io.Reader) (answer string) {
	deadline := time.After(h.Patience)
	var payload []byte
	err := within(deadline, func() error {
		data, err := io.ReadAll(io.LimitReader(stdin, dag.MaxEventSize+1))
		_, _ = io.Copy(io.Discard, stdin) // the agent must be able to write it all
		payload = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
		return err
	})
	var fields gjson.Result
	if err == nil {
		fields = gjson.ParseBytes(payload)
	}
	if h.Agent.answer != nil {
		answer = h.Agent.answer(fields)
	}
	session := cmp.Or(fields.Get("conversation_id").Str, fields.Get("session_id").Str, fields.Get("parentAgentId").Str, fields.Get("sessionId").Str)
	client := h.client(fields, session)
	if client == nil || h.Agent == claudeCode && isBorrowed(fields) {
		return answer
	}
	if err == nil {
		request := request{Agent: h.Agent.Name, Event: h.Event, Scope: h.Scope, User: h.User, Home: h.Agent.home(), Payload: payload, Token: rand.Text()}
		err = within(deadline, func() error {
			_, err := recordHook.Call(client, request)
			return err
		})
	}
	switch {
	case err == nil && client.IsOpen():
		_ = within(deadline, func() error { client.Close(); return nil }) // it waits for upkeep, which can be left half done
	case err == nil:
		client.Close()
	default:
		// With nowhere to write, there is no one left to tell.
		_ = client.NoteFailure(dag.Failure{Selector: dag.Selector{User: h.User, Session: session}, Source: h.Agent.Name, Error: err.Error()})
	}
	return answer
}

// within turns a panic or a stall into an error.
func within(deadline <-chan time.Time, do func() error) error {
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("internal error: %v", cause)
			}
		}()
		done <- do()
	}()
	select {
	case err := <-done:
		return err
	case <-deadline:
		return errors.New("it took too long, and the agent was let go on")
	}
}
