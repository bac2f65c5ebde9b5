package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// tool finds a program: where its flag says, else in .tools, else on PATH.
func (b *bench) tool(name, pkg, flagged, install string) string {
	candidates := []string{filepath.Join(b.module, ".tools", pkg, "bin", name), name}
	if flagged != "" {
		candidates = []string{flagged}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return get(filepath.Abs(path))
		}
	}
	panic(failure{fmt.Errorf("found no %s: install %s", strings.Join(candidates, " or "), install)})
}

// currentGit returns a git new enough to have an fsmonitor daemon on this system.
func (b *bench) currentGit() string {
	const install = "a current git (conda-forge's git) in .tools/git, or pass -current-git"
	git := b.tool("git", "git", *gitFlag, install)
	about := b.at("").run(git, "version", "--build-options")
	check(strings.Contains(about, "fsmonitor--daemon"), "%s has no fsmonitor daemon: install %s", git, install)
	b.noteVersion("current git " + strings.Fields(about)[2])
	return git
}

func (b *bench) jjPath() string {
	jj := b.tool("jj", "jujutsu", *jjFlag, "conda-forge's jujutsu in .tools/jujutsu, or pass -jj")
	version, _, _ := strings.Cut(b.at("").run(jj, "--version"), "-")
	b.noteVersion(version)
	return jj
}

// A shadow is what most agents do: git's plumbing on a private, lasting index.
type shadow struct {
	*repo
	name    string
	program string
	tip     string
}

const shadowRef = "refs/shadow/main"

func newShadow(r *repo) *shadow {
	// A copy of the user's index spares the first snapshot from hashing every file.
	r.write(".git/shadow-index", r.read(".git/index"))
	return &shadow{r.with("GIT_INDEX_FILE=" + r.path(".git/shadow-index")), "shadow git", "git", r.git("rev-parse", "HEAD")}
}

// tuned moves to the current git and its settings for large trees.
func (s *shadow) tuned() *shadow {
	s.name, s.program = "shadow git, tuned", s.bench.currentGit()
	s.git("config", "feature.manyFiles", "true")
	s.git("update-index", "--index-version=4", "--untracked-cache")
	return s
}

// monitored is tuned, with git's fsmonitor daemon in place of the scan.
func (s *shadow) monitored() *shadow {
	s.tuned().name = "shadow git, fsmonitor"
	s.git("fsmonitor--daemon", "start")
	s.bench.cleanup(func() { s.git("fsmonitor--daemon", "stop") })
	s.git("config", "core.fsmonitor", "true")
	s.git("update-index", "--fsmonitor")
	s.git("status", "--porcelain") // fills the untracked cache and marks entries valid
	s.snapshot()

	// git falls back to a scan without a word.
	s.edit(linuxFile)
	s.with("GIT_TRACE_FSMONITOR="+s.path(".git/trace")).run(s.program, "add", "-A")
	check(bytes.Contains(s.read(".git/trace"), []byte(linuxFile)), "git's fsmonitor daemon did not report a change")
	return s
}

func (s *shadow) git(args ...string) string { return s.run(s.program, args...) }

func (s *shadow) writeTree() string {
	s.git("add", "-A")
	return s.git("write-tree")
}

func (s *shadow) snapshot() {
	s.tip = s.git("commit-tree", "-p", s.tip, "-m", "checkpoint", s.writeTree())
	s.git("update-ref", shadowRef, s.tip)
}

func (s *shadow) checkpoints(files ...string) contender {
	return contender{s.name, func() { s.edit(files...) }, s.snapshot, func() { s.checkHolds(shadowRef, files...) }}
}

// rewinds goes back to HEAD after saving the present as a tree.
func (s *shadow) rewinds(file string) contender {
	var saved string
	rewind := func() {
		saved = s.writeTree()
		s.git("read-tree", "-u", "--reset", "HEAD")
	}
	return rewinding(s.name, s.repo, file, rewind, func() string { return s.git("rev-parse", saved+":"+file) })
}

