package main

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

func init() {
	register("mount", benchMount)
	register("mount-scale", benchMountScale)
	register("mount-large", benchMountLarge)
}

// A mount is a mount point, with the repository that is mounted on it now and then.
type mount struct {
	*repo  // commands run in the mount
	source *repo
	pid    int
}

func (r *repo) mountPoint() *mount {
	m := &mount{repo: r.bench.scratch(), source: r}
	r.bench.cleanup(m.unmount)
	return m
}

func (m *mount) mount() {
	var result struct{ PID int }
	must(json.Unmarshal([]byte(m.source.run(m.program(), "--json", m.dir)), &result))
	m.pid = result.PID
}

func (m *mount) unmount() {
	if m.pid != 0 {
		m.source.run(m.program(), "-u", m.dir)
		m.pid = 0
	}
}

// remount leaves nothing of the last mount, in the server or in the kernel.
func (m *mount) remount() {
	m.unmount()
	m.mount()
	time.Sleep(30 * time.Millisecond) // for the old server to leave
}

func (m *mount) program() string { return filepath.Join(m.bench.work, "bin", "agentfs") }

func (m *mount) tree(node string) string { return m.path("nodes/" + node + "/tree") }

// peakMemory adds up the highest resident size of the server and of each git that it has running.
func (m *mount) peakMemory() (total int64) {
	for _, path := range get(filepath.Glob("/proc/[0-9]*/status")) {
		status, _ := os.ReadFile(path) // it may have ended
		field := func(name string) int64 {
			_, rest, _ := strings.Cut(string(status), "\n"+name+":")
			digits, _, _ := strings.Cut(rest, "\n")
			n, _ := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(digits, "kB")), 10, 64)
			return n
		}
		if field("Pid") == int64(m.pid) || field("PPid") == int64(m.pid) {
			total += field("VmHWM") << 10
		}
	}
	check(total > 0, "found no process %d", m.pid)
	return total
}

// shell runs a pipeline that fails if any part does.
func (r *repo) shell(script string, args ...string) string {
	return r.run("bash", append([]string{"-o", "pipefail", "-c", script, "bash"}, args...)...)
}

// tarSize reads a whole tree. Into /dev/null, tar would not read the files.
func (r *repo) tarSize(dir string) string {
	return r.shell(`tar -C "$1" --exclude=./.git -cf - . | wc -c`, dir)
}

func benchMount(b *bench) {
	r, other := b.linux(), b.linux()
	nodes := []string{r.agent("checkpoint")}
	r.edit(linuxFile)
	nodes = append(nodes, r.agent("checkpoint"))
	r.settle()
	r.stopRecorder()
	m := r.mountPoint()

	var out string
	namesFile := func() {
		check(len(lines(out)) <= 2 && strings.Contains(out, linuxFile), "the comparison gave %q", out)
	}
	diff := func(args ...string) func() {
		return func() {
			cmd := r.command("diff", append([]string{"-rq"}, args...)...)
			printed, err := cmd.Output()
			check(cmd.ProcessState.ExitCode() == 1, "%s: %v", cmd, err)
			out = string(printed)
		}
	}
	t := b.race(
		contender{prepare: m.remount, run: diff(m.tree(nodes[0]), m.tree(nodes[1])), verify: namesFile},
		contender{name: "`git diff --stat`", run: func() { out = r.git("diff", "--stat", nodes[0], nodes[1]) }, verify: namesFile})
	copies := b.raceFor(1, min(3, *roundsFlag), contender{name: "two real copies", run: diff("--exclude=.git", other.dir, r.dir), verify: namesFile})
	const compared = "Mount: `diff -rq` of two nodes one file apart, fresh mount"
	b.within(compared, 5, t[0], t[1])
	b.faster(compared, 50, t[0], copies[0])

	size := r.tarSize(r.dir)
	readTree := func(dir string) func() { return func() { out = r.tarSize(dir) } }
	wholeSize := func() { check(out == size, "the archive has %s bytes, and that of the real folder %s", out, size) }
	// Some machines drop cached pages that have lain idle for seconds, as the first files have by the end
	// of a first read. The third read shows how much of the second is that.
	t = b.raceFor(0, min(3, *roundsFlag),
		contender{prepare: m.remount, run: readTree(m.tree(nodes[1])), verify: wholeSize},
		contender{run: readTree(m.tree(nodes[1])), verify: wholeSize},
		contender{run: readTree(m.tree(nodes[1])), verify: wholeSize},
		contender{name: "a real folder", prepare: readTree(r.dir), run: readTree(r.dir), verify: wholeSize},
		contender{name: "`git archive`", run: func() { r.shell(`git archive "$1" | wc -c`, nodes[1]) }})
	b.within("Mount: first read of a whole tree (`tar`)", 3, t[0], t[4])
	b.within("Mount: second read of a whole tree", 1.5, t[1], t[3])
	b.beside("Mount: third read of a whole tree", t[2], t[3])

	// The server's gits are ended now and then, so each tree gives a reading.
	peak := m.peakMemory()
	r.run("diff", "-rq", "--exclude=.git", r.dir, m.tree(nodes[1])) // every byte, and not just the size
	sources := lines(r.git("ls-files", "*.c"))
	for i := range 9 {
		for at := i; at < len(sources); at += 300 {
			r.edit(sources[at])
		}
		r.tarSize(m.tree(r.agent("checkpoint")))
		peak = max(peak, m.peakMemory())
	}
	b.under("Mount: memory after ten whole trees, each 100 files from the last", 500, megabytes(peak), "MB", "peak of the server and its gits")
}

