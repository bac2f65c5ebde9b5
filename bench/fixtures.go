package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	linuxTarball = "/usr/src/linux-source-6.1.tar.xz"
	linuxFile    = "kernel/sched/core.c" // the one file that changes
	smallFile    = "pkg0/file0.c"        // the same in a small repository
)

// at returns a folder under the work folder, which need not exist yet.
func (b *bench) at(name string) *repo {
	return &repo{b, filepath.Join(b.work, name), b.env}
}

// scratch returns an empty folder that lasts as long as the benchmark.
func (b *bench) scratch() *repo {
	r := &repo{b, get(os.MkdirTemp(b.work, "scratch")), b.env}
	b.cleanup(func() {
		r.stopRecorder()
		must(os.RemoveAll(r.dir))
	})
	return r
}

// small returns a new repository with one commit of so many 4 KB files.
func (b *bench) small(files int) *repo {
	r, text := b.scratch(), newProse()
	for i := range files {
		r.write(fmt.Sprintf("pkg%d/file%d.c", i/20, i%20), []byte(text.next(4000)+"\n"))
	}
	r.commitAll()
	r.refreshIndex()
	return r
}

// commitAll makes a packed repository of a plain folder.
func (r *repo) commitAll() {
	r.git("init", "-q")
	r.git("add", "-A")
	r.git("-c", "maintenance.auto=false", "commit", "-qm", "Import")
	r.git("repack", "-adq")
}

// refreshIndex writes the index in a later second than any file. Until then
// git distrusts its own entries and reads those files again on every command.
func (r *repo) refreshIndex() {
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(1020 * time.Millisecond)))
	r.git("update-index", "-q", "--refresh", "--force-write-index")
}

// linuxOrigin returns the path of the repository that the Linux clones come from.
func (b *bench) linuxOrigin() string {
	if *linuxFlag != "" {
		return get(filepath.Abs(*linuxFlag))
	}
	origin := b.at("linux-origin")
	if exists(origin.dir) {
		return origin.dir
	}
	check(exists(linuxTarball), "%s is missing: install Debian's linux-source-6.1, or pass -linux", linuxTarball)
	log.Print("importing the Linux tree, once")
	r := b.scratch()
	r.run("tar", "-xf", linuxTarball, "--strip-components=1")
	// Debian's lines ignore everything at the top level.
	upstream, _, found := bytes.Cut(r.read(".gitignore"), []byte("# Debian packaging"))
	check(found, "found no Debian packaging lines in the .gitignore of %s", linuxTarball)
	r.write(".gitignore", upstream)
	r.commitAll()
	must(os.Rename(r.dir, origin.dir))
	return origin.dir
}

// linux returns a clean clone of the Linux tree, another one on each call.
func (b *bench) linux() *repo {
	b.linuxClones++
	r := b.at(fmt.Sprintf("linux-%d", b.linuxClones))
	b.cleanup(r.stopRecorder)
	r.reclone()
	return r
}

// reclone makes r a clean clone of the Linux tree. Of earlier use it keeps only
// the unchanged files, since writing them all is slow; .git is always new.
func (r *repo) reclone() {
	r.stopRecorder()
	for _, state := range []string{".git", ".jj", ".clone"} {
		must(os.RemoveAll(r.path(state)))
	}
	must(os.MkdirAll(r.dir, 0o777))
	r.git("clone", "-q", "--no-checkout", r.bench.linuxOrigin(), ".clone")
	must(os.Rename(r.path(".clone/.git"), r.path(".git")))
	savedIndex := r.dir + ".index" // tells git which files it can leave
	if index, err := os.ReadFile(savedIndex); err == nil {
		r.write(".git/index", index)
		must(os.Remove(savedIndex))
	}
	r.git("reset", "-q", "--hard")
	r.git("clean", "-qffdx")
	r.refreshIndex()
	must(os.WriteFile(savedIndex, r.read(".git/index"), 0o666))
}

// history returns a repository in which ten users recorded so many sessions
// of 100 model events, and the nodes' ids in order.
func (b *bench) history(sessions int) (*repo, []string) {
	r, text := b.small(20), newProse()
	var events []byte
	for s := range sessions {
		for range 100 {
			e := modelEvent(text)
			e["user"], e["session"] = historyNames(s)
			events = append(events, e.line()...)
		}
	}
	nodes := r.record(events)
	check(len(nodes) == 100*sessions, "record printed %d ids for %d events", len(nodes), 100*sessions)
	r.settle()
	checkCount("sessions", r.agent("sessions", "--json"), sessions)
	return r, nodes
}

// historyNames returns the names under which history records its nth session.
func historyNames(n int) (user, session string) {
	return fmt.Sprintf("user%d", n%10), fmt.Sprintf("session%04d", n)
}

type event map[string]any

func (e event) line() []byte { return append(get(json.Marshal(e)), '\n') }

// modelEvent returns a model's answer of 1 KB.
func modelEvent(text *prose) event {
	return event{
		"type":        "llm_response",
		"content":     map[string]string{"text": text.next(1000)},
		"usage":       map[string]int{"input_tokens": 900, "output_tokens": 250},
		"duration_ms": 812,
	}
}

// prose is text that is the same in every run and never repeats a passage.
// Word frequencies follow Zipf's law, so it compresses about as English does.
type prose struct {
	words []string
	rank  *rand.Zipf
}

func newProse() *prose {
	random := rand.New(rand.NewPCG(1, 2))
	p := &prose{words: make([]string, 20000)}
	for i := range p.words {
		word := make([]byte, 2+random.IntN(8))
		for j := range word {
			word[j] = 'a' + byte(random.IntN(26))
		}
		p.words[i] = string(word)
	}
	p.rank = rand.NewZipf(random, 1.1, 2, uint64(len(p.words)-1))
	return p
}

// next returns the next size bytes.
func (p *prose) next(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(p.words[p.rank.Uint64()] + " ")
	}
	return text.String()[:size]
}
