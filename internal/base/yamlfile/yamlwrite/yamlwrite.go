// Package yamlwrite writes YAML as a person would, in which package yamlfile
// reads back every value exactly. A nil node is a value that is left out.
package yamlwrite

import (
	"encoding/json"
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

// Node is the mapping, or nil if it has no keys.
func (m *Map) Node() *yaml.Node {
	if len(m.content) == 0 {
		return nil
	}
	return m.Always()
}

// Always is the mapping, even if it has no keys.
func (m *Map) Always() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode, Content: m.content} }

// List is a list of what write makes of each item, or nil for a nil slice.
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

// Texts is a list of texts, or nil if there are none.
func Texts(texts []string) *yaml.Node {
	if len(texts) == 0 {
		return nil
	}
	return List(texts, Quoted)
}

// Plain is a number, or a word of the program's own. It is nil if empty.
func Plain[T ~string](word T) *yaml.Node {
	if word == "" {
		return nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: string(word)}
}

// True is `true`, or nil.
func True(set bool) *yaml.Node {
	if !set {
		return nil
	}
	return Plain("true")
}

// Count is a number, or nil if it is zero.
func Count(n int) *yaml.Node {
	if n == 0 {
		return nil
	}
	return Plain(strconv.Itoa(n))
}

// Limit returns a number that may be zero. It returns nil for a nil pointer.
func Limit(n *int) *yaml.Node {
	if n == nil {
		return nil
	}
	return Plain(strconv.Itoa(*n))
}

// Time returns a time in UTC, or only its date if it is midnight. It returns nil for the zero time.
func Time(t time.Time) *yaml.Node {
	if t.IsZero() {
		return nil
	}
	return Plain(strings.TrimSuffix(t.UTC().Format(time.RFC3339Nano), "T00:00:00Z"))
}

// Text is Quoted, or nil if the text is empty.
func Text[T ~string](text T) *yaml.Node {
	if text == "" {
		return nil
	}
	return Quoted(string(text))
}

var (
	// notText matches what some YAML reader takes for a number, a boolean or a merge.
	notText = regexp.MustCompile(`^(?i:[-+.\d].*|y|n|yes|no|on|off|<<|=)$`)
	// paragraphs matches the texts that survive being written as a block.
	paragraphs = regexp.MustCompile(`^\S(?:.*\S)?(?:\n+\S(?:.*\S)?)*\n?$`)
)

// Quoted is any text, in quotes where it needs them.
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

// JSON is the value of a JSON text, without the quotes that YAML does not need.
// Any other text stays text.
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

// Duration is a length of time such as 1h30m or 30d, or nil if it is zero.
func Duration(d time.Duration) *yaml.Node {
	if d == 0 {
		return nil
	}
	whole, written := d.Truncate(time.Millisecond), ""
	if whole > 0 {
		written = text.Duration(whole)
	}
	if d > whole {
		written += decimal(big.NewRat(int64(d-whole), int64(time.Millisecond))) + "ms"
	}
	return Plain(written)
}

// Percent writes a share from 0 to 1 as a percentage.
func Percent(share float64) string {
	exact, ok := new(big.Rat).SetString(strconv.FormatFloat(share, 'g', -1, 64))
	if !ok {
		return "NaN%"
	}
	return decimal(exact.Mul(exact, big.NewRat(100, 1))) + "%"
}

func decimal(n *big.Rat) string {
	return strings.TrimSuffix(strings.TrimRight(n.FloatString(20), "0"), ".")
}

// Encode writes a document. What is short and flat goes on one line.
func Encode(root *yaml.Node) string {
	for _, child := range root.Content {
		arrange(child, 0)
	}
	placeLineComments(root)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	// Only a tree that this package did not build can fail to encode into memory.
	_ = encoder.Encode(root)
	_ = encoder.Close()
	return text.String()
}

// Line writes a value on one line, for a message.
func Line(n *yaml.Node) string {
	flat := *n
	if n.Kind != yaml.ScalarNode {
		flat.Style = yaml.FlowStyle
	}
	text, _ := yaml.Marshal(&flat) // As in Encode.
	return strings.TrimSpace(string(text))
}

// arrange picks the style of n, and returns its width on one line.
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
