package share

import (
	"slices"

	"git-agent/dag"
	"git-agent/refs"
)

// This file decides whether a rewritten session may take the place of its published copy.

// compareEpochs stops a push that would undo a rewrite, on either side.
func (p *pusher) compareEpochs(s *plan) error {
	if len(s.from.Branches) == 0 || s.from.Notes == "" {
		return nil
	}
	theirs, err := p.repo.SessionAt(refs.Tips{Key: s.key, Branches: s.from.Branches, Notes: s.from.Notes})
	if err != nil {
		return err
	}
	switch here, there := s.session.Last().Carried, theirs.Last().Carried; {
	case here.Follows(there) && there.Follows(here):
	case !here.Follows(there) && !p.Force:
		s.stop(Finding{Problem: "the published copy was rewritten, and this one may hold what was erased", Hint: "take the new copy with 'git agent fetch'"})
	case !p.Replace:
		s.stop(Finding{Problem: "the session was rewritten here since it was published", Hint: "replace the published copy with 'git agent push --replace'"})
	default:
		if s.replaces = true; !p.Force {
			return p.checkLease(s, theirs)
		}
	}
	return nil
}

// checkLease stops a replacement that would drop steps which were never here.
func (p *pusher) checkLease(s *plan, theirs *dag.Session) error {
	var foreign []string
	for n, err := range theirs.Log() {
		if err != nil {
			return err
		} else if !p.repo.RecordedHere(n) {
			foreign = append(foreign, n.Event)
		}
	}
	known, err := s.session.Locate(foreign)
	if err == nil && slices.ContainsFunc(foreign, func(event string) bool { return known[event] == "" }) {
		s.stop(Finding{Problem: "the published copy has steps from another clone that this one lacks",
			Hint: "redact in a clone that has them, or drop them with 'git agent push --replace --force'"})
	}
	return err
}
