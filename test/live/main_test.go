// Package live tests run, abort, events, files and rpc from outside. The LangGraph adapter's tests are in ../langgraph.
package live

import (
	"testing"

	"git-agent/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestScripts(t *testing.T) { testkit.RunScripts(t, "testdata") }