func benchMountScale(b *bench) {
	side := func(name string, sessions int) []contender {
		r, _ := b.history(sessions)
		r.stopRecorder()
		m := r.mountPoint()
		user, session := historyNames(sessions / 2)
		folder := m.path(filepath.Join("sessions", user, session))
		var out string
		return []contender{{
			name: name, prepare: m.unmount, run: m.mount,
			verify: func() { check(exists(folder), "%s is missing", folder) },
		}, {
			name: name, prepare: m.remount,
			run:    func() { out = r.run("ls", folder, folder+"/branches", folder+"/branches/main") },
			verify: func() { check(strings.Count(out, "-llm_response") == 100, "ls printed %q", out) },
		}}
	}
	large, small := side("", 1000), side("at 100 nodes", 1)
	for i, what := range []string{"Mounting", "Mount: `ls` of a session, its branches and its steps"} {
		t := b.race(large[i], small[i])
		b.within(what+" at 100,000 nodes in 1,000 sessions", 2, t[0], t[1])
	}

	const steps = 10000
	r, text := b.small(20), newProse()
	var events []byte
	for range steps {
		events = append(events, modelEvent(text).line()...)
	}
	r.record(events)
	r.settle()
	m := r.mountPoint()
	var listed []string
	t := b.raceSlow(contender{
		prepare: m.remount,
		run:     func() { listed = lines(r.run("ls", "-l", m.path("current")+"/")) },
		verify: func() {
			check(len(listed) == steps+3 && strings.HasSuffix(listed[steps], " 10000-llm_response"), "ls -l printed %d lines", len(listed))
		},
	})
	b.under("Mount: `ls -l` of a branch with 10,000 steps, fresh mount", 1000, t[0].median.Seconds()*1e3, "ms", "")
}

func benchMountLarge(b *bench) {
	r, block := b.scratch(), []byte(newProse().next(1<<10))
	file, sum := get(os.Create(r.path("large"))), sha256.New()
	out := bufio.NewWriter(io.MultiWriter(file, sum))
	for i := range 1 << 20 {
		get(out.Write(slices.Concat(fmt.Appendf(nil, "%8d", i), block[8:])))
	}
	must(out.Flush())
	must(file.Close())
	r.git("init", "-q")
	r.git("-c", "core.compression=1", "add", "large")
	r.refreshIndex()
	r.git("-c", "maintenance.auto=false", "commit", "-qm", "Import")
	node := r.agent("checkpoint")

	m := r.mountPoint()
	m.mount()
	file, read := get(os.Open(m.tree(node)+"/large")), sha256.New()
	defer file.Close()
	// The git that streams it is measured while it still runs.
	get(io.CopyN(read, file, 1000<<20))
	peak := m.peakMemory()
	get(io.Copy(read, file))
	check(slices.Equal(read.Sum(nil), sum.Sum(nil)), "the large file came back changed")
	b.under("Mount: memory to read a 1 GB file", 500, megabytes(max(peak, m.peakMemory())), "MB", "peak of the server and its gits")
}
