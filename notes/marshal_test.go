package notes

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzMarshalPayload(f *testing.F) {
	for _, content := range []string{`{ "a b": [1, "\\", "\" <\u00e9>"],` + "\r\n\t" + `"content": 0 }`, "\"\u2028\xff\"", `{"a":`, `null`} {
		f.Add(`,"content":0`, content)
	}
	f.Fuzz(func(t *testing.T, name, content string) {
		p := &Payload{Session: name, Details: Details{Content: []byte(content + strings.Repeat(" ", 256)), Label: name}}
		want, wantErr := Marshal(p)
		if got, err := p.marshal(); (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) {
			t.Errorf("got %s, %v; want %s, %v", got, err, want, wantErr)
		}
	})
}
