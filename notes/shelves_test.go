package notes

import (
	"slices"
	"testing"
)

func FuzzSpansIn(f *testing.F) {
	f.Add(`a "quoted\" text`, uint16(3), uint16(4))
	f.Fuzz(func(t *testing.T, name string, first, more uint16) {
		s := span{messageTable, "0a1b2c", int(first), int(first) + int(more)}
		data, err := Marshal(Payload{Details: Details{Name: name}, Messages: Spans{s.String()}})
		if err != nil || !slices.Contains(spansIn(string(data)), s) {
			t.Fatalf("%s was not found in %s: %v", s, data, err)
		}
	})
}
