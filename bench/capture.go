package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

func init() {
	register("checkpoint", benchCheckpoint)
	register("rewind", benchRewind)
	register("first", benchFirst)
	register("small", benchSmall)
	register("many", benchMany)
	register("memory", benchMemory)
}

func benchCheckpoint(b *bench) {
	// A missing tool should fail before minutes of cloning.
	b.jjPath()
	b.currentGit()
	b.watchmanPath()

	resident := b.linux()
	t := b.race(
		resident.checkpoints(linuxFile),
		b.linux().with("GIT_AGENT_WATCH=0").checkpoints(linuxFile),
		newShadow(b.linux()).checkpoints(linuxFile),
		newShadow(b.linux()).tuned().checkpoints(linuxFile),
		newShadow(b.linux()).monitored().checkpoints(linuxFile),
		newJujutsu(b.linux()).checkpoints(linuxFile),
		newJujutsu(b.linux()).watched().checkpoints(linuxFile),
		newJujutsu(b.linux()).standalone().watched().checkpoints(linuxFile),
	)
	resident.recorderPID()
	b.faster("Checkpoint, resident, against the fastest peer", 10, t[0], t[2:]...)
	b.faster("Checkpoint, resident", 20, t[0], t[2])
	b.faster("Checkpoint, `GIT_AGENT_WATCH=0`", 2, t[1], t[2])
}

func benchRewind(b *bench) {
	t := b.race(b.linux().rewinds(linuxFile), newShadow(b.linux()).rewinds(linuxFile))
	b.faster("Rewind with its safety node, resident", 10, t[0], t[1])
}

func benchFirst(b *bench) {
	ours, theirs := b.linux(), b.linux()
	var node, status string
	t := b.raceSlow(contender{
		prepare: ours.reclone,
		run:     func() { node = ours.agent("checkpoint") },
		verify: func() {
			ours.git("diff", "--quiet", "HEAD", node, "--")
			ours.stopRecorder() // its start-up work must not slow the peer
		},
	}, contender{
		name:    "`git status`",
		prepare: theirs.reclone,
		run:     func() { status = theirs.git("status", "--porcelain") },
		verify:  func() { checkCount("changes in a clean clone", status, 0) },
	})
	b.within("First checkpoint in a clean clone", 3, t[0], t[1])
}

func benchSmall(b *bench) {
	t := b.race(b.small(1000).checkpoints(smallFile), newShadow(b.small(1000)).checkpoints(smallFile))
	b.faster("Checkpoint, 1,000-file repository", 1, t[0], t[1])
}

func benchMany(b *bench) {
	ours := b.linux()
	// Spread over the whole tree, so that many folders change too.
	sources := lines(ours.git("ls-files", "*.c"))
	files := make([]string, 1000)
	for i := range files {
		files[i] = sources[i*len(sources)/len(files)]
	}
	t := b.raceSlow(ours.checkpoints(files...), newShadow(b.linux()).checkpoints(files...))
	b.faster("Checkpoint, 1,000 files changed", 1, t[0], t[1])
}

func benchMemory(b *bench) {
	r := b.linux()
	b.race(r.checkpoints(linuxFile))
	b.race(r.rewinds(linuxFile))
	pid := r.recorderPID()
	status := get(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))
	own := statusField(status, "VmRSS") << 10
	check(own > 0, "the recorder has gone")
	b.under("Resident memory", 100, megabytes(own), "MB", fmt.Sprintf("peak %.1f MB; %.1f MB with its git children",
		megabytes(statusField(status, "VmHWM")<<10), megabytes(own+descendantsRSS(pid))))
}

// checkpoints is our contender at capturing changes to the files.
func (r *repo) checkpoints(files ...string) contender {
	var node string
	return contender{
		prepare: func() { r.edit(files...) },
		run:     func() { node = r.agent("checkpoint") },
		verify:  func() { r.checkHolds(node, files...) },
	}
}

// rewinds is our contender at going back to the files as they are now.
func (r *repo) rewinds(file string) contender {
	target := r.agent("checkpoint")
	return rewinding("", r, file, func() { r.agent("checkout", target) }, func() string {
		return r.git("log", "--glob=refs/agents", "--not", "HEAD", "--format=", "--raw", "--no-abbrev")
	})
}

// rewinding makes an unsaved change before each rewind, and checks that the
// file came back and that the change's blob id is among those that saved lists.
func rewinding(name string, r *repo, file string, rewind func(), saved func() string) contender {
	original := r.read(file)
	var changed []byte
	return contender{
		name: name,
		prepare: func() {
			r.edit(file)
			changed = r.read(file)
		},
		run: rewind,
		verify: func() {
			check(bytes.Equal(r.read(file), original), "the rewind in %s did not restore %s", r.dir, file)
			blob := r.pipe(bytes.NewReader(changed), "git", "hash-object", "--stdin")
			check(strings.Contains(saved(), blob), "the rewind in %s lost the change to %s", r.dir, file)
		},
	}
}

// recorderPID fails unless a resident recorder serves the repository.
func (r *repo) recorderPID() int {
	var status struct{ PID int }
	must(json.Unmarshal([]byte(r.agent("daemon", "status", "--json")), &status))
	check(status.PID > 0, "no recorder is running in %s", r.dir)
	return status.PID
}

// descendantsRSS counts pages that processes share once for each of them.
func descendantsRSS(pid int) (total int64) {
	for _, path := range get(filepath.Glob("/proc/[0-9]*/status")) {
		status, _ := os.ReadFile(path) // a process that has ended counts as nothing
		if statusField(status, "PPid") == int64(pid) {
			total += statusField(status, "VmRSS")<<10 + descendantsRSS(int(statusField(status, "Pid")))
		}
	}
	return total
}

// statusField returns a number from /proc/PID/status, or 0.
func statusField(status []byte, name string) int64 {
	match := regexp.MustCompile(`(?m)^` + name + `:\s*(\d+)`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	return get(strconv.ParseInt(string(match[1]), 10, 64))
}
