package dag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"git-agent/internal/fault"
	"git-agent/internal/git"
)

// This file works out whose changes a rewind takes back, and whether it may.

// The owners of a change, besides "session <name>" and "commit <id> by <author>".
const (
	OwnerSession    = "this session"
	OwnerUnrecorded = "not recorded yet"
)

// review names the owner of each change in the plan, and returns the reasons to refuse, if any.
func (w *rewinding) review() (changes []Change, refusal *Error, err error) {
	live, err := w.LiveSessions()
	if err != nil {
		return nil, nil, err
	}
	unrecorded, err1 := w.unrecorded()
	theirs, err2 := w.changedByOthers(live)
	pulled, err3 := w.pulled()
	running, err4 := w.runningCalls(live)
	if err := cmp.Or(err1, err2, err3, err4); err != nil {
		return nil, nil, err
	}

	var ofSessions, ofCommits []string
	changes = make([]Change, len(w.plan.Steps))
	for i, step := range w.plan.Steps {
		changes[i] = changeOf(step.Change)
		_, isUnrecorded := git.Within(unrecorded, step.Path)
		session, isTheirs := git.Within(theirs, step.Path)
		switch commit, isPulled := pulled[step.Path]; {
		case isPulled:
			changes[i].Owner, ofCommits = commit, append(ofCommits, QuotePath(step.Path)+" ("+commit+")")
		case isTheirs:
			changes[i].Owner, ofSessions = session, append(ofSessions, QuotePath(step.Path)+" ("+session+")")
		case isUnrecorded:
			changes[i].Owner = OwnerUnrecorded
		default:
			changes[i].Owner = OwnerSession
		}
	}

	var reasons, hints []string
	object := func(items []string, reason, hint string) {
		if len(items) > 0 {
			reasons, hints = append(reasons, reason+listing(items)), append(hints, hint)
		}
	}
	object(quoteAll(w.plan.Blocked), "files that no node holds, such as ignored ones, are in the way:", "move or delete them, or restore all else with: -- :/ ':!<path>'; --force does not override this")
	if !w.Force {
		object(ofCommits, "this would take back commits that HEAD has gained since that node:", "restore only your own files with '-- <path>...'")
		object(ofSessions, "this would take back changes of another live session, or of another user:", "restore only your own files with '-- <path>...'")
		object(w.lackingSnapshots(), "these repositories lack their snapshot for that node:", "'git agent fetch' may bring it; --force leaves them as they are")
		object(running, "a tool call is still running in this worktree:", "wait until it ends")
		if len(ofCommits)+len(ofSessions)+len(running) > 0 {
			hints = append(hints, "--force goes on; everything is saved first, and 'git agent undo' brings it back")
		}
	}
	// Only a name that means the same in all sessions leaves nothing to guess.
	if w.Selector.Session == "" && len(live) > 1 && (!w.Force || !w.target.absolute || w.edit != nil) {
		several := SeveralLive(live)
		reasons, hints = append(reasons, several.Message), append(hints, several.Hints...)
	}
	if len(reasons) > 0 {
		refusal = &Error{Kind: fault.Refused, Message: strings.Join(reasons, "\n"), Hints: slices.Compact(hints)}
	}
	return changes, refusal, nil
}

// unrecorded returns what has changed since this worktree was last captured.
func (w *rewinding) unrecorded() (map[Path]bool, error) {
	changed, err := w.captured.changed(w.batch, w.captured.own)
	paths := map[Path]bool{}
	for _, path := range changed {
		paths[path] = true
	}
	return paths, err
}

