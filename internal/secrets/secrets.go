// Package secrets finds secrets in text, and masks them in JSON.
//
// It reads a text once, with no regular expressions but the user's own, and
// builds nothing at start-up. A value counts for its provider's prefix or for
// the place where it stands, never for looking random alone: hashes,
// signatures and images stay as they are.
package secrets

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
)

// Match is a secret in a text.
type Match struct {
	Start, End int
	Rule       string
}

// Detector finds secrets. Once it is set up, any number of goroutines may use it.
type Detector struct {
	onlyValues bool
	values     []value
	learnt     int
	known      map[string]bool
	patterns   []*regexp.Regexp
	allowed    map[string]bool
	providers  [256][]provider // by the first byte of the prefix
}

type value struct{ text, rule string }

// New returns a detector with the built-in rules.
func New() *Detector {
	d := &Detector{known: map[string]bool{}, allowed: map[string]bool{}}
	for _, p := range providers {
		d.providers[p.prefix[0]] = append(d.providers[p.prefix[0]], p)
	}
	return d
}

// Exactly returns a detector of one text and nothing else.
func Exactly(text string) *Detector {
	return &Detector{onlyValues: true, values: spellings(text, "")}
}

// AddValue makes a text a secret wherever it stands. It reports whether that is news.
func (d *Detector) AddValue(text, rule string) bool {
	if d.known[text] || text == "" {
		return false
	}
	d.known[text], d.values = true, append(d.values, spellings(text, rule)...)
	return true
}

// Learn is AddValue for a secret that was found, unless it is too plain to be told from other text.
func (d *Detector) Learn(text, rule string) bool {
	const most = 256 // each costs a pass over all text
	if d.learnt == most || len(text) < 8 || len(text) > 256 || isWords(text) || d.isToken(text) || !d.AddValue(text, rule) {
		return false
	}
	d.learnt++
	return true
}

// Learnt returns how many secrets Learn has taken.
func (d *Detector) Learnt() int { return d.learnt }

// AddPattern adds a regular expression. If it has a group, the first is the secret.
func (d *Detector) AddPattern(expression string) error {
	pattern, err := regexp.Compile(expression)
	if err == nil {
		d.patterns = append(d.patterns, pattern)
	}
	return err
}

// Allow says that a text, given as it is or by its Fingerprint, is no secret.
func (d *Detector) Allow(text string) { d.allowed[text] = true }

func (d *Detector) isAllowed(text string) bool {
	return d.allowed[text] || d.allowed[Fingerprint(text)]
}

// Fingerprint names a secret in a message without giving it away.
func Fingerprint(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:6])
}

// Find returns the secrets in a text, in order. They do not overlap.
func (d *Detector) Find(text string) []Match { return d.findIn("", text) }

// findIn is Find for the value of a field with the given name.
func (d *Detector) findIn(field, text string) []Match {
	var matches []Match
	if !d.onlyValues {
		matches = d.scan(text)
		if rule := assigned(field, text, quoted); rule != "" && len(matches) == 0 {
			matches = append(matches, Match{0, len(text), rule})
		}
	}
	for _, v := range d.values {
		for from := 0; ; {
			at := strings.Index(text[from:], v.text)
			if at < 0 {
				break
			}
			matches, from = append(matches, Match{from + at, from + at + len(v.text), v.rule}), from+at+len(v.text)
		}
	}
	for _, pattern := range d.patterns {
		for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
			if len(at) > 2 && at[2] >= 0 {
				at = at[2:]
			}
			if at[1] > at[0] {
				matches = append(matches, Match{at[0], at[1], "own rule"})
			}
		}
	}
	if len(d.allowed) > 0 {
		matches = slices.DeleteFunc(matches, func(m Match) bool { return d.isAllowed(text[m.Start:m.End]) })
	}
	return joined(matches)
}

func joined(matches []Match) (apart []Match) {
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(a.Start, b.Start) })
	for _, m := range matches {
		if last := len(apart) - 1; last >= 0 && m.Start < apart[last].End {
			apart[last].End = max(apart[last].End, m.End)
		} else {
			apart = append(apart, m)
		}
	}
	return apart
}

// scan applies the built-in rules.
func (d *Detector) scan(text string) (matches []Match) {
	for i := 0; i < len(text); {
		var m Match
		next := i + 1
		switch c := text[i]; {
		case isAlnum(c):
			for next < len(text) && isAlnum(text[next]) {
				next++
			}
			if m = d.token(text, i); m.End == 0 && i > 0 {
				if skip := escapeLength(text, i); skip > 0 && i+skip < next {
					m = d.token(text, i+skip)
				}
			}
			if m.End == 0 && next < len(text) && (text[next] == ' ' || text[next] == '>') {
				m = afterWord(text, i, next)
			}
		case c == ':' && strings.HasPrefix(text[i:], "://"):
			m = urlPassword(text, i+len("://"))
		case c == ':' || c == '=':
			// A provider's name says more than "assignment".
			if m = assignment(text, i); m.End > 0 {
				m.Rule = cmp.Or(d.token(text, m.Start).Rule, m.Rule)
			}
		case c == '-':
			m = privateKey(text, i)
		}
		if m.End > 0 {
			matches = append(matches, m)
			// What follows the first word of a value may be another secret, or the rest of this one.
			if m.Start <= i {
				next = max(next, m.End)
			}
		}
		i = next
	}
	return matches
}

// escapeLength returns how many letters and digits at i belong to an escape
// that began before: \n, %20, or a terminal's colour code.
func escapeLength(text string, i int) int {
	switch text[i-1] {
	case '\\':
		return 1
	case '%':
		return 2
	case '[', ';':
		digits := runLength(text[i:], isDigit)
		if strings.HasPrefix(text[i+digits:], "m") {
			return digits + 1
		}
	}
	return 0
}

// Replace returns text with each match replaced by what with returns for it.
func Replace(text string, matches []Match, with func(secret, rule string) string) string {
	if len(matches) == 0 {
		return text
	}
	var out strings.Builder
	from := 0
	for _, m := range matches {
		out.WriteString(text[from:m.Start])
		out.WriteString(with(text[m.Start:m.End], m.Rule))
		from = m.End
	}
	return out.String() + text[from:]
}
