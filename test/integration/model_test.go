package integration

import (
	"flag"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"strings"
	"testing"

	"git-agent/test/testkit"
)

var (
	modelSeed  = flag.Uint64("model.seed", 1, "seed of TestModel")
	modelSteps = flag.Int("model.steps", 40, "captures and rewinds in each run of TestModel")
)

// TestModel changes files at random, and checks each capture, rewind and undo against a walk of the disk.
func TestModel(t *testing.T) {
	testkit.Each(t, func(t *testing.T, s *testkit.Sandbox) {
		// Each variant goes its own way, so one run covers six.
		stream := uint64(crc32.ChecksumIEEE([]byte(s.String())))
		m := &model{Sandbox: s, t: t, random: rand.New(rand.NewPCG(*modelSeed, stream)), files: map[string]testkit.Files{}}
		t.Logf("-model.seed=%d", *modelSeed)
		s.Write(".git/info/exclude", "*.log\n")
		m.capture()
		actions := []func(){m.capture, m.capture, m.capture, m.rewind, m.rewind, m.undo, m.preview, m.commit, m.restart}
		for range *modelSteps {
			for range m.random.IntN(8) {
				m.edit()
			}
			pick(m.random, actions)()
		}
		m.capture()

		s.Git("gc", "-q", "--prune=now")
		s.Fsck()
		for _, id := range m.nodes {
			s.Same("at the end, node "+id, s.Tree(id), m.files[id])
		}
	}, testkit.Reftable...)
}

// model is what the files must be, from nothing but walks of the disk.
type model struct {
	*testkit.Sandbox
	t      *testing.T
	random *rand.Rand

	nodes        []string
	files        map[string]testkit.Files // by node
	beforeRewind testkit.Files
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// walk returns the files in scope, and the ignored ones.
func (m *model) walk() (inScope, ignored testkit.Files) {
	inScope, ignored = m.Disk(), m.Disk()
	maps.DeleteFunc(inScope, func(name, _ string) bool { return strings.HasSuffix(name, ".log") })
	maps.DeleteFunc(ignored, func(name, _ string) bool { return inScope[name] != "" })
	return inScope, ignored
}

func (m *model) capture() {
	id := m.Checkpoint()
	m.t.Log("checkpoint", id)
	m.nodes = append(m.nodes, id)
	m.files[id], _ = m.walk()
	m.Same("captured", m.Tree(id), m.files[id])
}

func (m *model) rewind() {
	id := pick(m.random, m.nodes)
	m.goTo(m.files[id], "checkout", id)
}

func (m *model) undo() {
	if m.beforeRewind != nil {
		m.goTo(m.beforeRewind, "undo")
	}
}

func (m *model) goTo(want testkit.Files, command ...string) {
	m.t.Log(command)
	before, ignored := m.walk()
	m.Agent(command...)
	after, stillIgnored := m.walk()
	m.Same("after "+command[0], after, want)
	m.Same("ignored files", stillIgnored, ignored)
	m.beforeRewind = before
}

func (m *model) preview() {
	m.t.Log("checkout --dry-run")
	before := m.Disk()
	m.Agent("checkout", "--dry-run", pick(m.random, m.nodes))
	m.Same("after a dry run", m.Disk(), before)
}

func (m *model) commit() {
	m.t.Log("commit")
	m.Sh(`git add -A; git commit -q --allow-empty -m mine`)
}

func (m *model) restart() {
	m.t.Log("daemon stop")
	m.StopRecorder()
}

// edit changes one path. Names and contents are few, so that they collide often.
func (m *model) edit() {
	name, content := m.somePath(), strings.Repeat(pick(m.random, []string{"x\n", "y\n", "\r\n", "\x00\xff"}), m.random.IntN(3))
	info, err := os.Lstat(m.Path(name))
	isFile := err == nil && info.Mode().IsRegular()
	op := pick(m.random, []string{"write", "write", "write", "remove", "chmod", "symlink", "rename", "mkdir", "ignored"})
	m.t.Logf("%s %q", op, name)
	switch op {
	case "write":
		if !isFile {
			m.Remove(name)
		}
		m.Write(name, content)
	case "remove":
		m.Remove(name)
	case "chmod":
		if isFile {
			m.Check(os.Chmod(m.Path(name), info.Mode()^0o100))
		}
	case "symlink":
		m.Symlink(pick(m.random, []string{"a", "..", "nowhere"}), name)
	case "rename":
		to := m.somePath()
		m.t.Logf("to %q: %v", to, os.Rename(m.Path(name), m.Path(to))) // many cannot be done
	case "mkdir":
		m.Remove(name)
		m.Check(os.Mkdir(m.Path(name), 0o777))
	case "ignored":
		m.Write(pick(m.random, []string{"top.log", "logs/deep.log"}), content)
	}
}

// somePath returns a random path, after turning whatever is above it into folders.
func (m *model) somePath() string {
	names := []string{"a", "a.b", "f", "é \n"} // git sorts a.b between the file a and the folder a
	name := pick(m.random, names)
	for range m.random.IntN(3) {
		if info, err := os.Lstat(m.Path(name)); err != nil || !info.IsDir() {
			m.t.Logf("mkdir %q", name)
			m.Remove(name)
			m.Check(os.Mkdir(m.Path(name), 0o777))
		}
		name = path.Join(name, pick(m.random, names))
	}
	return name
}
