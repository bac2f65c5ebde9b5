package share

import (
	"cmp"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"git-agent/dag"
	"git-agent/internal/fault"
	"git-agent/internal/git"
	"git-agent/internal/links"
	"git-agent/refs"
)

// This file decides what each session sends.

// plan is one session's part in a push.
type plan struct {
	*Pushed
	session  *dag.Session
	from, to refs.Published
	// kept is what stays of from: all, or nothing if the session is replaced.
	kept     refs.Published
	replaces bool
	nodes    []dag.Commit // those that kept lacks
	// repositories is the paths at which those nodes gain a gitlink.
	repositories []git.Path

	// These two are gathered from the nodes' notes: the names that are not masked, and the nodes with filtered files.
	names    []string
	filtered map[git.ID]bool
}

func (s *plan) stop(f Finding) { s.Stops = append(s.Stops, f) }

// prepare decides what each session sends, and adds its masked notes to a new batch.
func (p *pusher) prepare(published map[refs.Key]refs.Published) (plans []*plan, err error) {
	p.batch = p.git.NewBatch()
	if p.DryRun {
		p.batch = p.git.NewScratch()
	}
	for _, session := range p.Sessions {
		key := session.Refs().Key
		if slices.ContainsFunc(plans, func(s *plan) bool { return s.key == key }) {
			continue
		}
		s := &plan{Pushed: &Pushed{Selector: session.ID(), Remote: p.String(), key: key}, session: session, from: published[key], filtered: map[git.ID]bool{}}
		if err := p.prepareOne(s); fault.Is(err, fault.Invalid) {
			s.stop(Finding{Problem: err.Error(), Hint: "'git agent fsck' checks the copy here"})
		} else if err != nil {
			return nil, err
		}
		switch {
		case p.OnlyReplace && !s.replaces && len(s.Stops) == 0:
			continue
		case len(s.Stops) > 0 && s.Status != Held:
			s.Status = Stopped
		case s.Status != "":
		case len(p.layout.Moves(key, s.from, s.to)) == 0:
			s.Status = UpToDate
		case p.DryRun:
			s.Status = Ready
		case s.replaces:
			s.Status = Replaced
		default:
			s.Status = Sent
		}
		plans = append(plans, s)
	}
	return plans, nil
}

func (p *pusher) prepareOne(s *plan) (err error) {
	if err := p.compareEpochs(s); err != nil || len(s.Stops) > 0 || p.OnlyReplace && !s.replaces {
		return err
	}
	s.kept = s.from
	if s.replaces {
		s.kept = refs.Published{Links: s.from.Links}
	}
	moved, forks := unite(p.repo, s.kept.Branches, s.session.Refs().Branches)
	s.to, s.Forks = refs.Published{Branches: refs.Branches{}, Notes: s.kept.Notes}, forks
	maps.Copy(s.to.Branches, s.kept.Branches)
	maps.Copy(s.to.Branches, moved)

	mine, err := p.git.ReadRefs(s.key.Links())
	if err != nil {
		return err
	}
	if s.to.Links, err = links.Unite(p.git, p.batch, s.kept.Links, mine[0]); err != nil {
		return err
	}
	if len(moved) == 0 && s.kept.Notes != "" {
		return nil // the remote has every node
	}
	until := tipsOf(s.kept.Branches)
	if s.kept.Notes == "" { // plain git has pushed the nodes alone
		until = nil
	}
	p.readers.Warm()
	if s.nodes, err = p.newNodes(s.session, until); err != nil {
		return err
	}
	s.Nodes = len(s.nodes)
	return p.review(s, moved)
}

// review masks the notes of the new nodes, and looks for what stops them.
func (p *pusher) review(s *plan, moved refs.Branches) (err error) {
	var copying notesCopy
	var reading errgroup.Group
	reading.Go(func() (err error) {
		copying, err = p.readNotes(s)
		return err
	})
	histories, err := p.histories(s)
	var inFiles []Finding
	if err = cmp.Or(err, p.rules()); err == nil {
		for _, h := range histories {
			p.env.above(h.path)
		}
		inFiles, err = p.findSecrets(histories)
	}
	if err := cmp.Or(err, reading.Wait()); err != nil {
		return err
	}
	known := p.detector.Learnt()
	if err := p.publishNotes(s, copying); err != nil {
		return err
	}
	// A password that the notes give away is a secret in the files too.
	if p.detector.Learnt() > known {
		if inFiles, err = p.findSecrets(histories); err != nil {
			return err
		}
	}
	p.reviewNames(s, moved)
	return p.reviewFiles(s, histories, inFiles)
}
