package notes

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

// marshal gives the bytes that [Marshal] would. It keeps a long content from the
// standard encoder, whose check and compaction are several times slower.
func (p *Payload) marshal() ([]byte, error) {
	const shortest, longest = 256, 1 << 20 // gjson recurses without a limit
	if len(p.Content) < shortest || len(p.Content) > longest || !gjson.ValidBytes(p.Content) {
		return Marshal(p)
	}
	rest := *p
	rest.Content = json.RawMessage("0")
	data, err := Marshal(&rest)
	const name = `,"content":` // only strings come before it, and their quotes are escaped
	before, after, _ := bytes.Cut(data, []byte(name+"0"))
	return slices.Concat(before, []byte(name), pretty.Ugly(p.Content), after), err
}
