package dag

import (
	"strings"
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"90m": "2026-03-14 10:30:00", "2 weeks ago": "2026-02-28 12:00:00", "yesterday": "2026-03-13 00:00:00", "2025-01-02 03:04": "2025-01-02 03:04:00",
	} {
		if got, err := ParseTime(text, now); err != nil || got.Format(time.DateTime) != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func FuzzSearchInput(f *testing.F) {
	f.Add("İstanbul \xff has  Ⱥ word", "ⱥ")
	f.Add("3d", "3")
	f.Fuzz(func(t *testing.T, text, term string) {
		if snippet, match := excerpt(text, []string{strings.ToLower(term)}); !strings.Contains(snippet, match) {
			t.Errorf("%q lacks %q", snippet, match)
		}
		now := time.Now()
		if then, err := ParseTime(text+" ago", now); err == nil && then.After(now) {
			t.Errorf("%q ago is to come", text)
		}
	})
}
