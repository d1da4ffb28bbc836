package jsonscan

import (
	"encoding/json"
	"flag"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// The property tests are repeatable. Pass -rapid.seed=0 to explore.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestStringFaults(t *testing.T) {
	for _, c := range []struct {
		content string
		fault   Fault
	}{
		{`plain`, OK}, {`é😀` + "\x7f\ufffd", OK}, {`\"\\\/\b\f\n\r\t\u00e9\uFFFD`, OK}, {`\ud83d\ude00`, OK},
		{"\xff", InvalidUTF8}, {"\xc3", InvalidUTF8}, {"\xc0\xaf", InvalidUTF8}, {"\xed\xa0\x80", InvalidUTF8}, {"\xf4\x90\x80\x80", InvalidUTF8},
		{`\ud83d`, LoneSurrogate}, {`\ude00\ud83d`, LoneSurrogate}, {`\ud83d\u0041`, LoneSurrogate},
		{"\n", ControlCharacter}, {"\x00", ControlCharacter}, {"\x1f", ControlCharacter},
		{`\x`, BadEscape}, {`\u12G4`, BadEscape}, {`\u12`, BadEscape}, {`\U0041`, BadEscape},
	} {
		// Padding puts the content at every place in a word, and near the end.
		for before := range 17 {
			for after := range 10 {
				text := []byte(`"` + strings.Repeat("x", before) + c.content + `"` + strings.Repeat(" ", after))
				want := 1 + before
				if c.fault == OK {
					want = len(text) - after
				}
				if end, _, fault := String(text, 0); fault != c.fault || end != want {
					t.Fatalf("%q: %v at %d, want %v at %d", text, fault, end, c.fault, want)
				}
			}
		}
	}
}

func FuzzString(f *testing.F) {
	for _, seed := range []string{``, `a long plain string`, `é\n\u00e9\ud83d\ude00`, `\ud800`, "\xff", `\`, `a"b`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		text := []byte(`"` + string(content) + `"`)
		var want string
		wantOK := json.Unmarshal(text, &want) == nil && utf8.Valid(text)
		end, escaped, fault := String(text, 0)
		if fault == LoneSurrogate && strings.ContainsRune(want, utf8.RuneError) {
			return
		}
		if ok := fault == OK && end == len(text); ok != wantOK {
			t.Fatalf("%q: %v at %d, but encoding/json accepts it: %v", text, fault, end, wantOK)
		}
		if !wantOK {
			return
		}
		got := Unescape(nil, content)
		if string(got) != want || escaped != (want != string(content)) || Characters(got) != utf8.RuneCountInString(want) {
			t.Fatalf("%q: read %q (escaped %v, %d characters), want %q", text, got, escaped, Characters(got), want)
		}
	})
}

func TestKeysAgreeWithMaps(t *testing.T) {
	type open struct {
		object Object
		model  map[string]bool
	}
	var keys Keys
	agree := func(t *rapid.T) {
		keys.Reset()
		stack := []*open{{model: map[string]bool{}}}
		for range rapid.IntRange(1, 30).Draw(t, "steps") {
			top := stack[len(stack)-1]
			first := rapid.IntRange(0, 300).Draw(t, "first")
			for i := range rapid.IntRange(0, 150).Draw(t, "count") {
				key := strings.TrimLeft(strconv.Itoa(first+i), "0")
				if isNew := keys.Add(&top.object, []byte(key)); isNew == top.model[key] {
					t.Fatalf("key %q is new: %v, among %d", key, isNew, len(top.model))
				}
				top.model[key] = true
			}
			if rapid.Bool().Draw(t, "open") {
				stack = append(stack, &open{model: map[string]bool{}})
			} else if len(stack) > 1 {
				keys.Close(&top.object)
				stack = stack[:len(stack)-1]
			}
		}
	}
	rapid.Check(t, agree)
}
