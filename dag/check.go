package dag

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"git-agent/internal/git"
	"git-agent/internal/index"
	"git-agent/notes"
	"git-agent/refs"
)

// The parts of the store that [Repo.Check] looks at.
const (
	PartRefs      = "refs"
	PartObjects   = "objects"
	PartNotes     = "notes"
	PartMessages  = "messages"
	PartSnapshots = "snapshots"
	PartIndex     = "index"
)

// Finding is something that was wrong.
type Finding struct {
	// Repository is the nested repository that it was in, if any.
	Repository Path `json:"repository,omitempty"`
	Selector
	Part     string `json:"part"`
	Problem  string `json:"problem"`
	Repaired bool   `json:"repaired"`
}

// Checked is the result of [Repo.Check].
type Checked struct {
	Sessions int       `json:"sessions"`
	Nodes    int       `json:"nodes"`
	Findings []Finding `json:"-"`
}

// Check reads the whole store, nested repositories included. It repairs what
// can be had from elsewhere in the repository, names the rest, and deletes nothing.
func (r *Repo) Check() (*Checked, error) {
	result := &Checked{}
	outer := &check{Repo: r, result: result}
	if err := outer.run(); err != nil {
		return nil, err
	}
	nested, err := r.Nested()
	if err != nil {
		outer.found("", PartSnapshots, false, "nested repositories could not be looked for: %v", err)
	}
	for _, in := range nested {
		inner := &check{Repo: in.Repo, path: in.Path, result: result, outer: outer}
		if err := inner.run(); err != nil {
			return nil, inRepository(in.Path, err)
		}
	}
	lost := map[snapshotOf]int{}
	for snapshot, path := range outer.snapshots {
		if slices.ContainsFunc(nested, func(in Nested) bool { return in.Path == path }) {
			lost[snapshotOf{snapshot.key, QuotePath(path)}]++
		}
	}
	for _, in := range slices.SortedFunc(maps.Keys(lost), func(a, b snapshotOf) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.event, b.event)) }) {
		outer.found(in.key, PartSnapshots, false, "the repository %s lacks %d of its snapshots", in.event, lost[in])
	}
	return result, nil
}

// check is the check of one repository.
type check struct {
	*Repo
	path   Path
	result *Checked
	outer  *check

	nodes     map[refs.Key][]ID   // of each session that is whole
	snapshots map[snapshotOf]Path // those that nodes name, and no nested repository has shown yet
}

type snapshotOf struct {
	key   refs.Key
	event string
}

func (c *check) found(key refs.Key, part string, repaired bool, format string, args ...any) {
	f := Finding{Repository: c.path, Part: part, Problem: fmt.Sprintf(format, args...), Repaired: repaired}
	f.User, f.Session, _ = key.Names()
	c.result.Findings = append(c.result.Findings, f)
}

func (c *check) run() error {
	c.nodes, c.snapshots = map[refs.Key][]ID{}, map[snapshotOf]Path{}
	c.git.MendPacks()
	err := c.withRefs(func(lock *refs.Lock) error {
		flaws, err := lock.Mend()
		for _, flaw := range flaws {
			c.found(flaw.Key, PartRefs, flaw.Repaired, "%s", flaw.Problem)
		}
		return err
	})
	if err != nil {
		return err
	}
	all, err := refs.List(c.git, "")
	if err != nil {
		return err
	}
	var sessions []refs.Tips
	for _, key := range slices.Sorted(maps.Keys(all)) {
		tips, err := refs.WithNotes(c.git, key, all[key])
		if sessions = append(sessions, tips); err != nil {
			return err
		}
	}
	c.objects(sessions)
	for _, tips := range sessions {
		if err := c.payloads(tips); err != nil {
			c.found(tips.Key, PartNotes, false, "the session cannot be read to its end: %v", err)
		}
	}
	if c.outer == nil {
		c.result.Sessions = len(sessions)
	}
	return c.index(all)
}

