package notes

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"git-agent/internal/git"
)

// blank stands in for a shared entry that was deleted. Its number must stay taken,
// since other copies of the session may still have the entry.
const blank = "null\n"

// Only adds to batch the tree without the notes of any but the given nodes, and
// without the shared entries that only those used. It returns the tree's id.
func (t Tree) Only(batch *git.Batch, nodes map[git.ID]bool) (git.ID, error) {
	files, err := git.Diff(t.repo, "", t.root)
	if err != nil {
		return "", err
	}
	edits := map[string]git.Item{}
	var users []git.ID
	for _, file := range files {
		if node, err := git.ParseID(strings.ReplaceAll(string(file.Path), "/", "")); err == nil && nodes[node] {
			users = append(users, file.New.ID)
		} else if err == nil {
			edits[string(file.Path)] = git.Item{}
		}
	}
	unused, err := t.shelves()
	for len(users) > 0 && err == nil {
		var used []span
		err = t.repo.Stream(git.KindBlob, users, func(_ int, _ int64, content io.Reader) error {
			data, err := io.ReadAll(io.LimitReader(content, MaxPayload))
			used = append(used, spansIn(data)...)
			return err
		})
		users = nil
		for _, s := range used {
			for _, e := range unused.take(s) {
				if s.table == runTable {
					users = append(users, e.blob)
				}
			}
		}
	}
	if err != nil {
		return "", err
	}
	for place, entries := range unused {
		for _, e := range entries {
			edits[place.path(e.n)] = git.Item{Mode: git.ModeFile, ID: batch.Add(git.KindBlob, []byte(blank), "", nil)}
		}
	}
	return batch.Edit(t.root, edits)
}

// spansIn returns whatever looks like a reference in a piece of JSON. Going by
// looks keeps the entries of fields that this version does not know.
func spansIn(data []byte) (spans []span) {
	for text := range bytes.SplitSeq(data, []byte(`"`)) {
		if len(text) < 200 && bytes.Count(text, []byte("/")) == 2 {
			if s, err := parseSpan(string(text)); err == nil {
				spans = append(spans, s)
			}
		}
	}
	return spans
}

// shelves holds the shared entries of each table and author, in order.
type shelves map[span][]shelved

type shelved struct {
	n    int
	blob git.ID
}

func (t Tree) shelves() (shelves, error) {
	all := shelves{}
	for _, table := range []string{messageTable, runTable, listTable} {
		spans, blobs, err := t.entries(table)
		if err != nil {
			return nil, err
		}
		for i, s := range spans {
			all[s.shelf()] = append(all[s.shelf()], shelved{s.first, blobs[i]})
		}
	}
	for _, entries := range all {
		slices.SortFunc(entries, func(a, b shelved) int { return cmp.Compare(a.n, b.n) })
	}
	return all, nil
}

func (s span) shelf() span { return span{table: s.table, author: s.author} }

// bounds returns where the entries of a span are on its shelf.
func (all shelves) bounds(s span) (from, to int) {
	byNumber := func(e shelved, n int) int { return cmp.Compare(e.n, n) }
	from, _ = slices.BinarySearchFunc(all[s.shelf()], s.first, byNumber)
	to, _ = slices.BinarySearchFunc(all[s.shelf()], s.last+1, byNumber)
	return from, to
}

// take removes the entries of a span, and returns them.
func (all shelves) take(s span) []shelved {
	from, to := all.bounds(s)
	taken := slices.Clone(all[s.shelf()][from:to])
	if len(taken) > 0 {
		all[s.shelf()] = slices.Delete(all[s.shelf()], from, to)
	}
	return taken
}
