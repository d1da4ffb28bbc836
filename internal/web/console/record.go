package console

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/ops"
	"contractgateway/validate"
)

// What is shown of a record. Lines that are marked get a second maxRecordLines.
const (
	maxRecordLines = 500
	maxLineText    = 2000
	maxRawText     = 32 << 10
	maxIndent      = 24
)

// recordLine is a line of a record, with the violations that concern it.
type recordLine struct {
	Text  string
	Notes []string
	// Absent is set on a line that the record does not have.
	Absent bool
}

// markValue is markRecord for bytes that may have come in base64. JSON behind a
// Confluent prefix often has, since a schema's id need not be UTF-8.
func markValue(value ops.Bytes, violations []validate.Violation, aliases map[string]string) (lines []recordLine, inBase64 bool) {
	if !value.Base64 {
		return markRecord(value.Text, violations, aliases), false
	}
	sent, _ := base64.StdEncoding.DecodeString(value.Text) // The gateway has just encoded it.
	if payload := confluent.Payload(sent); utf8.Valid(payload) && json.Valid(payload) {
		return markRecord(string(sent), violations, aliases), false
	}
	return []recordLine{{Text: visible(value.Text, maxRawText)}}, true
}

// markRecord lays out a JSON value one member to a line, each spelt as it was
// sent, and marks those that violations name. Other text is shown as it is.
func markRecord(value string, violations []validate.Violation, aliases map[string]string) []recordLine {
	text := string(confluent.Payload([]byte(value)))
	if !json.Valid([]byte(text)) {
		return []recordLine{{Text: visible(value, maxRawText)}}
	}
	m := marker{text: text, tokens: json.NewDecoder(strings.NewReader(text)), violations: violations, aliases: aliases}
	m.tokens.UseNumber()
	m.value("", "", []string{""}, 0)
	return m.lines
}

// aliasesOf takes the contracts in force, and a letter's version.
func aliasesOf(contracts []*contract.Contract, version string) map[string]string {
	aliases := map[string]string{}
	for _, c := range contracts {
		if c.Version.String() != version || c.Root == nil {
			continue
		}
		c.Root.Walk(func(path string, object *contract.Field) {
			for _, f := range object.Fields {
				for _, alias := range f.Aliases {
					aliases[fieldpath.Key(path, alias)] = fieldpath.Key(path, f.Name)
				}
			}
		})
	}
	return aliases
}

type marker struct {
	text       string
	tokens     *json.Decoder
	violations []validate.Violation
	// aliases leads from the path of an alias to that of its field, which is the one that violations name.
	aliases map[string]string
	lines   []recordLine
	// indexes is the position in each array that is open.
	indexes []int
}

// next returns a token and its spelling. The text is valid, so there is one.
func (m *marker) next() (json.Token, string) {
	from := m.tokens.InputOffset()
	token, _ := m.tokens.Token()
	return token, strings.TrimLeft(m.text[from:m.tokens.InputOffset()], " \t\r\n,:")
}

// value writes one value, after its key as spelt. It has several paths, since the
// key's name may be a field's or a map's.
func (m *marker) value(key, name string, paths []string, depth int) {
	token, spelt := m.next()
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return !slices.ContainsFunc(m.violations, func(v validate.Violation) bool { return fieldpath.Within(v.Field, path) })
	})
	line := recordLine{Text: key + visible(spelt, maxLineText), Notes: m.notes(name, paths, token)}
	if _, nested := token.(json.Delim); nested && m.tokens.More() || token == json.Delim('{') && len(paths) > 0 {
		m.add(line, depth)
		m.members(token == json.Delim('{'), paths, depth+1)
		line = recordLine{}
	}
	if _, nested := token.(json.Delim); nested {
		_, end := m.next()
		line.Text += end
	}
	if depth > 0 && m.tokens.More() {
		line.Text += ","
	}
	m.add(line, depth)
}

