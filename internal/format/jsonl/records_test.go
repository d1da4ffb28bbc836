package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
)

// list describes each record as LINE:TEXT, or LINE!FAULT.
func list(t testing.TB, r *Reader) []string {
	t.Helper()
	var records []string
	for {
		record, err := r.Next()
		switch {
		case errors.Is(err, io.EOF):
			return records
		case err != nil:
			return append(records, "error: "+err.Error())
		case record.Fault != nil:
			records = append(records, fmt.Sprintf("%d!%v", record.Line, record.Fault))
		default:
			records = append(records, fmt.Sprintf("%d:%s", record.Line, record.Text))
		}
	}
}

func littleEndian(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

var layouts = []struct {
	name, text string
	want       []string
}{
	{"nothing", " \n\r\n", nil},
	{"lines", "{\"a\":1}\n\n {\"a\":2} \n3\n[4]", []string{`1:{"a":1}`, `3:{"a":2}`, "4:3", "5:[4]"}},
	{"marks and CRLF", "\ufeff{}\r\n\r\n\ufeff{}\r\n", []string{"1:{}", "3:{}"}},
	{"CR alone", "{}\r{}\r", []string{"1:{}", "2:{}"}},
	{"UTF-16", littleEndian("\ufeff{\"é\":1}\r\n{}"), []string{`1:{"é":1}`, "2:{}"}},
	{"UTF-16 without a mark", littleEndian("{}\r\n\r\n{}"), []string{"error: it has zero bytes, as UTF-16 without a byte order mark does; convert it to UTF-8"}},
	{"invalid UTF-8", "\ufeff{\"a\":\"\xff\"}", []string{"1:{\"a\":\"\xff\"}"}},
	{"pretty array in UTF-16", littleEndian("\ufeff\r\n[\r\n {},\r\n\r\n {}\r\n]\r\n"), []string{"3:{}", "5:{}"}},
	{"first line cut", "{\"a\":\n{}\n{}\n", []string{`1:{"a":`, "2:{}", "3:{}"}},
	{"lines cut", "{}\n{\"a\":[\n{\"a\":\"x\n{\n{}\n", []string{"1:{}", `2:{"a":[`, `3:{"a":"x`, "4:{", "5:{}"}},
	{"text on a line", "id,name\n{} x\n{}{}\n", []string{"1:id,name", "2:{} x", "3:{}{}"}},
	{"joined", `{"a":"}\""}{} {"b":1}`, []string{`1:{"a":"}\""}`, "1:{}", `1:{"b":1}`}},
	{"pretty", "{}\n{\n \"a\": 1\n}\n{\n \"a\": 2\n}", []string{"1:{}", "2:{\n \"a\": 1\n}", "5:{\n \"a\": 2\n}"}},
	{"pretty without indent", "{\n\"a\": [\n{},\n{}\n]\n}\n{}", []string{"1:{\n\"a\": [\n{},\n{}\n]\n}", "7:{}"}},
	{"pretty and cut", "{\n \"a\": 1,\n{\n \"a\": \"x\n}\n{}", []string{"1:{\n \"a\": 1,", "3:{\n \"a\": \"x\n}", "6:{}"}},
	{"array", `[{"a":[1]}, "x,]" ,2,null]`, []string{`1:{"a":[1]}`, `1:"x,]"`, "1:2", "1:null"}},
	{"objects nested in a malformed record", "[\n{\"a\":[\n{\"id\":2},\n{\"id\":3}\n],\"x\":NaN}\n]", []string{"2:{\"a\":[\n{\"id\":2},\n{\"id\":3}\n],\"x\":NaN}"}},
	{"array with a malformed record", `[{"a":tru},{}]`, []string{`1:{"a":tru}`, "1:{}"}},
	{"title above an array", "# orders\n[{},\n{}]", []string{"1:# orders", "2:{}", "3:{}"}},
	{"arrays", "[]\n[\n {\n },\n {}\n]\n[1]", []string{"3:{\n }", "5:{}", "7:1"}},
	{"array with a cut record", "[\n{\"a\":1,\n{},\n{\"a\":1\n]", []string{`2:{"a":1,`, "3:{}", `4:{"a":1`}},
	{"array never closed", "[{},\n{}", []string{"1:{}", "2:{}", "2!" + errUnclosed.Error()}},
	{"array without a comma", "[{}\n{}]", []string{"1:{}", "2!" + errMissingComma.Error(), "2:{}"}},
	{"array with a last comma", "[{},]", []string{"1:{}", "1!" + errExtraComma.Error()}},
	{"gzip", "\x1f\x8b\x08", []string{"error: it is compressed with gzip; pipe it through zcat"}},
}

func TestLayouts(t *testing.T) {
	for _, layout := range layouts {
		t.Run(layout.name, func(t *testing.T) {
			for _, source := range []io.Reader{strings.NewReader(layout.text), iotest.OneByteReader(strings.NewReader(layout.text))} {
				if got := list(t, NewFileReader(source)); !slices.Equal(got, layout.want) {
					t.Errorf("got %q, want %q", got, layout.want)
				}
			}
		})
	}
}

func TestOnlyFilesMayBeUTF16(t *testing.T) {
	got := list(t, NewReader(strings.NewReader(littleEndian("\ufeff{}"))))
	if want := []string{"error: it is UTF-16; convert it to UTF-8"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestKeepArrays(t *testing.T) {
	r := NewReader(strings.NewReader("[1,2]\n[\n 3\n]\n"))
	r.KeepArrays = true
	if got, want := list(t, r), []string{"1:[1,2]", "2:[\n 3\n]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLargeRecordsAreSkippedInBoundedMemory(t *testing.T) {
	large := strings.Repeat("x", 8*readSize)
	for _, text := range []string{
		"{}\n{\"a\":\"" + large + "\"}\n{}",
		"{}\n" + large + "\n{}",
		"[{},\n{\"a\":\"" + large + "\"},\n{}]",
		"[{},\n{\"a\":\"" + large + "\"\n},{}]",
	} {
		r := newReader(strings.NewReader(text), 100) // Its scanner fails rather than grow past this size.
		if got, want := list(t, r), []string{"1:{}", "2!" + ErrTooLarge.Error(), "3:{}"}; !slices.Equal(got, want) {
			t.Errorf("got %.40q, want %q", got, want)
		}
	}
}

func TestReadErrorIsNotAMalformedRecord(t *testing.T) {
	source := io.MultiReader(strings.NewReader("{}\n{\"a\""), iotest.ErrReader(errors.New("disk")))
	if got, want := list(t, NewReader(source)), []string{"1:{}", "error: disk"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// FuzzReader checks that the size of reads changes nothing, and that a valid
// array or object is split as encoding/json splits it.
func FuzzReader(f *testing.F) {
	for _, layout := range layouts {
		f.Add([]byte(layout.text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got := list(t, NewReader(bytes.NewReader(text)))
		if slow := list(t, NewReader(iotest.OneByteReader(bytes.NewReader(text)))); !slices.Equal(got, slow) {
			t.Fatalf("whole: %q\nbyte by byte: %q", got, slow)
		}
		var want []json.RawMessage
		if !json.Valid(text) || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) >= maxDepth {
			return
		}
		text = bytes.TrimSpace(text)
		if text[0] != '[' {
			want = append(want, text)
		} else if err := json.Unmarshal(text, &want); err != nil {
			t.Fatal(err)
		}
		same := func(got string, want json.RawMessage) bool {
			_, record, _ := strings.Cut(got, ":")
			return record == string(want)
		}
		if !slices.EqualFunc(got, want, same) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
