// Package browser drives a headless Chromium over its DevTools pipe, for tests and benchmarks.
package browser

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// patience only turns a hang into a failure.
const patience = time.Minute

// Browser is one tab. It is for one goroutine.
type Browser struct {
	// Problems collects the page's exceptions and the errors in its console.
	Problems []string
	// Requests collects the addresses that the page has asked for.
	Requests []string

	cmd      *exec.Cmd
	to, from *os.File
	answers  *bufio.Reader
	tab      string
	calls    int
}

// Params is the parameters of a DevTools method.
type Params = map[string]any

// Start starts the chromium on PATH, with its profile in dir.
func Start(dir string) (*Browser, error) {
	input, to, err1 := os.Pipe()
	from, output, err2 := os.Pipe()
	if err := cmp.Or(err1, err2); err != nil {
		return nil, err
	}
	args := strings.Fields(`--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --disable-dev-shm-usage --disable-crash-reporter`)
	args = append(args, "--user-data-dir="+dir, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	b := &Browser{cmd: exec.Command("chromium", args...), to: to, from: from, answers: bufio.NewReader(from)}
	b.cmd.ExtraFiles, b.cmd.SysProcAttr = []*os.File{input, output}, &syscall.SysProcAttr{Setpgid: true}
	if err := errors.Join(b.cmd.Start(), input.Close(), output.Close()); err != nil {
		return nil, fmt.Errorf("%w: run scripts/setup", err)
	}
	var made struct{ TargetID, SessionID string }
	err := b.Call("Target.createTarget", Params{"url": "about:blank"}, &made)
	err = cmp.Or(err, b.Call("Target.attachToTarget", Params{"targetId": made.TargetID, "flatten": true}, &made))
	b.tab = made.SessionID
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		err = cmp.Or(err, b.Call(domain+".enable", nil, nil))
	}
	if err = cmp.Or(err, b.Resize(1360, 800)); err != nil {
		b.Close()
	}
	return b, err
}

// Close ends the browser.
func (b *Browser) Close() {
	_ = syscall.Kill(-b.cmd.Process.Pid, syscall.SIGKILL)
	_ = b.cmd.Wait()
	b.to.Close()
	b.from.Close()
}

type message struct {
	ID     int
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct{ Message string }
}

// Call calls a DevTools method, and decodes its answer into result unless that is nil.
func (b *Browser) Call(method string, params Params, result any) error {
	b.calls++
	call := Params{"id": b.calls, "method": method}
	if params != nil {
		call["params"] = params
	}
	if b.tab != "" {
		call["sessionId"] = b.tab
	}
	data, err := json.Marshal(call)
	if err == nil {
		_, err = b.to.Write(append(data, 0))
	}
	for err = cmp.Or(err, b.from.SetReadDeadline(time.Now().Add(patience))); err == nil; {
		var m message
		if data, err = b.answers.ReadBytes(0); err == nil {
			err = json.Unmarshal(data[:len(data)-1], &m)
		}
		switch {
		case m.ID != b.calls:
			b.note(m)
		case m.Error != nil:
			err = errors.New(m.Error.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(m.Result, result)
		}
	}
	return fmt.Errorf("%s: %w", method, err)
}

func (b *Browser) note(m message) {
	var event struct {
		Request struct{ URL string }
		Entry   struct{ Level string }
	}
	_ = json.Unmarshal(m.Params, &event) // other events have other shapes
	if m.Method == "Network.requestWillBeSent" {
		b.Requests = append(b.Requests, event.Request.URL)
	} else if m.Method == "Runtime.exceptionThrown" || event.Entry.Level == "error" {
		b.Problems = append(b.Problems, string(m.Params))
	}
}

// Resize sets the size of the page.
func (b *Browser) Resize(width, height int) error {
	return b.Call("Emulation.setDeviceMetricsOverride", Params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// Open goes to an address.
func (b *Browser) Open(url string) error { return b.Call("Page.navigate", Params{"url": url}, nil) }

// Eval returns the value of an expression, or of the promise that it gives.
func (b *Browser) Eval(expression string) (any, error) {
	var answer struct {
		Result           struct{ Value any }
		ExceptionDetails json.RawMessage
	}
	err := b.Call("Runtime.evaluate", Params{"expression": expression, "returnByValue": true, "awaitPromise": true}, &answer)
	if answer.ExceptionDetails != nil {
		err = fmt.Errorf("%s: %s", expression, answer.ExceptionDetails)
	}
	return answer.Result.Value, err
}

// WaitFor waits until an element that the selector chooses holds a text.
func (b *Browser) WaitFor(selector, text string) error {
	quoted, _ := json.Marshal([]string{selector, text}) // strings always encode
	condition := fmt.Sprintf("(([selector, text]) => [...document.querySelectorAll(selector)].some(e => e.textContent.includes(text)))(%s)", quoted)
	for deadline := time.Now().Add(patience / 2); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if holds, _ := b.Eval(condition); holds == true { // it fails while a page loads
			return nil
		}
	}
	page, _ := b.Eval("document.body.innerText")
	return fmt.Errorf("no %s holds %q; problems: %q; the page says:\n%.2000s", selector, text, b.Problems, page)
}

// Press types keys: characters, or names such as Enter.
func (b *Browser) Press(keys ...string) (err error) {
	for _, key := range keys {
		text := map[string]string{"Enter": "\r"}[key]
		if len(key) == 1 {
			text = key
		}
		err = cmp.Or(err, b.Call("Input.dispatchKeyEvent", Params{"type": "keyDown", "key": key, "text": text}, nil),
			b.Call("Input.dispatchKeyEvent", Params{"type": "keyUp", "key": key}, nil))
	}
	return err
}

// Screenshot writes the page to a PNG file.
func (b *Browser) Screenshot(path string) error {
	var shot struct{ Data []byte }
	if err := b.Call("Page.captureScreenshot", nil, &shot); err != nil {
		return err
	}
	return os.WriteFile(path, shot.Data, 0o666)
}