// A jujutsu is a jj workspace, which is colocated with git unless told otherwise.
type jujutsu struct {
	*repo
	name    string
	program string
}

func newJujutsu(r *repo) *jujutsu {
	j := &jujutsu{r, "jj", r.bench.jjPath()}
	j.jj("git", "init", "--colocate")
	return j
}

func (j *jujutsu) jj(args ...string) string { return j.run(j.program, args...) }

// standalone hides .git from the user's git, which frees jj from keeping git's index in step.
func (j *jujutsu) standalone() *jujutsu {
	j.name += ", not colocated"
	j.jj("git", "colocation", "disable")
	return j
}

// watched gives the workspace a watchman server of its own.
func (j *jujutsu) watched() *jujutsu {
	j.name += ", watchman"
	j.repo = j.with("WATCHMAN_SOCK=" + j.bench.startWatchman())
	j.jj("config", "set", "--repo", "fsmonitor.backend", "watchman")
	for range 2 { // the first one crawls the tree
		j.edit(linuxFile)
		j.jj("util", "snapshot")
	}

	// jj falls back to a scan if watchman fails or has lost its place.
	j.edit(linuxFile)
	changed := j.jj("debug", "watchman", "query-changed-files", "--ignore-working-copy")
	check(strings.Contains(changed, `["`+linuxFile+`"]`), "watchman did not report just the changed file: %.200s", changed)
	return j
}

func (j *jujutsu) checkpoints(files ...string) contender {
	store := j.with("GIT_DIR=" + j.jj("git", "root"))
	return contender{
		name:    j.name,
		prepare: func() { j.edit(files...) },
		run:     func() { j.jj("util", "snapshot") },
		verify: func() {
			store.checkHolds(j.jj("log", "--ignore-working-copy", "--no-graph", "-r", "@", "-T", "commit_id"), files...)
		},
	}
}

func (b *bench) watchmanPath() string { return b.tool("watchman", "watchman", "", "Debian's watchman") }

// startWatchman starts a private server and returns its socket.
func (b *bench) startWatchman() string {
	watchman := b.watchmanPath()
	r := &repo{b, get(os.MkdirTemp("", "watchman")), b.env}
	b.cleanup(func() { must(os.RemoveAll(r.dir)) })
	b.noteVersion("watchman " + r.run(watchman, "--version"))
	socket := r.path("socket")
	server := exec.Command(watchman, "--foreground", "--no-save-state", "--sockname", socket,
		"--logfile", r.path("log"), "--pidfile", r.path("pid"), "--statefile", r.path("state"))
	server.Env = b.env
	must(server.Start())
	ask := func(what string) error {
		return r.command(watchman, "--no-spawn", "--no-local", "--sockname", socket, what).Run()
	}
	b.cleanup(func() {
		if ask("shutdown-server") != nil {
			_ = server.Process.Kill()
		}
		_ = server.Wait()
	})
	b.waitFor("watchman to start", func() bool { return ask("get-pid") == nil })
	return socket
}

// fastImportStream writes, for each event, a node commit on HEAD's tree and a
// notes commit that attaches the event to it.
func fastImportStream(events []byte) []byte {
	const committer = "committer Bench <bench@example.com> 1700000000 +0000\n"
	var stream []byte
	mark, from := 0, "from refs/heads/main^0\n"
	for payload := range bytes.Lines(events) {
		mark++
		message := fmt.Sprintf("llm_response\n\nEvent: %d\n", mark)
		stream = fmt.Appendf(stream, "commit refs/agents/bench/import/main\nmark :%d\n%sdata %d\n%s%s\n",
			mark, committer, len(message), message, from)
		stream = fmt.Appendf(stream, "commit refs/notes/agents/bench/import\n%sdata 6\nnotes\nN inline :%d\ndata %d\n%s\n",
			committer, mark, len(payload), payload)
		from = ""
	}
	return stream
}
