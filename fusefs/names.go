package fusefs

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	longestName = 255
	// cutMark is in no name but one that was cut, since a percent sign is otherwise followed by digits.
	cutMark = "%%"
)

// escape turns any name into a file name, and no two into the same. It spells
// as %xx only what a path cannot hold, a terminal would not show, ls would hide
// or a command would take for an option.
func escape(name string) string {
	whole := spell(name, len(name)*3)
	if len(whole) <= longestName {
		return whole
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s%s%x", spell(name, 200), cutMark, sum[:16])
}

// spell escapes as many characters as fit in so many bytes.
func spell(name string, room int) string {
	var out []byte
	for at := 0; at < len(name); {
		r, size := utf8.DecodeRuneInString(name[at:])
		piece := name[at : at+size]
		if !unicode.IsPrint(r) || r == utf8.RuneError || r == '/' || r == '%' || at == 0 && (r == '.' || r == '-') {
			piece = strings.ReplaceAll(fmt.Sprintf(" % x", piece), " ", "%")
		}
		if len(out)+len(piece) > room {
			break
		}
		out, at = append(out, piece...), at+size
	}
	return string(out)
}

// lookupNamed finds an escaped name in a folder. Only one that was cut takes a listing.
func lookupNamed(f folder, escaped string, find func(name string) (*entry, error)) (*entry, error) {
	if strings.Contains(escaped, cutMark) {
		return search(f, escaped)
	}
	name, err := url.PathUnescape(escaped)
	if err != nil || escape(name) != escaped {
		return nil, errAbsent
	}
	return find(name)
}

// slug returns the first words of a text in lower case, joined by hyphens.
func slug(text string) string {
	const room = 40
	var out []rune
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }) {
		letters := []rune(strings.ToLower(word[:min(len(word), 8*room)]))
		if out != nil && len(out)+len(letters) > room {
			break
		}
		out = append(append(out, letters[:min(len(letters), room)]...), '-')
	}
	return strings.TrimSuffix(string(out), "-")
}

// numbered names the item at an index in a series. All numbers get the width
// of the last, and at least the given one, so that names sort in order.
func numbered(index, count, width int, label string) string {
	name := fmt.Sprintf("%0*d", max(width, len(strconv.Itoa(count))), index+1)
	if label == "" {
		return name
	}
	return name + "-" + label
}

// parseNumbered undoes numbered. It takes any width, so that a path outlasts the growth of its series.
func parseNumbered(name string, count int) (index int, label string, ok bool) {
	digits, label, _ := strings.Cut(name, "-")
	number, err := strconv.ParseUint(digits, 10, 31)
	return int(number) - 1, label, err == nil && number >= 1 && int(number) <= count
}