// objects has git verify the sessions together, and halves the group to find out whose a failure is.
func (c *check) objects(sessions []refs.Tips) {
	var ids []ID
	for _, tips := range sessions {
		if ids = slices.AppendSeq(ids, maps.Values(tips.Branches)); tips.Notes != "" {
			ids = append(ids, tips.Notes)
		}
	}
	missing, err := c.git.Verify(ids)
	switch {
	case len(missing) == 0 && err == nil || len(sessions) == 0:
	case len(sessions) > 1:
		c.objects(sessions[:len(sessions)/2])
		c.objects(sessions[len(sessions)/2:])
	case err != nil:
		c.found(sessions[0].Key, PartObjects, false, "%v", err)
	default:
		c.missingObjects(sessions[0], missing)
	}
}

// missingObjects names objects that are gone, and stores those again that a file in the worktree still holds.
func (c *check) missingObjects(tips refs.Tips, missing []ID) {
	paths := map[ID]Path{}
	for _, id := range missing {
		paths[id] = ""
	}
	for _, tip := range tips.Branches {
		if commit, err := c.git.Commit(tip); err == nil {
			files, _ := git.Diff(c.git, "", commit.Tree) // as far as it can be read
			for _, file := range files {
				if _, wanted := paths[file.New.ID]; wanted {
					paths[file.New.ID] = file.Path
				}
			}
		}
	}
	batch := c.git.NewBatch()
	defer batch.Close()
	var lost []ID
	for _, id := range missing {
		data, err := c.readFile(paths[id])
		if err != nil || c.git.Hash.Sum(git.KindBlob, data) != id {
			lost = append(lost, id)
			continue
		}
		batch.Add(git.KindBlob, data, string(paths[id]), nil)
		c.found(tips.Key, PartObjects, cmp.Or(batch.Flush(), batch.Sync()) == nil, "the content of %s was missing, and is still in the worktree", QuotePath(paths[id]))
	}
	if len(lost) > 0 {
		c.found(tips.Key, PartObjects, false, "objects are missing: %s", some(lost, func(id ID) string {
			if paths[id] != "" {
				return fmt.Sprintf("%s (%s)", id, QuotePath(paths[id]))
			}
			return id.String()
		}))
	}
}

