package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/format/connect"
	"contractgateway/internal/ops"
	"contractgateway/validate"
)

// These limit how much of a record a page shows. After maxRecordLines, only marked
// lines are added, up to twice that number of lines.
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
	// Absent marks a line that stands for a field which is missing from the record.
	Absent bool
}

// markValue formats a record's value. A value that its format cannot render as JSON is one line.
func markValue(value ops.Bytes, violations []validate.Violation, names *recordNames) (lines []recordLine, inBase64 bool) {
	if value.JSON == "" {
		return []recordLine{{Text: visible(value.Text, maxRawText)}}, value.Base64
	}
	return markRecord(value.JSON, violations, names), false
}

// markRecord formats JSON with one member on each line, exactly as it was
// sent, and marks the lines that have violations. Text that is not JSON is one line.
func markRecord(text string, violations []validate.Violation, names *recordNames) []recordLine {
	if !json.Valid([]byte(text)) {
		return []recordLine{{Text: visible(text, maxRawText)}}
	}
	m := marker{text: text, tokens: json.NewDecoder(strings.NewReader(text)), violations: violations}
	m.tokens.UseNumber()
	if names == nil {
		names = guessNames(text, violations)
	}
	m.aliases, m.change = names.aliases, names.changeIn(text)
	var root []fieldpath.Position
	if m.change == nil {
		root = []fieldpath.Position{{}}
	}
	m.value("", "", root, 0)
	return m.lines
}

// MarkedText returns a record's JSON as lines of plain text, marked as on the console's page for a dead letter.
func MarkedText(rendered string, violations []validate.Violation) (lines []string) {
	for _, line := range markRecord(rendered, violations, nil) {
		if len(line.Notes) > 0 {
			line.Text += "  <-- " + strings.Join(line.Notes, "; ")
		}
		lines = append(lines, line.Text)
	}
	return lines
}

// marker turns a valid JSON text into lines, and attaches each violation to its line.
type marker struct {
	text       string
	tokens     *json.Decoder
	violations []validate.Violation
	// aliases maps the path of an alias to the path of its field. Violations name the field.
	aliases map[string]string
	// change is nil unless the violations' paths are those of a row inside an envelope.
	change *connect.Change
	lines  []recordLine
}

// next returns the next token, decoded and as written. The text is valid JSON, so decoding cannot fail.
func (m *marker) next() (json.Token, string) {
	from := m.tokens.InputOffset()
	token, _ := m.tokens.Token()
	return token, strings.TrimLeft(m.text[from:m.tokens.InputOffset()], " \t\r\n,:")
}

// value adds the lines of the next value. key is the text that precedes the value,
// and name is the decoded key. A value has several possible positions, because
// its key could be a declared field, an alias or the key of a map.
func (m *marker) value(key, name string, positions []fieldpath.Position, depth int) {
	token, written := m.next()
	if m.change != nil {
		switch int(m.tokens.InputOffset()) - len(written) {
		case 0:
		case m.change.After.Start:
			positions = []fieldpath.Position{{}}
		case m.change.Before.Start:
			all := m.violations
			defer func() { m.violations = all }()
			positions, m.violations = []fieldpath.Position{{}}, slices.DeleteFunc(slices.Clone(all), onlyAboutNewRow)
		}
	}
	positions = slices.DeleteFunc(positions, func(at fieldpath.Position) bool {
		return !slices.ContainsFunc(m.violations, func(v validate.Violation) bool { return fieldpath.Within(v.Field, at.Path) })
	})
	line := recordLine{Text: key + visible(written, maxLineText), Notes: m.notes(name, positions, token)}
	_, nested := token.(json.Delim)
	isObject := token == json.Delim('{')
	if nested && m.tokens.More() || isObject && len(positions) > 0 {
		m.add(line, depth)
		if isObject {
			m.members(positions, depth+1)
		} else {
			m.elements(positions, depth+1)
		}
		line = recordLine{}
	}
	if nested {
		_, end := m.next()
		line.Text += end
	}
	if depth > 0 && m.tokens.More() {
		line.Text += ","
	}
	m.add(line, depth)
}

func (m *marker) elements(parents []fieldpath.Position, depth int) {
	for index := 0; m.tokens.More(); index++ {
		var positions []fieldpath.Position
		for _, parent := range parents {
			positions = append(positions, parent.Item(index))
		}
		m.value("", "", positions, depth)
	}
}

// members adds the lines of an object's members, and then a line for each field
// that a violation reports as absent.
func (m *marker) members(parents []fieldpath.Position, depth int) {
	present := map[string]bool{}
	for m.tokens.More() {
		token, written := m.next()
		name, _ := token.(string)
		var positions []fieldpath.Position
		for _, parent := range parents {
			member := parent.Key(name)
			positions = append(positions, member, parent.MapValue())
			present[member.Path] = true
			field := m.aliases[member.Path]
			if field != "" {
				_, fieldName, _ := fieldpath.CutKey(field)
				positions = append(positions, parent.Key(fieldName))
				present[field] = true
			}
		}
		m.value(visible(written, maxLineText)+": ", name, positions, depth)
	}
	for _, v := range m.violations {
		_, name, isKey := fieldpath.CutKey(v.Field)
		for _, parent := range parents {
			if isKey && aboutNull(v) && !present[v.Field] && isAt(v, parent.Key(name)) {
				m.add(recordLine{Text: fmt.Sprintf("%q", name), Notes: []string{v.Message}, Absent: true}, depth)
			}
		}
	}
}

func aboutNull(v validate.Violation) bool {
	return v.Code == validate.CodeRequired || v.Code == validate.CodeNullSLA
}

// isAt reports whether a violation is about the value at a position. Older dead
// letters have no Location, so their violations match no array element. A null_sla
// violation is about every null of its field, so it matches in any element.
func isAt(v validate.Violation, at fieldpath.Position) bool {
	return v.Field == at.Path && (v.Code == validate.CodeNullSLA || cmp.Or(v.Location, v.Field) == at.Location)
}

// notes returns the messages to show beside one value. A violation does not say
// which value of a map failed, so every value that could have failed is marked.
func (m *marker) notes(name string, positions []fieldpath.Position, token json.Token) (notes []string) {
	for _, v := range m.violations {
		keyHidden := strings.HasSuffix(v.Field, "{}") && v.Code == validate.CodeUnknownField
		switch {
		case keyHidden && fieldpath.IsName(name):
		case v.Field == "" || !slices.ContainsFunc(positions, func(at fieldpath.Position) bool { return isAt(v, at) }):
		case aboutNull(v) && token != nil:
		case v.Code == validate.CodeWrongType && m.change == nil && !couldBe(token, v.Found): // In a row, a date is written as a number.
		case keyHidden, strings.Contains(v.Field, "{}") && v.Code == validate.CodeConstraint:
			notes = append(notes, "here or under another key: "+v.Message)
		default:
			notes = append(notes, v.Message)
		}
	}
	return notes
}

// couldBe reports whether types, a violation's Found, names the token's JSON type.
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

// visible truncates value to about limit bytes, and escapes the unprintable
// characters, which could hide or reorder the text around them.
func visible(value string, limit int) string {
	var shown strings.Builder
	for i, r := range value {
		switch {
		case i >= limit:
			return shown.String() + "… (" + text.Count(int64(len(value)-i), "more byte") + ")"
		case unicode.IsPrint(r) || r == '\n' || r == '\t':
			shown.WriteRune(r)
		default:
			fmt.Fprintf(&shown, `\u%04x`, r)
		}
	}
	return shown.String()
}