func (m *marker) members(object bool, parents []string, depth int) {
	present, outer := map[string]bool{}, len(m.indexes)
	for index := 0; m.tokens.More(); index++ {
		key, name, paths := "", "", []string(nil)
		if object {
			token, spelt := m.next()
			name, _ = token.(string)
			key = visible(spelt, maxLineText) + ": "
			for _, parent := range parents {
				paths = append(paths, fieldpath.Key(parent, name), fieldpath.Values(parent))
				present[fieldpath.Key(parent, name)] = true
				if field, aliased := m.aliases[fieldpath.Key(parent, name)]; aliased {
					paths, present[field] = append(paths, field), true
				}
			}
		} else {
			m.indexes = append(m.indexes[:outer], index)
			for _, parent := range parents {
				paths = append(paths, fieldpath.Items(parent))
			}
		}
		m.value(key, name, paths, depth)
	}
	m.indexes = m.indexes[:outer]
	for _, v := range m.violations {
		for _, parent := range parents {
			if name, ok := keyIn(parent, v.Field); ok && object && !present[v.Field] && aboutNull(v) && !m.elsewhere(v) {
				m.add(recordLine{Text: fmt.Sprintf("%q", name), Notes: []string{v.Message}, Absent: true}, depth)
			}
		}
	}
}

// keyIn returns the key by which a path lies directly below parent.
func keyIn(parent, path string) (string, bool) {
	rest := strings.TrimPrefix(path, parent)
	name := strings.TrimPrefix(rest, ".")
	if strings.HasPrefix(rest, `["`) && json.Unmarshal([]byte(strings.TrimSuffix(rest[1:], "]")), &name) != nil {
		return "", false
	}
	return name, fieldpath.Key(parent, name) == path
}

func aboutNull(v validate.Violation) bool {
	return v.Code == validate.CodeRequired || v.Code == validate.CodeNullSLA
}

var arrayIndex = regexp.MustCompile(`\[(\d+)\]`)

// elsewhere reports whether a violation's message, which unlike its path has
// indexes, names another element than the one being read.
func (m *marker) elsewhere(v validate.Violation) bool {
	named := arrayIndex.FindAllStringSubmatch(v.Message, len(m.indexes))
	if !strings.HasPrefix(arrayIndex.ReplaceAllString(v.Message, "[]"), v.Field) || strings.HasPrefix(v.Message, v.Field) {
		return false
	}
	return !slices.EqualFunc(named, m.indexes, func(match []string, index int) bool { return match[1] == strconv.Itoa(index) })
}

// notes returns the messages for one value. Nothing says which of a map's
// values failed, so only those that cannot have are passed over.
func (m *marker) notes(name string, paths []string, token json.Token) (notes []string) {
	for _, v := range m.violations {
		keyHidden := strings.HasSuffix(v.Field, "{}") && v.Code == validate.CodeUnknownField
		switch {
		case keyHidden && fieldpath.IsName(name):
		case v.Field == "" || !slices.Contains(paths, v.Field) || m.elsewhere(v):
		case aboutNull(v) && token != nil, v.Code == validate.CodeWrongType && !couldBe(token, v.Found):
		case keyHidden, strings.Contains(v.Field, "{}") && v.Code == validate.CodeConstraint:
			notes = append(notes, "here or under another key: "+v.Message)
		default:
			notes = append(notes, v.Message)
		}
	}
	return notes
}

// couldBe reports whether words about a type name the token's JSON type.
func couldBe(token json.Token, types string) bool {
	names := []string{"null"}
	switch token := token.(type) {
	case string:
		names = []string{"string"}
	case json.Number:
		names = []string{"number", "integer"}
	case bool:
		names = []string{"boolean"}
	case json.Delim:
		names = []string{"object"}
		if token == '[' {
			names = []string{"array"}
		}
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(types, name) })
}

func (m *marker) add(line recordLine, depth int) {
	const gap = "… (more is left out; gateway dlq show prints it all)"
	switch {
	case len(m.lines) < maxRecordLines, len(line.Notes) > 0 && len(m.lines) < 2*maxRecordLines:
		line.Text = strings.Repeat("  ", min(depth, maxIndent)) + line.Text
		m.lines = append(m.lines, line)
	case m.lines[len(m.lines)-1].Text != gap:
		m.lines = append(m.lines, recordLine{Text: gap})
	}
}

// visible cuts text short, and spells out the characters that would hide or reorder it.
func visible(value string, most int) string {
	var shown strings.Builder
	for i, r := range value {
		switch {
		case i >= most:
			return shown.String() + "… (" + text.Count(int64(len(value)-i), "more byte") + ")"
		case unicode.IsPrint(r) || r == '\n' || r == '\t':
			shown.WriteRune(r)
		default:
			fmt.Fprintf(&shown, `\u%04x`, r)
		}
	}
	return shown.String()
}
