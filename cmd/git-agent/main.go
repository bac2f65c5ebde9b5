// Command git-agent records the steps of an AI agent in a git repository, and rewinds to them.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"git-agent/internal/fault"
	"git-agent/internal/git"
	"git-agent/internal/recorder"
	"git-agent/internal/term"
	"git-agent/notes"
)

// Exit codes, as git uses them.
const (
	exitNo    = 1 // a refusal, or a negative answer
	exitFatal = 128
	exitUsage = 129
	exitPipe  = 141
)

// exitStatus is an error that ends the program with no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	a := &app{}
	if len(os.Args) == 3 && os.Args[1] == recorder.ServeArgument {
		os.Exit(a.report(recorder.Serve(os.Args[2])))
	}
	os.Exit(a.report(a.run(os.Args[1:])))
}

// report prints an error with its hints, and returns the exit code.
func (a *app) report(err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	} else if errors.Is(err, syscall.EPIPE) {
		return exitPipe
	}
	e := fault.Explain(err)
	label, code := "fatal", exitFatal
	switch e.Kind {
	case fault.Refused:
		label, code = "error", exitNo
	case fault.Usage:
		label, code = "error", exitUsage
	}
	if a.JSON {
		line, _ := notes.Marshal(e) // strings always encode
		os.Stderr.Write(line)
		return code
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", label, term.Safe(e.Message))
	for _, text := range e.Hints {
		hint("%s", text)
	}
	return code
}

// hint suggests a next step, unless git --no-advice has turned that off.
func hint(format string, args ...any) {
	if advice, set := os.LookupEnv("GIT_ADVICE"); !set || git.IsTrue(advice) {
		fmt.Fprintln(os.Stderr, "hint: "+strings.ReplaceAll(term.Safe(fmt.Sprintf(format, args...)), "\n", "\nhint: "))
	}
}
