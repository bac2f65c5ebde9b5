// Package integration tests the built commands from outside, on real git.
// Scenarios are in testdata; what a script cannot say well is a Go test.
package integration

import (
	"testing"

	"git-agent/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestScripts(t *testing.T) { testkit.RunScripts(t, "testdata") }
