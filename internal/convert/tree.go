package convert

import (
	"bytes"
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// mapping is a small YAML mapping whose keys can be set again.
type mapping struct {
	keys   []string
	values map[string]*yaml.Node
}

// set leaves the key out if the value is nil.
func (m *mapping) set(key string, value *yaml.Node) {
	if m.values == nil {
		m.values = map[string]*yaml.Node{}
	}
	if _, known := m.values[key]; !known {
		m.keys = append(m.keys, key)
	}
	m.values[key] = value
}

// overlay sets each key of n but the excepted ones.
func (m *mapping) overlay(n *yamlfile.Node, except ...string) {
	for _, entry := range n.Entries() {
		if key := entry.Key().Text(); !slices.Contains(except, key) {
			m.set(key, copied(entry))
		}
	}
}

func (m *mapping) node() *yaml.Node {
	var written out.Map
	for _, key := range m.keys {
		written.Set(key, m.values[key])
	}
	return written.Always()
}

// nodeOrNil is nil for a mapping without keys.
func (m *mapping) nodeOrNil() *yaml.Node {
	if n := m.node(); len(n.Content) > 0 {
		return n
	}
	return nil
}

func pair(key string, value *yaml.Node) *yaml.Node {
	var m out.Map
	m.Set(key, value)
	return m.Node()
}

// list is nil without items.
func list(items ...*yaml.Node) *yaml.Node {
	if len(items) == 0 {
		return nil
	}
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items}
}

// copied is a value that was read, ready to be written. It is nil for an absent one.
func copied(n *yamlfile.Node) *yaml.Node {
	if n == nil {
		return nil
	}
	return out.JSON(n.JSON())
}

// textOf is a single value, and empty for anything else.
func textOf(n *yamlfile.Node) string {
	if !slices.Contains([]yamlfile.Kind{yamlfile.KindText, yamlfile.KindNumber, yamlfile.KindBool}, n.Kind()) {
		return ""
	}
	return n.Text()
}

// word is text for a keyword, whose case does not matter.
func word(n *yamlfile.Node) string { return strings.ToLower(strings.TrimSpace(textOf(n))) }

// get is n.Get, but takes a key without a value for an absent one, as ODCS tools do.
func get(n *yamlfile.Node, key string) *yamlfile.Node {
	if value := n.Get(key); value.Kind() != yamlfile.KindNull {
		return value
	}
	return nil
}

// customProperty is the value of one of n's `customProperties`, or nil.
func customProperty(n *yamlfile.Node, name string) *yamlfile.Node {
	for _, entry := range n.Get("customProperties").List() {
		if textOf(entry.Get("property")) == name {
			return get(entry, "value")
		}
	}
	return nil
}

// boundedNumber keeps exact arithmetic on a file's numbers cheap.
var boundedNumber = regexp.MustCompile(`^-?[\d.]{1,400}(?:[eE][-+]?\d{1,3})?$`)

// exact is the value of a number, or nil.
func exact(number string) *big.Rat {
	if !boundedNumber.MatchString(number) {
		return nil
	}
	value, _ := new(big.Rat).SetString(number)
	return value
}

func decimal(value *big.Rat) string {
	return strings.TrimSuffix(strings.TrimRight(value.FloatString(6), "0"), ".")
}

// sameValue reports whether two values are equal, whatever the order of their keys
// or of a `required` list.
func sameValue(a, b *yamlfile.Node) bool {
	switch {
	case a.Kind() != b.Kind():
		return false
	case a.Kind() == yamlfile.KindList && textOf(a.Key()) == "required":
		return slices.Equal(sortedTexts(a), sortedTexts(b))
	case a.Kind() == yamlfile.KindList:
		return slices.EqualFunc(a.List(), b.List(), sameValue)
	case a.Kind() == yamlfile.KindMap:
		others := byKey(b)
		return len(a.Entries()) == len(others) && !slices.ContainsFunc(a.Entries(), func(entry *yamlfile.Node) bool {
			return !sameValue(entry, others[entry.Key().Text()])
		})
	case a.Kind() == yamlfile.KindNumber:
		if x, y := exact(a.Text()), exact(b.Text()); x != nil && y != nil {
			return x.Cmp(y) == 0
		}
	}
	return textOf(a) == textOf(b)
}

// byKey indexes a mapping that may be too large to search for each key.
func byKey(n *yamlfile.Node) map[string]*yamlfile.Node {
	index := map[string]*yamlfile.Node{}
	for _, entry := range n.Entries() {
		index[entry.Key().Text()] = entry
	}
	return index
}

// toJSON writes a tree whose scalars are text if they are tagged so, and else JSON already.
func toJSON(n *yaml.Node) []byte {
	var text bytes.Buffer
	writeJSON(&text, n)
	return text.Bytes()
}

func writeJSON(text *bytes.Buffer, n *yaml.Node) {
	switch {
	case n.Tag == "!!str":
		encoder := json.NewEncoder(text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(n.Value) // Text always encodes into memory.
		return
	case n.Kind == yaml.ScalarNode:
		text.WriteString(n.Value)
		return
	}
	brackets, separators := "[]", ",,"
	if n.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	text.WriteByte(brackets[0])
	for i, child := range n.Content {
		if i > 0 {
			text.WriteByte(separators[i%2])
		}
		writeJSON(text, child)
	}
	text.WriteByte(brackets[1])
}

func sortedTexts(list *yamlfile.Node) []string {
	var texts []string
	for _, item := range list.List() {
		texts = append(texts, textOf(item))
	}
	slices.Sort(texts)
	return texts
}
