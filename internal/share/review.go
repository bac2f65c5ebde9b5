package share

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"git-agent/dag"
	"git-agent/internal/git"
	"git-agent/internal/secrets"
	"git-agent/notes"
	"git-agent/refs"
)

// This file looks for what masking cannot help: names and files go as they are, or not at all.

// File is a path of which a push sends something that the remote has never seen.
type File struct {
	Path     git.Path `json:"path"`
	Versions int      `json:"versions"`
	Bytes    int64    `json:"bytes"`
	// Unpushed says that one version is the user's own work, committed and not yet pushed.
	Unpushed bool `json:"unpushed,omitempty"`
}

// history is what the new nodes hold at one path.
type history struct {
	path git.Path
	// before is a version that the remote has, if there is one.
	before   git.ID
	versions []version
}

type version struct {
	node, blob git.ID
	size       int64
}

const allowHint = "if it is no secret: git config --add agent.allowSecret %s"

func (p *pusher) reviewNames(s *plan, branches refs.Branches) {
	seen := map[string]bool{}
	check := func(what, name string, node git.ID, way string) {
		if seen[name] {
			return
		}
		seen[name] = true
		for _, m := range p.detector.Find(name) {
			mark := secrets.Fingerprint(name[m.Start:m.End])
			s.stop(Finding{Problem: m.Rule + " in the name of " + what, Node: node, Fingerprint: mark, Hint: way + "\n" + fmt.Sprintf(allowHint, mark)})
		}
	}
	const erase, anew = "erase it with 'git agent redact'", "that name cannot be changed: check out a node under another --user or --session, and push that"
	check("the user", s.User, "", anew)
	check("the session", s.Session, "", anew)
	s.User, s.Session = p.maskName(s.User), p.maskName(s.Session)
	for element := range branches {
		name, _ := refs.Unescape(element)
		check("a branch", name, branches[element], erase)
	}
	for _, n := range s.nodes {
		nodeType, _ := refs.Unescape(n.Type)
		subject, _, _ := strings.Cut(n.Commit.Message, "\n")
		_, tool, _ := strings.Cut(subject, " ")
		check("a type of event", nodeType, n.ID, erase)
		check("a tool", tool, n.ID, erase)
	}
	for _, path := range s.repositories {
		check("a nested repository", string(path), "", erase)
	}
	for _, name := range s.names {
		check("a branch or a session that a step refers to", name, "", erase)
	}
}

func (p *pusher) maskName(name string) string {
	return secrets.Replace(name, p.detector.Find(name), func(string, string) string { return "***" })
}

