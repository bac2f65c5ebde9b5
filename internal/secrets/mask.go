package secrets

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Masker replaces the secrets in JSON, string by string. All else stays byte for byte.
type Masker struct {
	*Detector
	// With returns what stands in for a secret. Inside base64 it is called, but
	// the secret gives way to as many asterisks, which keeps binary data readable.
	With func(secret, rule string) string
	// Spare, if set, chooses the fields that stay as they are. It is given a field, and the one at the top of the document that holds it.
	Spare func(top, field string) bool
}

// JSON returns a document with its secrets masked, in keys too.
func (m Masker) JSON(doc string) string {
	var out strings.Builder
	var top, field, named string // the last key at the top, the last of all, and the last value of a "name"
	depth, copied := 0, 0
	spared := func() bool { return m.Spare != nil && m.Spare(top, field) }
	for i := 0; i < len(doc); i++ {
		switch doc[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth, field, named = depth-1, "", ""
		case '"':
			end := stringEnd(doc, i)
			text := doc[i+1 : max(i+1, end-1)]
			if strings.Contains(text, `\`) {
				text = gjson.Parse(doc[i:end]).Str
			}
			masked := text
			if strings.HasPrefix(doc[end+runLength(doc[end:], oneOf(" \t\r\n")):], ":") {
				if field = text; depth == 1 {
					top = text
				}
				// A payload's own field names are not recorded text.
				if !spared() && (depth > 1 || m.Spare == nil) {
					masked = Replace(text, m.Find(text), m.With)
				}
			} else if !spared() {
				// {"name": "API_KEY", "value": "…"} is an assignment too.
				name := field
				switch {
				case field == "name" || field == "key" || field == "$":
					named = text
				case field == "value" && named != "":
					name = named
				case field == "secret" && named == "secret":
					name = declared
				}
				masked = m.text(name, text)
			}
			if masked != text {
				out.WriteString(doc[copied:i])
				out.WriteString(quote(masked))
				copied = end
			}
			i = end - 1
		}
	}
	if copied == 0 {
		return doc
	}
	return out.String() + doc[copied:]
}

// declared stands for the name of a value that says it is a secret: {"$": "secret", "secret": "…"},
// as the LangGraph checkpointer writes a SecretStr.
const declared = "\x00secret"

// stringEnd returns the index after the string that opens at i.
func stringEnd(doc string, i int) int {
	for from := i + 1; ; {
		n := strings.IndexByte(doc[from:], '"')
		if n < 0 {
			return len(doc)
		}
		inside := doc[i+1 : from+n]
		if from += n + 1; (len(inside)-len(strings.TrimRight(inside, `\`)))%2 == 0 {
			return from
		}
	}
}

func quote(text string) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}

func (m Masker) text(field, text string) string {
	data, isEncoded := decodeBase64(text)
	// Serialized state must still decode, so it is never masked as text.
	if !isEncoded || field != "base64" {
		if matches := m.findIn(field, text); len(matches) > 0 || !isEncoded {
			return Replace(text, matches, m.With)
		}
	}
	if isMessagePack(data) {
		walkMessagePack(data, "", 0, m.blank)
	} else {
		m.blank("", data)
	}
	return base64.StdEncoding.EncodeToString(data)
}

// decodeBase64 decodes text that encoding the result gives back.
func decodeBase64(text string) ([]byte, bool) {
	if len(text) < 12 || len(text)%4 != 0 || runLength(text, isBase64) < len(text) {
		return nil, false
	}
	data, err := base64.StdEncoding.Strict().DecodeString(text)
	return data, err == nil
}

// blank overwrites the secrets in data.
func (m Masker) blank(field string, data []byte) {
	text := string(data)
	if !utf8.ValidString(text) {
		field = ""
	}
	for _, match := range m.findIn(field, text) {
		// In binary data, such as an image, a loose rule would match by chance.
		if secret := text[match.Start:match.End]; utf8.ValidString(secret) && (len(secret) >= 8 || utf8.ValidString(text)) {
			m.With(secret, match.Rule)
			copy(data[match.Start:], strings.Repeat("*", len(secret)))
		}
	}
}
