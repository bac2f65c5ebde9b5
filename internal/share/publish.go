package share

import (
	"strings"

	"github.com/tidwall/gjson"

	"git-agent/internal/git"
	"git-agent/internal/secrets"
	"git-agent/notes"
	"git-agent/refs"
)

// mostRemembered bounds how many masked notes of earlier pushes are read again.
const mostRemembered = 256

// notesCopy is what a push adds to a session's published notes.
type notesCopy struct {
	published notes.Tree
	// documents is the new nodes' notes, and the entries that those refer to.
	documents []notes.Document
	// earlier is the exact form of what earlier pushes have masked.
	earlier []notes.Document
}

func (p *pusher) readNotes(s *plan) (c notesCopy, err error) {
	exact, err := notes.Open(p.git, s.session.Refs().Notes)
	if err != nil {
		return c, err
	}
	if c.published, err = notes.Open(p.git, s.kept.Notes); err != nil {
		return c, err
	}
	ids := make([]git.ID, len(s.nodes))
	for i, n := range s.nodes {
		ids[i] = n.ID
	}
	if c.documents, err = exact.Documents(ids, c.published); err == nil {
		c.earlier, err = exact.Altered(c.published, mostRemembered)
	}
	return c, err
}

// publishNotes adds the documents to the published chain, masked.
func (p *pusher) publishNotes(s *plan, c notesCopy) error {
	// What an earlier push has masked is a secret in this one too, with or without what gave it away then.
	p.mask(s, c.earlier)
	w := c.published.NewWriter(p.batch, "", nil)
	for i, text := range p.mask(s, c.documents) {
		w.Put(c.documents[i], text)
		s.Bytes += int64(len(text))
		if c.documents[i].IsNote() {
			s.gather(c.documents[i])
		}
	}
	_, root, err := w.Finish()
	if err == nil {
		// Even with no new note this ref moves: of two pushes at once, it lets one through.
		s.to.Notes = addCommit(p.git, p.batch, root, s.kept.Notes, refs.PublishMessage)
	}
	return err
}

// gather takes from a note what later checks need.
func (s *plan) gather(note notes.Document) {
	for field, value := range gjson.Parse(note.Text).ForEach {
		switch field.Str {
		case "branch", "type":
			s.names = append(s.names, value.Str)
		case "from", "position":
			for _, name := range []string{"user", "session", "branch", "node.user", "node.session"} {
				s.names = append(s.names, value.Get(name).Str)
			}
		case "files":
			s.filtered[note.Node] = value.Get("filtered").Exists()
		}
	}
}

// mask returns the documents as they are published. A secret that one of them
// shows up is masked in the others too, where nothing may tell it for one.
func (p *pusher) mask(s *plan, documents []notes.Document) []string {
	texts := make([]string, len(documents))
	for again := true; again; {
		again, s.Masked = false, nil
		found := map[string]string{}
		for i, d := range documents {
			texts[i] = masked(d, p.detector, func(secret, rule string) string {
				if found[secret] == "" {
					found[secret], s.Masked = rule, append(s.Masked, Finding{Problem: rule, Node: d.Node, Fingerprint: secrets.Fingerprint(secret)})
				}
				return "[masked: " + rule + "]"
			})
		}
		for secret, rule := range found {
			again = p.detector.Learn(secret, rule) || again
		}
	}
	return texts
}

func masked(d notes.Document, detector *secrets.Detector, with func(secret, rule string) string) string {
	masker := secrets.Masker{Detector: detector, With: with}
	switch isObject := strings.HasPrefix(d.Text, "{"); {
	case !gjson.Valid(d.Text):
		// A remark from git notes append stays here. What is no JSON at all is masked as text.
		if first := gjson.Parse(d.Text).Raw; isObject {
			if first, _, _ = strings.Cut(first, "\n"); gjson.Valid(first) {
				d.Text = first + "\n"
				return masked(d, detector, with)
			}
		}
		return secrets.Replace(d.Text, detector.Find(d.Text), with)
	case d.IsRun():
		return d.Text
	case d.IsList() || d.IsNote() && isObject:
		masker.Spare = notes.IsStructure
	}
	text := masker.JSON(d.Text)
	if text != d.Text && d.IsNote() && text[0] == '{' && !gjson.Get(text, "masked").Bool() {
		text = `{"masked":true,` + text[1:]
	}
	return text
}
