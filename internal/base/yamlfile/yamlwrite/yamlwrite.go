// Package yamlwrite writes readable YAML from which package yamlfile reads back every value exactly. Its functions
// return a nil node for a value that should be left out.
package yamlwrite

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
)

// Map is a mapping under construction.
type Map struct{ content []*yaml.Node }

// Set adds a key, unless the value is nil, with a comment above it if one is given.
func (m *Map) Set(key string, value *yaml.Node, comment ...string) {
	if value == nil {
		return
	}
	name := Quoted(key)
	name.HeadComment = asComment(strings.Join(comment, "\n"))
	m.content = append(m.content, name, value)
}

// Node returns the mapping, or nil if it has no keys.
func (m *Map) Node() *yaml.Node {
	if len(m.content) == 0 {
		return nil
	}
	return m.Always()
}

// Always returns the mapping, even if it has no keys.
func (m *Map) Always() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode, Content: m.content} }

// List returns a list of the nodes that write returns for the items. It returns nil for a nil slice.
func List[T any](items []T, write func(T) *yaml.Node) *yaml.Node {
	if items == nil {
		return nil
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		list.Content = append(list.Content, write(item))
	}
	return list
}

// Texts returns a list of strings, or nil if there are none.
func Texts(texts []string) *yaml.Node {
	if len(texts) == 0 {
		return nil
	}
	return List(texts, Quoted)
}

// Plain returns an unquoted scalar, or nil for "". Use it for numbers and keywords, never for a user's text.
func Plain[T ~string](word T) *yaml.Node {
	if word == "" {
		return nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: string(word)}
}

// True returns `true` if set is true, and nil otherwise.
func True(set bool) *yaml.Node {
	if !set {
		return nil
	}
	return Plain("true")
}

// Count returns a number, or nil for zero.
func Count(n int) *yaml.Node {
	if n == 0 {
		return nil
	}
	return Plain(strconv.Itoa(n))
}

// Optional returns a number or a boolean, even if it is zero or false. It returns nil for a nil pointer.
func Optional[T int | bool](value *T) *yaml.Node {
	if value == nil {
		return nil
	}
	return Plain(fmt.Sprint(*value))
}

// Time returns a time in UTC, or only its date if it is midnight. It returns nil for the zero time.
func Time(t time.Time) *yaml.Node {
	if t.IsZero() {
		return nil
	}
	return Plain(strings.TrimSuffix(t.UTC().Format(time.RFC3339Nano), "T00:00:00Z"))
}

// Text is like Quoted, but returns nil for "".
func Text[T ~string](text T) *yaml.Node {
	if text == "" {
		return nil
	}
	return Quoted(string(text))
}

var (
	// notText matches the strings that some YAML parsers would read as a number, a boolean or a merge key.
	notText = regexp.MustCompile(`^(?i:[-+.\d].*|y|n|yes|no|on|off|<<|=)$`)
	// paragraphs matches the strings that read back unchanged from a YAML block scalar.
	paragraphs = regexp.MustCompile(`^\S(?:.*\S)?(?:\n+\S(?:.*\S)?)*\n?$`)
)

// Quoted returns a string, which is written in quotes only if it needs them.
func Quoted(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	switch {
	case text == "", notText.MatchString(text), strings.ContainsFunc(text, hidden):
		n.Style = yaml.DoubleQuotedStyle
	case strings.Contains(text, "\n") && !paragraphs.MatchString(text):
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func hidden(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }

// JSON converts JSON text to YAML, without the quotes that YAML does not need. Text that is not valid JSON becomes a
// string.
func JSON(text json.RawMessage) *yaml.Node {
	if tree := yamlfile.FromJSON(text); tree != nil {
		return restyle(tree)
	}
	return Quoted(string(text))
}

func restyle(n *yaml.Node) *yaml.Node {
	if n.Tag == "!!str" {
		return Quoted(n.Value)
	}
	for i, child := range n.Content {
		n.Content[i] = restyle(child)
	}
	return n
}

// Duration returns a duration such as 1h30m or 30d, or nil for zero.
func Duration(d time.Duration) *yaml.Node {
	if d == 0 {
		return nil
	}
	whole, written := d.Truncate(time.Millisecond), ""
	if whole > 0 {
		written = text.Duration(whole)
	}
	if d > whole {
		written += Decimal(big.NewRat(int64(d-whole), int64(time.Millisecond))) + "ms"
	}
	return Plain(written)
}

// Percent writes a share from 0 to 1 as a percentage. Unlike text.Percent, it does not round.
func Percent(share float64) string {
	exact, ok := new(big.Rat).SetString(strconv.FormatFloat(share, 'g', -1, 64))
	if !ok {
		return "NaN%"
	}
	return Decimal(exact.Mul(exact, big.NewRat(100, 1))) + "%"
}

// Decimal writes a number with up to 20 decimal places, and without trailing zeros.
func Decimal(n *big.Rat) string {
	return strings.TrimSuffix(strings.TrimRight(n.FloatString(20), "0"), ".")
}

// Encode writes a document. A short list or mapping without nested mappings goes on one line.
func Encode(root *yaml.Node) string {
	for _, child := range root.Content {
		arrange(child, 0)
	}
	placeLineComments(root)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	// Encoding into memory cannot fail for a tree that this package built.
	_ = encoder.Encode(root)
	_ = encoder.Close()
	return text.String()
}

// Line writes a value on one line, for a message. It returns "" for a nil node.
func Line(n *yaml.Node) string {
	if n == nil {
		return ""
	}
	flat := *n
	if n.Kind != yaml.ScalarNode {
		flat.Style = yaml.FlowStyle
	}
	text, _ := yaml.Marshal(&flat) // Encoding into memory cannot fail.
	return strings.TrimSpace(string(text))
}

// arrange chooses between flow style and block style for n. It returns n's width in flow style, or the maximum width if
// n needs several lines.
func arrange(n *yaml.Node, depth int) (width int) {
	const widest = 80
	if n.Kind == yaml.ScalarNode {
		if strings.Contains(n.Value, "\n") {
			return widest
		}
		return len(n.Value) + 2
	}
	for _, child := range n.Content {
		width += arrange(child, depth+1)
	}
	flat := !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool {
		return child.Kind == yaml.MappingNode && len(child.Content) > 0 || child.HeadComment+child.LineComment+child.FootComment != ""
	})
	n.Style = 0
	if flat && width < widest && (depth > 0 || n.Kind == yaml.SequenceNode) {
		n.Style = yaml.FlowStyle
	}
	placeLineComments(n)
	if n.Style != yaml.FlowStyle && len(n.Content) > 0 {
		return widest
	}
	return width
}
