package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

func testVariables(name string) (string, bool) {
	value, set := map[string]string{"HOST": "kafka:9092", "EMPTY": "", "TRICKY": "a: [${HOST} #"}[name]
	return value, set
}

// asJSON is the document as JSON text, or else its errors.
func asJSON(text string) string {
	file, err := ParseWithVariables("f", []byte(text), testVariables)
	if err != nil {
		return err.Error()
	}
	document := file.Root.JSON()
	if err := file.Err(); err != nil {
		return err.Error()
	}
	return string(document)
}

func TestDocuments(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       `null`,
		"{a: http://h/*, b: '/* c */'}":          `{"a":"http://h/*","b":"/* c */"}`,
		"---\na: 1\n---\n":                       `{"a":1}`,
		"b: 1.10\na: [1e999, .5, +1, 1_000, 5.]": `{"b":1.10,"a":[1e999,0.5,1,1000,5]}`,
		"a: [no, true, ~, '1', 2026-01-02, !!str 2, a<b]":     `{"a":["no",true,null,"1","2026-01-02","2","a<b"]}`,
		"{\n\t\"a\"\n\t:\"\\ud83d\\ude00\\/\",\"<<\":[null]}": `{"a":"😀/","<<":[null]}`,
		"a: &x {p: 1, q: 2}\nb: {r: 0, <<: *x, p: 3}":         `{"a":{"p":1,"q":2},"b":{"r":0,"q":2,"p":3}}`,
		"- &x {p: 1}\n- &y {p: 2, q: 2}\n- <<: [*x, *y]":      `[{"p":1},{"p":2,"q":2},{"p":1,"q":2}]`,
		"a: [${HOST}, 'x${EMPTY}', ${UNSET:-b}, $${HOST}]":    `{"a":["kafka:9092","x","b","${HOST}"]}`,
		"${HOST}: ${TRICKY} # ${UNSET}":                       `{"${HOST}":"a: [${HOST} #"}`,
	} {
		if got := asJSON(text); got != want {
			t.Errorf("%q\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	for _, c := range []struct{ text, want string }{
		{"a: 1\nb: 2\na: 3", "f:3:1: duplicate key `a`; keep this one or the one on line 1"},
		{"{\"é\": 1,\n \"b\": 1, \"\\u00e9\": 2}", "f:2:10: duplicate key `é`"},
		{"a:\n\tb: 1", "f:2:1: invalid YAML: found character that cannot start any token"},
		{"a: 1\nb: {c: 1\nd: 2\n", "invalid YAML: did not find expected ',' or '}'"},
		{"a: 1\nb: x: y", "f:2:1: invalid YAML: mapping values are not allowed"},
		{"```yaml\na: 1\n```", "f:1:1: invalid YAML"},
		{"{\"a\": \"\\\"//\",\n \"b\": 1 // note\n}", "f:2:7: neither YAML nor JSON has this kind of comment"},
		{`{"a": /* note */ "b"}`, "f:1:7: neither YAML nor JSON has this kind of comment"},
		{`{/* note */ "a": "b"}`, "f:1:2: neither YAML nor JSON has this kind of comment"},
		{"a\x00:\x00", "f:1:2: the text has zero bytes, as UTF-16 without a byte order mark does; save the file as UTF-8"},
		{"\ufeffa: \ufffd\xe9", "f:1:5: the text is not valid UTF-8"},
		{"a: 1\nb: caf\xe9", "f:2:7: the text is not valid UTF-8"},
		{"a: 1\n---\nb: 2", "f:3:1: a second document"},
		{"a: &x [*x]", "an anchor refers to itself"},
		{"a: {<<: 3}", "f:1:9: `<<` must be a mapping"},
		{"? [a]\n: 1", "f:1:3: a key must be text"},
		{"a: 010", "f:1:4: `a` must be a decimal number, not `010`; drop the leading zero"},
		{"a: .inf", "must be a decimal number"},
		{"a:\n  b: x${UNSET}", "f:2:6: the variable `UNSET` is not set"},
		{"a: ${1}", "starts no variable"},
		{"a: *hunter2", "anchor that is not defined"},
		{"a: !hunter2", "tags are not supported"},
		{bomb, "the file expands to more than"},
		{"- &x " + strings.Repeat("x", 1<<20) + strings.Repeat("\n- *x", 20), "the file expands to more than"},
		{strings.Repeat("[", 300) + strings.Repeat("]", 300), "nested more than 200 deep"},
		{strings.Repeat("#", MaxSize+1), "larger than 4 MiB"},
		{strings.Repeat("a: 1\n", 99), "f: there are more mistakes"},
	} {
		if got := asJSON(c.text); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%.60q\n got %.300s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestOnePassFindsEveryErrorOnce(t *testing.T) {
	file, err := Parse("f", []byte("size: big\nfreshnes: 1\nmaxNull: 1\n\"\\e[2J\": 1\n"))
	if err != nil {
		t.Fatal(err)
	}
	n := file.Root.Only("size", "freshness", "max_null", "owner")
	n.Require("freshness", "add it")
	n.Require("owner", "add it")
	n.Get("size").Size()
	n.Get("size").Duration()
	want := strings.Join([]string{
		"f:1:1: the file has no `owner`; add it",
		"f:1:7: `size` must be a size, not `big`; write a number above zero and a unit, as in `512KiB`, `64MiB` or `1GB`",
		"f:2:1: unknown key `freshnes`; did you mean `freshness`?",
		"f:3:1: unknown key `maxNull`; did you mean `max_null`?",
		"f:4:1: unknown key `\\x1b[2J`; use one of `size`, `freshness`, `max_null`, `owner`",
	}, "\n")
	if got := file.Err().Error(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTextUndoesEncodings(t *testing.T) {
	const text = "a: é😀\r\nb: 2\r\n"
	saved := map[string]string{"plain": text, "BOM": "\ufeff" + text}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		saved[fmt.Sprint("UTF-16 ", order)], _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	}
	for name, data := range saved {
		got, err := io.ReadAll(Text(iotest.OneByteReader(strings.NewReader(data))))
		if err != nil || string(got) != text {
			t.Errorf("%s: read %q, %v", name, got, err)
		}
		if got := asJSON(data); got != `{"a":"é😀","b":2}` {
			t.Errorf("%s: parsed %s", name, got)
		}
	}
}

func TestTextLeavesOtherInputAlone(t *testing.T) {
	for _, text := range []string{"", "1", "{}", "\xff\xff{", "\x00\x00\x00\x00\x01{}", "{\"a\":\"\xff\"}"} {
		if got, err := io.ReadAll(Text(strings.NewReader(text))); err != nil || string(got) != text {
			t.Errorf("%q: read %q, %v", text, got, err)
		}
	}
	if _, err := io.ReadAll(Text(iotest.ErrReader(io.ErrClosedPipe))); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failing reader gave %v", err)
	}
}

// FuzzParse requires a position for every error, valid JSON from every document,
// and the same value as encoding/json finds in a JSON text.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: &x {b: [1, 2.0]}\nc: {<<: *x}", `{"a":[1e3,"\u00e9",null]}`, "\xff\xfea\x00", "a:\n\tb", "- ${HOST}"} {
		f.Add([]byte(seed))
	}
	decode := func(data []byte) (value any, err error) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		err = decoder.Decode(&value)
		return value, err
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse("f", data)
		if err != nil {
			if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Line < 1 || mistake.Column < 1 {
				t.Fatalf("no place in %v", err)
			}
			return
		}
		document := file.Root.JSON()
		if !json.Valid(document) {
			t.Fatalf("invalid JSON: %s", document)
		}
		if file.Failed() || !json.Valid(data) {
			return
		}
		got, _ := decode(document)
		if want, _ := decode(data); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestSlashesAreTextInYAMLThatIsNotWrittenAsJSON(t *testing.T) {
	file, err := Parse("f", []byte("{host: //cdn, glob: /*}"))
	if err != nil {
		t.Fatal(err)
	}
	if got := file.Root.Get("host").Text() + " " + file.Root.Get("glob").Text(); got != "//cdn /*" {
		t.Errorf("the values are %q", got)
	}
}
