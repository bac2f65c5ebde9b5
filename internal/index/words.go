package index

import (
	"cmp"
	"database/sql"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"git-agent/internal/git"
)

// This file is full-text search. The table of words is filled by the first
// search and kept up by later ones, so recording never pays for it. It holds
// neither text nor positions, only which node has which word: the caller reads
// the candidates from git, and has the last say.

const createWords = `CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts4(text, content="", matchinfo=fts3, order=desc)`

// longestWord bounds what a hash or an inline image adds to the table.
const longestWord = 24

// Words splits a text into its distinct words, in lower case. In scripts that put no space between words, each character is one.
func Words(text string) []string {
	var words []string
	seen := map[string]bool{}
	text = strings.ToValidUTF8(strings.ToLower(text), " ")
	start := 0
	end := func(at, next int) {
		if word := text[start:min(at, start+longestWord)]; word != "" && !seen[word] {
			seen[word], words = true, append(words, word)
		}
		start = next
	}
	for at, r := range text {
		switch {
		case r >= 'a' && r <= 'z' || r >= '0' && r <= '9':
		case r < utf8.RuneSelf || !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			end(at, at+len(string(r)))
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai):
			end(at, at)
			end(at+utf8.RuneLen(r), at+utf8.RuneLen(r))
		}
	}
	end(len(text), 0)
	return words
}

// Document is a node whose text is to be read.
type Document struct {
	Row int64
	Key string
	// Note is the blob of its payload, once that has been read for its words.
	ID, Note git.ID
	// Tool is that of the call, for a result that does not repeat it.
	Tool string
	// Unprompted says that the node holds a conversation and its session has no prompts of
	// its own. Earlier is then the conversation that the session held before.
	Unprompted bool
	Earlier    string
}

const documentColumns = `n, key, nodes.id, (SELECT note FROM notes WHERE notes.n = nodes.n), coalesce(tool, ''), iif(messages IS NULL OR (SELECT sum(prompts) FROM totals t WHERE t.session = nodes.session), NULL,
	coalesce((SELECT messages FROM nodes e WHERE e.session = nodes.session AND e.seq < nodes.seq AND messages IS NOT NULL ORDER BY seq DESC LIMIT 1), ''))`

func (x *Index) documents(query string, args ...any) (documents []Document, err error) {
	err = x.each(func(rows *sql.Rows) error {
		var d Document
		var id, note []byte
		var earlier sql.NullString
		err := rows.Scan(&d.Row, &d.Key, &id, &note, &d.Tool, &earlier)
		d.ID, d.Note, d.Unprompted, d.Earlier = git.ID(id), git.ID(note), earlier.Valid, earlier.String
		documents = append(documents, d)
		return err
	}, query, args...)
	return documents, err
}

// AddWords brings the table of words up to date. read returns the texts of the first of the documents, of one at least, and sets their Note.
func (x *Index) AddWords(read func([]Document) ([]string, error)) error {
	const most = 2000
	for {
		var upto int64
		if err := x.db.QueryRow("SELECT worded FROM progress").Scan(&upto); err != nil {
			return err
		}
		documents, err := x.documents("SELECT "+documentColumns+" FROM nodes CROSS JOIN sessions s ON s.id = session WHERE n > ? ORDER BY n LIMIT ?", upto, most)
		if err != nil || len(documents) == 0 {
			return err
		}
		texts, err := read(documents)
		if err == nil {
			err = x.write(func(tx *sql.Tx) error { return addWords(tx, upto, documents[:len(texts)], texts) })
		}
		if err != nil {
			return err
		}
	}
}

func addWords(tx *sql.Tx, upto int64, documents []Document, texts []string) error {
	result, err := tx.Exec(createWords+"; UPDATE progress SET worded = ? WHERE worded = ?", documents[len(documents)-1].Row, upto)
	if err != nil {
		return err
	}
	if moved, err := result.RowsAffected(); moved == 0 {
		return err // another process has added them
	}
	add, err1 := tx.Prepare("INSERT INTO words (docid, text) VALUES (?, ?)")
	addNote, err2 := tx.Prepare("INSERT INTO notes VALUES (?, ?)")
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	defer add.Close()
	defer addNote.Close()
	for i := 0; i < len(documents) && err == nil; i++ {
		_, err = addNote.Exec(documents[i].Row, []byte(documents[i].Note))
	}
	// The table wants its rows in its own order, or it starts a new segment for each.
	for i := len(texts) - 1; i >= 0 && err == nil; i-- {
		_, err = add.Exec(documents[i].Row, strings.Join(Words(texts[i]), " "))
	}
	return err
}

// Search chooses nodes. What is empty does not count.
type Search struct {
	// Words are from [Words]. With Prefix, a word that starts with one is enough.
	Words           []string
	Prefix          bool
	Key, User, Tool string
	Types           []string
	// Path is a file or folder that the node, or another of its tool call, changed or named.
	Path         git.Path
	Since, Until time.Time
}

// Candidates returns the nodes that pass a search, the newest first, from an offset on.
func (x *Index) Candidates(s Search, offset, limit int) ([]Document, error) {
	query := "SELECT n, time FROM nodes CROSS JOIN sessions s ON s.id = session WHERE true"
	var args []any
	and := func(applies bool, condition string, values ...any) {
		if applies {
			query, args = query+" AND "+condition, append(args, values...)
		}
	}
	if len(s.Words) > 0 {
		var upto int64
		if err := x.db.QueryRow("SELECT worded FROM progress").Scan(&upto); err != nil || upto == 0 {
			return nil, err
		}
		// A word is lower-case letters and digits, so none is an operator.
		end := " "
		if s.Prefix {
			end = "* "
		}
		and(true, "n IN (SELECT docid FROM words WHERE words MATCH ?)", strings.Join(s.Words, end)+end)
	}
	and(s.Key != "", "key = ?", s.Key)
	and(s.User != "", "user = ?", s.User)
	and(s.Tool != "", "tool = ? COLLATE NOCASE", s.Tool)
	and(len(s.Types) > 0, "type IN (SELECT value FROM json_each(?))", jsonList(s.Types))
	and(!s.Since.IsZero(), "time >= ?", s.Since.UnixMilli())
	and(!s.Until.IsZero(), "time <= ?", s.Until.UnixMilli())
	// A changed path may be a folder that came or went, and a named one may be absolute.
	const touching = `(SELECT n FROM paths, (SELECT ? || '/' AS sought)
		WHERE iif(changed, instr(path || '/', sought) = 1 OR instr(sought, path || '/') = 1, instr(path || '/', sought) = 1 OR path LIKE '/%' AND instr(path || '/', '/' || sought)))`
	and(s.Path != "", "(n IN "+touching+" OR (session, call_id) IN (SELECT session, call_id FROM nodes WHERE n IN "+touching+"))", string(s.Path), string(s.Path))
	return x.documents("SELECT "+documentColumns+" FROM ("+query+` ORDER BY time DESC, n DESC LIMIT ? OFFSET ?) chosen
		CROSS JOIN nodes USING (n) CROSS JOIN sessions s ON s.id = session ORDER BY chosen.time DESC, n DESC`, append(args, limit, offset)...)
}