// changedByOthers returns the paths that other live sessions, and other users'
// sessions however idle, have changed here since the target was captured.
func (w *rewinding) changedByOthers(live []*Session) (map[Path]string, error) {
	owners := map[Path]string{}
	since := w.target.node.Files.At
	keys, err := w.RecentSessions()
	if err != nil {
		return nil, err
	}
	others := slices.Clone(live)
	for _, key := range keys {
		if !ownedBy(key, w.session.User) && !slices.ContainsFunc(live, func(s *Session) bool { return s.tips.Key == key }) {
			s, err := w.loadKey(key)
			if err != nil {
				return nil, err
			} else if s.exists() && s.last.precedes(since) {
				break
			}
			others = append(others, s)
		}
	}
	for _, s := range others {
		if s.tips.Key == w.session.tips.Key || len(w.plan.Steps) == 0 || w.edit != nil {
			continue
		}
		for n, err := range s.Log() {
			if err != nil {
				return nil, err
			}
			if n.precedes(since) && n.Files != nil && n.Files.Captured {
				break
			}
			if n.Files != nil && n.Files.At.After(since) && n.Worktree == w.place && n.ownsChanges() {
				paths := slices.Clone(n.Files.Changed)
				// Another session's capture may have been the first to see what their tool wrote.
				if s.User != w.session.User && (n.Type == ToolResult || n.Type == ToolError) && n.Parent != "" {
					changes, err := w.Changes(n)
					if err != nil {
						return nil, err
					}
					for _, change := range changes {
						paths = append(paths, change.Path)
					}
				}
				for _, path := range paths {
					owners[path] = "session " + s.Name + " of " + s.User
				}
			}
		}
	}
	return owners, nil
}

// precedes reports whether the node is older than a capture. The clock alone will not do, since it may have been set back.
func (n *Node) precedes(capture time.Time) bool {
	return n.Recorded.Before(capture.Truncate(time.Second)) && (n.Files == nil || !n.Files.At.After(capture))
}

// ownsChanges reports whether what the node was first to see may be its agent's
// work. What a prompt or the only running call finds was there before the agent acted.
func (n *Node) ownsChanges() bool {
	return n.Type != UserInput && n.Type != SafetyNode && (n.Type != ToolCall || len(n.Running) > 1)
}

// pulled returns the paths that other people's commits have changed since the target was captured, in any repository.
func (w *rewinding) pulled() (map[Path]string, error) {
	owners := map[Path]string{}
	if len(w.plan.Steps) == 0 || w.edit != nil {
		return nil, nil
	}
	err := w.pulledInto(owners, w.git, "", w.target.node.Files.Head, w.captured.head)
	for _, repo := range w.repos {
		if p := w.partFor(repo); p != nil && err == nil {
			err = w.pulledInto(owners, p.git, p.path+"/", repo.Head, p.own.head)
		}
	}
	return owners, err
}

func (w *rewinding) pulledInto(owners map[Path]string, g *git.Repo, prefix Path, then ID, now git.Head) error {
	if now.Commit == then || now.Commit == "" {
		return nil
	}
	commits, err := g.IncomingSince(then, now.Commit)
	theirs := map[Path]string{}
	for _, commit := range slices.Backward(commits) {
		for _, path := range commit.Paths {
			theirs[prefix+path] = fmt.Sprintf("commit %s by %s", commit.ID.Short(), commit.Author)
		}
	}
	for _, step := range w.plan.Steps {
		if owner, ok := theirs[step.Path]; ok {
			// Where the target has what HEAD has, nothing of theirs is taken back.
			if item, err := git.Find(g, now.Tree, string(step.Path[len(prefix):])); err != nil || item != step.New {
				owners[step.Path] = owner
			}
		}
	}
	return err
}

// runningCalls describes the open tool calls of live sessions, other than the caller's own.
func (w *rewinding) runningCalls(live []*Session) (descriptions []string, err error) {
	for _, s := range live {
		calls, err := s.Running()
		if err != nil {
			return nil, err
		}
		for _, call := range calls {
			// An agent that rewinds through its shell tool has no id to give, but its command shows.
			isOwn := w.CallID != "" && call.CallID == w.CallID || s.tips.Key == w.session.tips.Key && asksForRewind(string(call.ToolInput()))
			if !isOwn && len(w.plan.Steps) > 0 && !w.wasKilled(s.tips.Key, call.CallID) {
				descriptions = append(descriptions, fmt.Sprintf("%s %s (session %s of %s)", call.ID.Short(), cmp.Or(call.Tool(), "tool"), s.Name, s.User))
			}
		}
	}
	return descriptions, nil
}

func asksForRewind(command string) bool {
	_, rest, found := strings.Cut(strings.ReplaceAll(command, "git-agent", "git agent"), "git agent ")
	return found && slices.ContainsFunc([]string{"checkout", "undo", "switch", "pick", "revert"}, func(verb string) bool { return strings.Contains(rest, verb) })
}

func quoteAll(paths []Path) []string {
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = QuotePath(path)
	}
	return quoted
}

func pathListing(paths []Path) string { return listing(quoteAll(paths)) }