func (p *pusher) reviewFiles(s *plan, histories []*history) error {
	if len(histories) == 0 {
		return nil
	}
	checks := []func() ([]Finding, error){
		func() ([]Finding, error) { return p.findIgnored(s, histories) },
		func() ([]Finding, error) { return p.findUnfiltered(s, histories) },
	}
	for part := range slices.Chunk(histories, max(8, 1+len(histories)/runtime.GOMAXPROCS(0))) {
		checks = append(checks, func() ([]Finding, error) { return p.findSecrets(part) })
	}
	found := make([][]Finding, len(checks))
	var group errgroup.Group
	for i, check := range checks {
		group.Go(func() (err error) {
			found[i], err = check()
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	findings := slices.Concat(found...)
	findings = slices.DeleteFunc(findings, func(f Finding) bool { return allowsPath(p.git, f.Path) })
	for _, h := range histories {
		for _, v := range h.versions {
			s.Bytes += v.size
		}
	}
	if len(findings) == 0 && !p.DryRun && p.alongside == nil {
		return nil
	}
	// A file that was moved, pulled, or pushed meanwhile is no news to the remote. Only git can tell, and it takes a while.
	isNew, err := p.host.lacking(s.nodes, tipsOf(s.kept.Branches))
	if err != nil {
		return err
	}
	for _, f := range findings {
		if f.blob == "" || isNew[f.blob] {
			f.Path = git.Path(p.maskName(string(f.Path)))
			s.stop(f)
		}
	}
	if p.DryRun {
		return p.listFiles(s, histories, isNew)
	} else if p.alongside != nil && len(s.Stops) == 0 {
		return p.holdBack(s, histories, isNew)
	}
	return nil
}

// histories lists what the new nodes change, from a state that the remote has.
func (p *pusher) histories(s *plan) (histories []*history, err error) {
	byPath, seen := map[git.Path]*history{}, map[git.Change]bool{}
	for _, n := range s.nodes {
		from, err := p.treeBefore(s, n)
		if err != nil {
			return nil, err
		}
		changes, err := git.Diff(p.git, from, n.Tree)
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			if c.New.Mode == git.ModeGitlink && c.Old.Mode == 0 {
				s.repositories = append(s.repositories, c.Path)
			}
			h := byPath[c.Path]
			if h == nil {
				h = &history{path: c.Path}
				if byPath[c.Path] = h; c.Old.Mode != git.ModeGitlink {
					h.before = c.Old.ID
				}
			}
			if c.Old = (git.Item{}); c.New.Mode == 0 || c.New.Mode == git.ModeGitlink || c.New.ID == h.before || seen[c] {
				continue
			}
			if seen[c], h.versions = true, append(h.versions, version{node: n.ID, blob: c.New.ID}); len(h.versions) == 1 {
				histories = append(histories, h)
			}
		}
	}
	return histories, nil
}

func (p *pusher) treeBefore(s *plan, n dag.Commit) (_ git.ID, err error) {
	parent := n.Parent()
	if n.Depth == 0 {
		parent, err = p.host.admit(s, n)
	}
	if parent == "" || err != nil {
		return "", err
	}
	commit, err := p.git.Commit(parent)
	if err != nil {
		return "", err
	}
	return commit.Tree, nil
}

// findIgnored finds the files that were captured before they came to be ignored.
func (p *pusher) findIgnored(s *plan, histories []*history) (findings []Finding, err error) {
	if p.git.Root == "" {
		return nil, nil
	}
	paths, links := make([]git.Path, len(histories)), map[git.Path]git.Path{}
	for i, h := range histories {
		paths[i] = cmp.Or(p.linkAbove(h.path.Parent(), links), h.path)
	}
	ignored, err := p.git.Ignored(paths)
	if err != nil {
		return nil, err
	}
	// A rewind may have taken the rule away again.
	tree, err := notes.Open(p.git, s.session.Refs().Notes)
	if err != nil {
		return nil, err
	}
	heldPaths, err := notes.ReadList[git.Path](tree, s.session.Last().Held)
	held := map[git.Path]bool{}
	for _, path := range heldPaths {
		held[path] = true
	}
	var index *git.Index
	for i := 0; i < len(histories) && err == nil; i++ {
		h := histories[i]
		if wasIgnored, _ := git.Within(held, h.path); !ignored[i] && !wasIgnored {
			continue
		}
		if index == nil {
			if index, err = p.git.ReadIndex(); err != nil {
				return nil, err
			}
		}
		if _, tracked := slices.BinarySearchFunc(index.Entries, h.path, func(e git.IndexEntry, path git.Path) int { return cmp.Compare(e.Path, string(path)) }); !tracked {
			findings = append(findings, h.findings("captured before it was ignored", "")...)
		}
	}
	return findings, err
}

// linkAbove returns the symlink that now stands in the place of a folder or one above it. Git answers for no path beyond one.
func (p *pusher) linkAbove(folder git.Path, known map[git.Path]git.Path) git.Path {
	link, ok := known[folder]
	if !ok && folder != "" {
		if link = p.linkAbove(folder.Parent(), known); link == "" {
			if info, err := os.Lstat(filepath.Join(p.git.Root, string(folder))); err == nil && info.Mode()&os.ModeSymlink != 0 {
				link = folder
			}
		}
		known[folder] = link
	}
	return link
}

func (h *history) findings(problem, way string) (findings []Finding) {
	for _, v := range h.versions {
		findings = append(findings, Finding{Problem: problem, Node: v.node, Path: h.path, blob: v.blob, Hint: eraseHint(h.path) + "\n" +
			cmp.Or(way, "to send it all the same: git config --add agent.allowPath "+ShellWord(h.path))})
	}
	return findings
}

func eraseHint(path git.Path) string {
	return "erase the file: git agent redact --path " + ShellWord(":/"+path)
}

// ShellWord quotes a text for a command in a hint.
func ShellWord[Text ~string](text Text) string {
	if strings.Trim(strings.ToLower(string(text)), "abcdefghijklmnopqrstuvwxyz0123456789._/:@-") == "" {
		return string(text)
	}
	return "'" + strings.ReplaceAll(string(text), "'", `'\''`) + "'"
}

// findUnfiltered finds the files that the user's clean filter would not have let into a commit as they are.
func (p *pusher) findUnfiltered(s *plan, histories []*history) (findings []Finding, err error) {
	if p.Unfiltered {
		return nil, nil
	}
	for _, h := range histories {
		for _, v := range h.versions {
			if !s.filtered[v.node] {
				continue
			}
			n, err := s.session.Node(v.node)
			if err != nil {
				return nil, err
			}
			filtered, err := n.Filtered()
			if err != nil {
				return nil, err
			}
			for _, f := range filtered {
				if f.Raw && f.Path == h.path {
					one := history{path: h.path, versions: []version{v}}
					findings = append(findings, one.findings("stored without its filter "+f.Filter, "to send it as it is, add --unfiltered")...)
				}
			}
		}
	}
	return findings, nil
}

func (p *pusher) listFiles(s *plan, histories []*history, isNew map[git.ID]bool) error {
	head, err := p.git.Head()
	for i := 0; i < len(histories) && err == nil; i++ {
		file := File{Path: git.Path(p.maskName(string(histories[i].path)))}
		var committed git.Item
		committed, err = git.Find(p.git, head.Tree, string(histories[i].path))
		for _, v := range histories[i].versions {
			if isNew[v.blob] {
				file.Versions, file.Bytes, file.Unpushed = file.Versions+1, file.Bytes+v.size, file.Unpushed || v.blob == committed.ID
			} else {
				s.Bytes -= v.size
			}
		}
		if file.Versions > 0 {
			s.Files = append(s.Files, file)
		}
	}
	slices.SortFunc(s.Files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return err
}

func sortedKeys[V any](m map[refs.Key]V) []refs.Key { return slices.Sorted(maps.Keys(m)) }
