package index

import (
	"database/sql"
	"encoding/json"
	"time"

	"git-agent/internal/git"
)

const ofSession = "session = (SELECT id FROM sessions WHERE key = ?)"

// Events returns the nodes of those events that are indexed, with the tips that the answer covers.
func (x *Index) Events(key string, events []string) (nodes map[string]git.ID, tips string, err error) {
	list, _ := json.Marshal(events) // strings always encode
	nodes = map[string]git.ID{}
	// One statement, so that the tips and the rows are of one moment.
	err = x.each(func(rows *sql.Rows) error {
		var event string
		var value []byte
		err := rows.Scan(&event, &value)
		if event == "" {
			tips = string(value)
		} else {
			nodes[event] = git.ID(value)
		}
		return err
	}, `SELECT '', tips FROM sessions WHERE key = ? UNION ALL
		SELECT event, id FROM nodes INDEXED BY nodes_by_event WHERE `+ofSession+` AND event != '' AND event IN (SELECT value FROM json_each(?))`, key, key, string(list))
	return nodes, tips, err
}

// Filter chooses nodes. What is empty does not count.
type Filter struct{ Type, Name, CallID, MessageID string }

// Find returns a session's nodes that pass the filter, oldest first.
func (x *Index) Find(key string, f Filter) (ids []git.ID, err error) {
	err = x.each(func(rows *sql.Rows) error {
		var id []byte
		err := rows.Scan(&id)
		ids = append(ids, git.ID(id))
		return err
	}, `SELECT id FROM nodes WHERE `+ofSession+` AND ? IN ('', type) AND ? IN ('', name) AND ? IN ('', call_id) AND ? IN ('', message_id)
		ORDER BY seq`, key, f.Type, f.Name, f.CallID, f.MessageID)
	return ids, err
}

// Stats sums up steps.
type Stats struct {
	Steps        int64     `json:"steps"`
	ToolCalls    int64     `json:"tool_calls"`
	Errors       int64     `json:"errors"`
	InputTokens  int64     `json:"input_tokens"`
	OutputTokens int64     `json:"output_tokens"`
	DurationMS   float64   `json:"duration_ms"` // the sum of the steps' own durations
	Started      time.Time `json:"started"`
	Updated      time.Time `json:"updated"`
}

// Tokens are added as floats, which cannot overflow.
const statsColumns = `sum(is_step), sum(type = 'tool_call'), sum(failed), CAST(total(input_tokens) AS INTEGER), CAST(total(output_tokens) AS INTEGER),
	total(duration_ms), min(time), coalesce(max(time) FILTER (WHERE is_step), max(time))`

func (s *Stats) scan(rows *sql.Rows, first ...any) error {
	var started, updated int64
	err := rows.Scan(append(first, &s.Steps, &s.ToolCalls, &s.Errors, &s.InputTokens, &s.OutputTokens, &s.DurationMS, &started, &updated)...)
	s.Started, s.Updated = time.UnixMilli(started), time.UnixMilli(updated)
	return err
}

// Branch is the summary of the nodes that were recorded on one branch.
type Branch struct {
	Name  string
	Base  git.ID // the parent of its first node
	Title string
	Stats
}

// Branches returns a session's branches, oldest first.
func (x *Index) Branches(key string) (branches []Branch, err error) {
	err = x.each(func(rows *sql.Rows) error {
		var b Branch
		var base []byte
		err := b.scan(rows, &b.Name, &base, &b.Title)
		b.Base = git.ID(base)
		branches = append(branches, b)
		return err
	}, `SELECT branch,
			(SELECT parent FROM nodes f WHERE f.session = n.session AND f.branch = n.branch ORDER BY seq LIMIT 1),
			coalesce((SELECT title FROM nodes f WHERE f.session = n.session AND f.branch = n.branch AND title IS NOT NULL ORDER BY seq LIMIT 1), ''),
			`+statsColumns+` FROM nodes n WHERE `+ofSession+` GROUP BY branch ORDER BY min(seq)`, key)
	return branches, err
}

// Session is the summary of a session.
type Session struct {
	Key      string `json:"-"`
	User     string `json:"user"`
	Name     string `json:"session"`
	Title    string `json:"title"` // the start of the first prompt
	Branches int    `json:"branches"`
	Stats
}

// Sessions returns every session, the one with the newest step first.
func (x *Index) Sessions() (sessions []Session, err error) {
	err = x.each(func(rows *sql.Rows) error {
		var s Session
		err := s.scan(rows, &s.Key, &s.User, &s.Name, &s.Title)
		sessions = append(sessions, s)
		return err
	}, `SELECT key, user, s.name,
			coalesce((SELECT title FROM nodes f WHERE f.session = s.id AND title IS NOT NULL ORDER BY seq LIMIT 1), ''),
			`+statsColumns+` FROM nodes JOIN sessions s ON s.id = session GROUP BY session ORDER BY max(time) DESC, key`)
	return sessions, err
}
