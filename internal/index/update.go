package index

import (
	"database/sql"
	"errors"
	"time"

	"git-agent/internal/git"
)

// Node is the row of one node.
type Node struct {
	ID, Parent                git.ID
	Seq                       int64
	Event, Branch, Type       string
	IsStep, Failed            bool
	Time                      time.Time
	Tool, Model               string
	CallID, MessageID         string
	Name, Title               string
	InputTokens, OutputTokens int64
	DurationMS                float64
}

// Update brings one session from the tips From to the tips To. Tips are opaque here.
type Update struct {
	Key, User, Name string
	From, To        string
	Replace         bool // Nodes is the whole session, and not what it has gained
	Nodes           []Node
}

// ErrOvertaken says that another process has updated the session meanwhile.
var ErrOvertaken = errors.New("the index was updated meanwhile")

// Tips returns what has been indexed of each session, or of the one with the given key.
func (x *Index) Tips(only string) (map[string]string, error) {
	query := "SELECT key, tips FROM sessions WHERE key = ?"
	if only == "" {
		query = "SELECT key, tips FROM sessions WHERE key != ?"
	}
	tips := map[string]string{}
	return tips, x.each(func(rows *sql.Rows) error {
		var key, value string
		err := rows.Scan(&key, &value)
		tips[key] = value
		return err
	}, query, only)
}

// Apply makes an update. One with no tips To removes the session.
func (x *Index) Apply(u Update) error {
	tx, err := x.db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	var session int64
	var tips string
	err = tx.QueryRow(`INSERT INTO sessions (key, user, name, tips) VALUES (?, ?, ?, '')
		ON CONFLICT (key) DO UPDATE SET key = key RETURNING id, tips`, u.Key, u.User, u.Name).Scan(&session, &tips)
	if err != nil {
		return err
	}
	if tips != u.From {
		return ErrOvertaken
	}
	if u.Replace || u.To == "" {
		if _, err := tx.Exec("DELETE FROM nodes WHERE session = ?", session); err != nil {
			return err
		}
	}
	if err := insert(tx, session, u.Nodes); err != nil {
		return err
	}
	if u.To == "" {
		_, err = tx.Exec("DELETE FROM sessions WHERE id = ?", session)
	} else {
		_, err = tx.Exec("UPDATE sessions SET tips = ? WHERE id = ?", u.To, session)
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

func insert(tx *sql.Tx, session int64, nodes []Node) error {
	statement, err := tx.Prepare(`INSERT OR REPLACE INTO nodes VALUES (?, ?, ?, nullif(?, x''), ?, ?, ?, ?, ?,
		nullif(?, ''), nullif(?, ''), nullif(?, ''), nullif(?, ''), nullif(?, ''), nullif(?, ''), ?, ?, ?, ?)`)
	if err != nil {
		return err
	}
	defer statement.Close()
	for _, n := range nodes {
		_, err := statement.Exec(session, n.Seq, []byte(n.ID), []byte(n.Parent), n.Event, n.Branch, n.Type, n.IsStep, n.Time.UnixMilli(),
			n.Tool, n.Model, n.CallID, n.MessageID, n.Name, n.Title, n.InputTokens, n.OutputTokens, n.DurationMS, n.Failed)
		if err != nil {
			return err
		}
	}
	return nil
}
