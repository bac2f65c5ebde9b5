// Package refs names git-agent's refs, tells them from foreign ones, and moves
// them in compare-and-swap transactions.
package refs

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"strings"
)

// The namespaces that git-agent writes to.
const (
	BranchPrefix = "refs/agents/"
	NotesPrefix  = "refs/notes/agents/"
	PinPrefix    = "refs/agent-pins/"
)

const (
	longestName = 120
	cutName     = 80
	hashMark    = "%%"
)

// Escape turns any name into one element of a ref. Upper case is escaped too,
// so that no two names share a file where case is folded.
func Escape(name string) string {
	var out []byte
	for i := range len(name) {
		if c := name[i]; isPlain(name, i) {
			out = append(out, c)
		} else {
			out = hex.AppendEncode(append(out, '%'), []byte{c})
		}
	}
	if len(out) > longestName {
		sum := sha256.Sum256([]byte(name))
		return string(hex.AppendEncode(append(out[:cutName], hashMark...), sum[:16]))
	}
	return string(out)
}

func isPlain(name string, i int) bool {
	c := name[i]
	if c == '.' {
		return i > 0 && i < len(name)-1 && name[i-1] != '.' && name[i:] != ".lock"
	}
	return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '+' || c == '@'
}

// Unescape undoes Escape. It cannot for a name that was cut, and then returns what it was given.
func Unescape(element string) (name string, ok bool) {
	if name, err := url.PathUnescape(element); err == nil {
		return name, true
	}
	return element, false
}

// Key is a session as it appears in refs: the escaped user and session, joined by a slash.
type Key string

// KeyOf returns the key of a user's session.
func KeyOf(user, session string) Key { return Key(Escape(user) + "/" + Escape(session)) }

// Names returns the user and the session, unless one of them was cut.
func (k Key) Names() (user, session string, ok bool) {
	user, session, _ = strings.Cut(string(k), "/")
	user, userOK := Unescape(user)
	session, sessionOK := Unescape(session)
	return user, session, userOK && sessionOK
}

// Branch returns the ref of a branch, given its escaped name.
func (k Key) Branch(element string) string { return BranchPrefix + string(k) + "/" + element }

// Notes returns the ref of the session's payloads.
func (k Key) Notes() string { return NotesPrefix + string(k) }

// Pin returns the private ref that guards the notes against a forced fetch.
func (k Key) Pin() string { return PinPrefix + string(k) }

// ParseBranch splits the ref of a branch.
func ParseBranch(ref string) (key Key, element string, ok bool) {
	rest, ok := strings.CutPrefix(ref, BranchPrefix)
	if !ok || strings.Count(rest, "/") != 2 {
		return "", "", false
	}
	at := strings.LastIndexByte(rest, '/')
	return Key(rest[:at]), rest[at+1:], true
}

// Valid reports whether k could have come from KeyOf.
func (k Key) Valid() bool {
	user, session, _ := strings.Cut(string(k), "/")
	return validElement(user) && validElement(session)
}

func validElement(element string) bool {
	for i := range len(element) {
		if element[i] != '%' && !isPlain(element, i) {
			return false
		}
	}
	return element != ""
}
