// Package share tests push, fetch, redact and the git hooks against real remotes on loopback.
package share

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http/cgi"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"git-agent/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

type sandbox = testkit.Sandbox

// setup is a transport, with one of the variants: all pairs would take too long.
type setup struct {
	transport string
	testkit.Variant
}

var setups = []setup{
	{"file", testkit.Variant{}},
	{"daemon", testkit.Variant{CurrentGit: true, Resident: true}},
	{"http", testkit.Variant{CurrentGit: true, Reftable: true}},
}

// team is a repository, the bare remote origin that has its main branch, and a way to make more.
type team struct {
	*sandbox
	t         *testing.T
	origin    *sandbox
	url       func(name string) string
	originURL string
}

// onEachTransport runs a test over a file, git daemon and smart HTTP remote.
func onEachTransport(t *testing.T, test func(*team)) {
	t.Parallel()
	for _, s := range setups {
		t.Run(s.transport, func(t *testing.T) { test(newTeam(t, s)) })
	}
}

// onFile is for what no transport has a part in.
func onFile(t *testing.T) *team { return newTeam(t, setups[0]) }

func newTeam(t *testing.T, s setup) *team {
	t.Parallel()
	m := &team{sandbox: testkit.New(t, s.Variant), t: t}
	m.AllowAnyRecorder()
	base := m.Root + "/remotes"
	switch s.transport {
	case "daemon":
		base = m.serveDaemon()
	case "http":
		server := httptest.NewServer(&cgi.Handler{Path: m.Root + "/bin/git", Args: []string{"http-backend"}, Dir: m.Root,
			Env: []string{"GIT_PROJECT_ROOT=" + base, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=dev", "HOME=" + m.Root + "/home", "GIT_CONFIG_NOSYSTEM=1"}})
		t.Cleanup(server.Close)
		base = server.URL
	}
	m.url = func(name string) string { return base + "/" + name + ".git" }
	m.origin, m.originURL = m.addRemote("origin"), m.url("origin")
	m.Git("push", "-qu", "origin", "main")
	return m
}

// serveDaemon runs git daemon as inetd would, so the port is ours from the start.
func (m *team) serveDaemon() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	m.Check(err)
	var serving sync.WaitGroup
	m.t.Cleanup(func() { listener.Close(); serving.Wait() })
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() {
				socket, _ := conn.(*net.TCPConn).File()
				conn.Close()
				defer socket.Close()
				cmd := m.In(m.Root).Command(m.t.Context(), "git", "daemon", "--inetd", "--log-destination=none", "--export-all", "--enable=receive-pack", "--base-path="+m.Root+"/remotes")
				cmd.Stdin, cmd.Stdout = socket, socket
				_ = cmd.Run() // the client reports what goes wrong
			})
		}
	})
	return "git://" + listener.Addr().String()
}

// addRemote adds an empty remote, and returns the bare repository behind it.
func (m *team) addRemote(name string) *sandbox {
	dir := filepath.Join(m.Root, "remotes", name+".git")
	m.Git("init", "-q", "--bare", "--template=", dir)
	m.Git("remote", "add", name, m.url(name))
	return m.In(dir)
}

// nest makes a repository inside the worktree, and returns the bare one that is its origin.
func (m *team) nest(path string) *sandbox {
	m.Sh(`git init -q --bare ../inner.git; git init -q "$1"; cd "$1"; git commit -qm one --allow-empty
		git remote add origin "$ROOT/inner.git"; git push -q origin main`, path)
	return m.In(m.Root + "/inner.git")
}

// clone returns another clone of origin, of the same user unless one is given.
func (m *team) clone(name string, email ...string) *sandbox {
	m.In(m.Root).Git("clone", "-q", "--template=", m.originURL, name)
	c := m.In(m.Root + "/" + name)
	for _, address := range email {
		c.Git("config", "user.email", address)
	}
	return c
}

// step writes a file and checkpoints it.
func step(s *sandbox, name, content string, args ...string) string {
	s.Write(name, content)
	return s.Checkpoint(args...)
}

func event(kind string, content any, more ...any) string {
	e := map[string]any{"type": kind, "content": content}
	for i := 0; i < len(more); i += 2 {
		e[more[i].(string)] = more[i+1]
	}
	line, _ := json.Marshal(e)
	return string(line)
}

func messages(texts ...string) (list []map[string]string) {
	for _, text := range texts {
		list = append(list, map[string]string{"role": "user", "content": text})
	}
	return list
}

// random returns letters and digits that follow from the seed. Secrets are made of it, so that no file here holds one.
func random(seed uint64, length int) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	r, text := rand.New(rand.NewPCG(seed, 0)), make([]byte, length)
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

func token(seed uint64) string { return "gh" + "p_" + random(seed, 36) }

// utf16 returns ASCII text as Windows may save it.
func utf16(text string) string {
	return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
}

// objects returns the content of every object that a repository has, reachable or not.
func objects(s *sandbox) string { return s.Git("cat-file", "--batch-all-objects", "--batch") }

func agentRefs(s *sandbox) string {
	return s.Git("for-each-ref", "refs/agents", "refs/notes", "refs/heads/agent-history")
}

func (m *team) has(what, text string, wanted ...string) {
	m.t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			m.t.Fatalf("%s lacks %q:\n%.3000s", what, part, text)
		}
	}
}

func (m *team) lacks(what, text string, unwanted ...string) {
	m.t.Helper()
	for _, part := range unwanted {
		if at := strings.Index(text, part); at >= 0 {
			m.t.Fatalf("%s holds %q: %.600q", what, part, text[max(0, at-200):])
		}
	}
}

func (m *team) equal(what string, got, want any) {
	m.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		m.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// refused runs git agent, which must exit with 1, and returns what it said.
func (m *team) refused(s *sandbox, args ...string) string {
	m.t.Helper()
	r := s.TryAgent(args...)
	if r.Code != 1 {
		m.t.Fatalf("git agent %q was not refused: %s", args, r)
	}
	return r.Stdout + r.Stderr
}

const mine = "refs/agents/" + testkit.User + "/default/"
