package index

import (
	"slices"
	"strings"
	"testing"
)

func TestWords(t *testing.T) {
	if got, want := Words(`Fix fix_it(École) "a*" 登录x`), strings.Fields("fix it école a 登 录 x"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzWords(f *testing.F) {
	f.Add("a OR \"b\" -c NEAR/2 d:e* \xff İ 登")
	f.Fuzz(func(t *testing.T, text string) {
		for _, word := range Words(text) {
			if word == "" || strings.ContainsFunc(word, func(r rune) bool { return r < 0x80 && (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
				t.Errorf("%q could be syntax", word)
			}
		}
	})
}

func FuzzCutStatement(f *testing.F) {
	f.Add("SELECT ';', [;] /* ; */ -- ;\n; SELECT 2")
	f.Fuzz(func(t *testing.T, query string) {
		first, rest := cutStatement(query)
		if again, _ := cutStatement(first); again != first || first != query && first+";"+rest != query {
			t.Errorf("cut into %q and %q", first, rest)
		}
	})
}
