package share

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"git-agent/dag"
	"git-agent/internal/fsutil"
	"git-agent/internal/git"
	"git-agent/internal/links"
	"git-agent/internal/term"
	"git-agent/refs"
)

// This file is the pre-push hook: sessions go along with the commits that they made.

// alongside is what the user's own push changes.
type alongside struct {
	tips  []git.ID
	paths map[git.Path]bool
}

// mostCommits is how many of the newest commits of a push are looked at.
const mostCommits = 500

// PushAlongside pushes the user's sessions that are behind the commits of a push to remote.
func PushAlongside(repo *dag.Repo, remote string, outgoing []Outgoing) ([]*Pushed, error) {
	g := repo.Git()
	var tips []git.ID
	span := []string{"--ignore-missing", "--max-count=" + strconv.Itoa(mostCommits)}
	for _, o := range outgoing {
		// Git runs the hook even for a ref that it is about to refuse with "fetch first".
		if o.Old != "" {
			if infos, err := g.Infos([]git.ID{o.Old}); err != nil || infos[0].ID == "" {
				continue
			}
		}
		if o.New != "" {
			tips, span = append(tips, o.New), append(span, o.New.String())
		}
		if o.Old != "" {
			span = append(span, "^"+o.Old.String())
		}
	}
	if len(tips) == 0 {
		return nil, nil
	}
	commits, err := g.RevList(append(span, "--not", "--remotes="+remote)...)
	if err != nil {
		return nil, err
	}
	// A commit that an agent's tool made is in a step only now.
	if err := links.Record(repo, commits); err != nil {
		return nil, err
	}
	stores, err := refs.Linked(g)
	if err != nil {
		return nil, err
	}
	matched, err := links.Match(g, stores, commits)
	if err != nil {
		return nil, err
	}
	options := PushOptions{Remote: remote, NoVerify: true, alongside: &alongside{tips, map[git.Path]bool{}}}
	if g.Config().Get("agent.remote") != "" {
		options.Remote = ""
	}
	for _, key := range matched.Sessions() {
		if s, err := repo.SessionByKey(key); err == nil && s != nil && s.IsMine("") {
			options.Sessions = append(options.Sessions, s)
		}
	}
	if len(options.Sessions) == 0 {
		return nil, nil
	}
	for _, id := range commits {
		changes, err := links.Changes(g, id)
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			options.alongside.paths[c.Path] = true
		}
	}
	return Push(repo, options)
}

// holdBack keeps a session here if it would publish files that the user's commits do not. Drafts of the files that they change may go.
func (p *pusher) holdBack(s *plan, histories []*history, isNew map[git.ID]bool) error {
	if bytes.Contains(p.approvals(), p.approval(s.key)) {
		return nil
	}
	for _, h := range histories {
		for _, v := range h.versions {
			if p.alongside.paths[h.path] || !isNew[v.blob] {
				continue
			}
			committed := false
			for _, tip := range p.alongside.tips {
				infos, err := p.git.Lookup(tip.String() + "^{tree}")
				if err != nil {
					return err
				}
				item, err := git.Find(p.git, infos[0].ID, string(h.path))
				if err != nil {
					return err
				}
				committed = committed || item.ID == v.blob
			}
			if !committed {
				s.Status = Held
				s.stop(Finding{Problem: "not in the pushed commits", Node: v.node, Path: h.path,
					Hint: fmt.Sprintf("look with 'git agent push --dry-run', then approve it once: git agent push %s %s", p.remote, term.ShellWord(s.String()))})
				break
			}
		}
	}
	return nil
}

// Approvals are a private file. Without it, the hook holds back again.
const approvalsName = "approved"

func (p *pusher) approvals() []byte {
	data, _ := os.ReadFile(p.git.SharedPath(approvalsName))
	return data
}

func (p *pusher) approval(key refs.Key) []byte {
	return fmt.Appendf(nil, "%s %s\n", git.AddressKey(p.url()), key)
}

func (p *pusher) approve(plans []*plan) {
	file, err := fsutil.Create(p.git.SharedPath(approvalsName), os.O_WRONLY|os.O_APPEND, 0o666)
	if err != nil {
		return
	}
	defer file.Close()
	approved := p.approvals()
	for _, s := range plans {
		if line := p.approval(s.key); !bytes.Contains(approved, line) {
			_, _ = file.Write(line)
		}
	}
}