func (r *Repo) readFile(path Path) ([]byte, error) {
	root, err := os.OpenRoot(r.git.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Lstat(string(path)); err != nil || !info.Mode().IsRegular() || info.Size() > git.MaxRead {
		return nil, cmp.Or(err, os.ErrInvalid)
	}
	return root.ReadFile(string(path))
}

// some names the first few items, and counts the rest.
func some[T any](items []T, name func(T) string) string {
	const most = 5
	var names []string
	for _, item := range items[:min(len(items), most)] {
		names = append(names, name(item))
	}
	if len(items) > most {
		names = append(names, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(names, ", ")
}

// payloads checks that each node has its note, and each note what it refers to.
func (c *check) payloads(tips refs.Tips) error {
	s, err := c.sessionAt(tips)
	if err != nil {
		return err
	}
	audit, err := s.notes.NewAudit()
	if err != nil {
		return err
	}
	var ids []ID
	var damaged []*Node
	lists := map[notes.List]bool{"": true}
	for n, err := range s.Log() {
		if err != nil {
			return err
		}
		if ids = append(ids, n.ID); c.outer != nil {
			delete(c.outer.snapshots, snapshotOf{tips.Key, n.Event})
		} else {
			c.result.Nodes++
		}
		if n.Damage != "" {
			damaged = append(damaged, n)
		} else if err := audit.Check(&n.Payload); err != nil {
			c.found(tips.Key, PartMessages, false, "node %s: %v", n.ID.Short(), err)
		}
		if n.Files != nil && !lists[n.Files.Repos] {
			lists[n.Files.Repos] = true
			repos, _ := c.reposOf(n) // the audit tells of a list that is missing
			for _, repo := range repos {
				c.snapshots[snapshotOf{tips.Key, repo.Event}] = repo.Path
			}
		}
	}
	if missing := audit.Missing(); len(damaged)+len(missing) > 0 {
		return c.withRefs(func(lock *refs.Lock) error { return c.recover(lock, tips.Key, damaged, missing) })
	}
	c.nodes[tips.Key] = ids
	return nil
}

// recover takes notes and shared entries from the versions of the notes that another program has built on.
func (c *check) recover(lock *refs.Lock, key refs.Key, damaged []*Node, missing []string) error {
	s, err := c.readSession(key)
	if err != nil {
		return err
	}
	batch := c.git.NewBatch()
	defer batch.Close()
	writer := s.notes.NewWriter(batch, c.place, s.catalog)
	nodes, entries := len(damaged), len(missing)
	for id := s.tips.Notes; id != "" && len(damaged)+len(missing) > 0; {
		commit, err := c.git.Commit(id)
		if err != nil {
			break // the check of objects has told
		}
		id = commit.Parent()
		older, err := notes.Open(c.git, id)
		if err != nil || refs.IsOurs(commit) {
			continue
		}
		damaged = slices.DeleteFunc(damaged, func(n *Node) bool {
			was, err := c.node(older, n.ID)
			return err == nil && was.Damage == "" && writer.Add(n.ID, &was.Payload) == nil
		})
		missing = slices.DeleteFunc(missing, func(path string) bool { return writer.Recover(older, path) })
	}
	if nodes, entries = nodes-len(damaged), entries-len(missing); nodes+entries > 0 {
		_, root, err := writer.Finish()
		if err == nil {
			err = c.commitNotes(lock, batch, s.tips, &git.Commit{Tree: root, Parents: []ID{s.tips.Notes}, Message: refs.NotesMessage(nil)})
		}
		if err != nil {
			return err
		}
		c.found(key, PartNotes, true, "notes (%d) and shared entries (%d) were changed or removed, and are back from an earlier version", nodes, entries)
	}
	if len(damaged) > 0 {
		c.found(key, PartNotes, false, "nodes have lost their payloads: %s", some(damaged, func(n *Node) string { return n.ID.Short() + " (" + n.Damage + ")" }))
	}
	if len(missing) > 0 {
		c.found(key, PartMessages, false, "payloads refer to entries that are missing: %s", some(missing, func(path string) string { return path }))
	}
	return nil
}

// index compares the index with the nodes that were just read, and builds it anew if they differ.
func (c *check) index(all map[refs.Key]refs.Branches) error {
	discarded := false
	err := index.Use(c.git.SharedPath(indexName), 10*indexWait, func(x *index.Index) error {
		if !discarded && !c.agrees(x, all) {
			discarded = true
			c.found("", PartIndex, true, "the index did not agree with git, and was built anew")
			return index.Discard()
		}
		return c.catchUp(x, nil)
	})
	// A session that cannot be read has been named already.
	if index.IsUnavailable(err) {
		c.found("", PartIndex, false, "the index cannot be used, so queries are slow: %v", err)
	}
	return nil
}

func (c *check) agrees(x *index.Index, all map[refs.Key]refs.Branches) bool {
	indexed, err := x.Tips("")
	if err != nil || !x.IsSound() {
		return false
	}
	for key, ids := range c.nodes {
		if indexed[string(key)] != joinTips(slices.Sorted(maps.Values(all[key]))) {
			continue // it is only behind
		}
		rows, err := x.Find(string(key), index.Filter{})
		slices.Sort(rows)
		// A writer may have had the session indexed further since.
		if slices.Sort(ids); err != nil || !slices.Equal(rows, ids) {
			now, _ := x.Tips(string(key))
			if now[string(key)] == indexed[string(key)] {
				return false
			}
		}
	}
	return true
}
