// Package install tests the programs as they are installed: for a user who is
// not root, with the man page and the completions.
package install

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"git-agent/test/testkit"
)

var (
	packages = flag.Bool("packages", false, "also install from a clone, the tarball and the .deb, which takes minutes")
	update   = flag.Bool("update", false, "write docs/commands.md anew")
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestReferenceIsCurrent(t *testing.T) {
	const page = "../../docs/commands.md"
	reference := testkit.New(t, testkit.Variant{}).Agent("manual", "--markdown") + "\n"
	if *update {
		if err := os.WriteFile(page, []byte(reference), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if written, _ := os.ReadFile(page); string(written) != reference {
		t.Error("docs/commands.md is out of date: run go test ./test/install -run Reference -update")
	}
}

// byHand is what the README tells a user to do after go install.
const byHand = `
	share=$ROOT/usr/share
	mkdir -p $share/{bash-completion/completions,zsh/vendor-completions,fish/vendor_conf.d}
	$ROOT/usr/bin/git-agent manual --install
	$ROOT/usr/bin/git-agent completion bash >$share/bash-completion/completions/git-agent
	$ROOT/usr/bin/git-agent completion zsh >$share/zsh/vendor-completions/_git-agent
	$ROOT/usr/bin/git-agent completion fish >$share/fish/vendor_conf.d/git-agent.fish`

func TestInstalledByHand(t *testing.T) {
	s := testkit.New(t, testkit.Variant{})
	s.Sh(`mkdir -p $ROOT/usr/bin; cp $ROOT/bin/git-agent* $ROOT/bin/agentfs $ROOT/usr/bin/;` + byHand)
	useInstalled(t, s)
}

func TestInstalledFromPackages(t *testing.T) {
	if !*packages {
		t.Log("left to scripts/test ./test/install -packages")
		return
	}
	clone, dist := t.TempDir(), t.TempDir()
	checkout, _ := filepath.Abs("../..")
	build := exec.Command("sh", "-ec", `git clone -q "file://$1" "$2"; cd "$2"; scripts/package "$3"; GOBIN=$3/bin go install -buildvcs=true ./cmd/...; git rev-parse HEAD >"$3/head"`,
		"sh", checkout, clone, dist)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for name, unpack := range map[string]string{
		"clone":   `mkdir $ROOT/usr; cp -r "$1/bin" $ROOT/usr/;` + byHand,
		"tarball": `mkdir $ROOT/usr; tar -C $ROOT/usr --strip-components=1 -xf "$1"/*.tar.gz`,
		"deb":     `dpkg-deb -x "$1"/*.deb $ROOT/deb; mv $ROOT/deb/usr $ROOT/`,
	} {
		t.Run(name, func(t *testing.T) {
			s := testkit.New(t, testkit.Variant{})
			s.Sh(unpack, dist)
			commit := s.Read(filepath.Join(dist, "head"))[:12]
			if version := useInstalled(t, s).Agent("--version"); !strings.Contains(version, commit) && !strings.Contains(version, s.In(clone).Git("describe", "--tags", "--always")) {
				t.Errorf("%q names neither commit %s nor its tag", version, commit)
			}
		})
	}
}

// useInstalled works with what is in $ROOT/usr alone.
func useInstalled(t *testing.T, s *testkit.Sandbox) *testkit.Sandbox {
	t.Helper()
	s.Sh(`rm $ROOT/bin/git-agent* $ROOT/bin/agentfs`)
	s.DropPrivileges()
	s = s.Env("PATH="+s.Root+"/usr/bin:"+s.Root+"/bin:/usr/bin:/bin", "XDG_DATA_DIRS="+s.Root+"/usr/share:/usr/share", "MANPAGER=cat")

	s.Sh(`git agent checkpoint -m 'good one'; echo bad >f; git agent checkout 'good one'`)
	if s.Read("f") != "base\n" {
		t.Error("the rewind did not restore f")
	}
	if man := s.Try("git", "agent", "--help"); man.Stderr != "" || !strings.Contains(man.Stdout, "git agent checkout <node>") {
		t.Errorf("git agent --help gave %s", man)
	}
	for shell, script := range map[string]string{"bash": completeInBash, "zsh": completeInZsh, "fish": `complete -C $argv[1]`} {
		for typed, want := range map[string]string{"git agent checkp": "checkpoint", "git agent log --gr": "--graph", "git agent checkout goo": "good"} {
			args := []string{"-c", script, shell, typed}
			if shell == "fish" {
				args = []string{"-c", script, typed}
			}
			if r := s.Try(shell, args...); !strings.Contains(r.Stdout, want) {
				t.Errorf("%s does not complete %q to %q: %s", shell, typed, want, r)
			}
		}
	}
	return s
}

const completeInBash = `
	. /usr/share/bash-completion/bash_completion
	. /usr/share/bash-completion/completions/git
	COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=($1)
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	__git_wrap__git_main
	echo "${COMPREPLY[@]}"`

// Zsh completes only in its line editor, so this types into one, and has it print the line.
const completeInZsh = `
	zmodload zsh/zpty
	zpty shell zsh -f
	zpty -w shell 'fpath=($ROOT/usr/share/zsh/vendor-completions $fpath); autoload compinit; compinit -u -D'
	zpty -w shell 'tell() { print -r -- $BUFFER >$TMPDIR/line; exit }; zle -N tell; bindkey ^T tell; echo rea""dy'
	zpty -r -m shell seen '*ready*'
	zpty -w -n shell "$1"$'\t\C-T'
	zpty -r shell >/dev/null
	cat $TMPDIR/line`
