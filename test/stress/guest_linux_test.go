package stress

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"git-agent/test/testkit"
)

var (
	guests = flag.Bool("guests", false, "run the tests that boot User-Mode Linux")
	cuts   = flag.Int("cuts", 3, "how often TestPowerCuts cuts the power")
)

// guest is a User-Mode Linux with a clock, a page cache and an ext4 disk of its
// own. It sees the host's files read-only, and so runs the sandbox's programs.
type guest struct {
	*testkit.Sandbox
	t *testing.T
}

// Without auto_da_alloc, ext4 does not cover for a program that renames a file it has not synced.
const guestInit = `#!/bin/bash
%s
mount -t proc proc /proc
mount -t tmpfs tmpfs "$TMPDIR"
mount -o noauto_da_alloc /dev/ubda "$ROOT/disk"
cd "$ROOT/disk"
[[ -d repo ]] || { cp -r ../repo .; sync; }
cd repo
bash -euo pipefail "$ROOT/script" </dev/null 2>&1 | cat
echo "exit ${PIPESTATUS[0]}"
sleep infinity
`

// inGuests runs test on both capture paths.
func inGuests(t *testing.T, test func(*guest)) {
	if !*guests {
		t.Skip("takes minutes, so it is left to scripts/stress, or -guests")
	}
	for _, v := range []testkit.Variant{{}, {Resident: true}} {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			s := testkit.New(t, v).In("..")
			s.AllowAnyRecorder()
			s.Write("init", fmt.Sprintf(guestInit, s.Sh("export -p")))
			s.Sh(`chmod +x init; mkdir disk; PATH=$PATH:/usr/sbin mkfs.ext4 -q image 256M`)
			test(&guest{s, t})
		})
	}
}

// boot runs a script of testdata/guest, and cuts the power when it ends or onLine returns true.
func (g *guest) boot(script string, onLine func(string) (cut bool)) {
	text, err := os.ReadFile("testdata/guest/" + script)
	g.Check(err)
	g.Write("script", string(text))

	ctx, cutPower := context.WithTimeout(g.t.Context(), 10*time.Minute)
	defer cutPower()
	kernel := exec.CommandContext(ctx, "linux.uml", "quiet", "mem=1G", "root=/dev/root", "rootfstype=hostfs", "ro",
		"ubd0="+g.Path("image"), "init="+g.Path("init"), "uml_dir="+g.Path("tmp"), "con=null", "con0=null,fd:1")
	kernel.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	kernel.Cancel = func() error { return syscall.Kill(-kernel.Process.Pid, syscall.SIGKILL) }
	console, err := kernel.StdoutPipe()
	g.Check(err)
	kernel.Stderr = kernel.Stdout
	g.Check(kernel.Start())

	var printed strings.Builder
	succeeded := false
	// What the guest printed before it died is read to the end.
	for lines := bufio.NewScanner(console); lines.Scan(); {
		line := lines.Text()
		fmt.Fprintln(&printed, line)
		if cut := onLine(line); cut || strings.HasPrefix(line, "exit ") {
			succeeded = succeeded || cut || line == "exit 0"
			cutPower()
		}
	}
	_ = kernel.Wait() // it never ends but by a kill
	if !succeeded {
		g.t.Fatalf("%s failed in the guest:\n%s", script, &printed)
	}
}

func TestClockJumps(t *testing.T) {
	inGuests(t, func(g *guest) { g.boot("clock.sh", func(string) bool { return false }) })
}

// Each boot checks all that the earlier ones were promised, and then works until the next cut.
func TestPowerCuts(t *testing.T) {
	inGuests(t, func(g *guest) {
		random := rand.New(rand.NewPCG(*seed, 0))
		var promises []string
		for range *cuts + 1 {
			g.Write("promises", strings.Join(promises, ""))
			left := 1 + random.IntN(25)
			g.boot("power.sh", func(line string) bool {
				promise, ok := strings.CutPrefix(line, "promise ")
				if !ok || !strings.HasSuffix(promise, " .") { // a cut may end a line early
					return false
				}
				promises = append(promises, promise+"\n")
				if left--; left == 0 {
					// The guest goes on meanwhile, so the cut falls anywhere in its next command.
					time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
				}
				return left <= 0
			})
		}
		g.t.Logf("%d cuts, %d promises", *cuts, len(promises))
	})
}
