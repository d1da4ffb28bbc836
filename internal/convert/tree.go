package convert

import (
	"math/big"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// mapping is a YAML mapping that keeps the order of its keys, and lets a value be replaced.
type mapping struct {
	keys   []string
	values map[string]*yaml.Node
}

// set adds or replaces a key. A key with a nil value is left out of the output.
func (m *mapping) set(key string, value *yaml.Node) {
	if m.values == nil {
		m.values = map[string]*yaml.Node{}
	}
	_, known := m.values[key]
	if !known {
		m.keys = append(m.keys, key)
	}
	m.values[key] = value
}

// overlay copies the keys of n into m, apart from those in except.
func (m *mapping) overlay(n *yamlfile.Node, except ...string) {
	for _, entry := range n.Entries() {
		key := entry.Key().Text()
		if !slices.Contains(except, key) {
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

// nodeOrNil is like node, but returns nil for an empty mapping.
func (m *mapping) nodeOrNil() *yaml.Node {
	n := m.node()
	if len(n.Content) > 0 {
		return n
	}
	return nil
}

func pair(key string, value *yaml.Node) *yaml.Node {
	var m out.Map
	m.Set(key, value)
	return m.Node()
}

// list returns a YAML sequence, or nil if there are no items.
func list(items ...*yaml.Node) *yaml.Node {
	if len(items) == 0 {
		return nil
	}
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items}
}

// copied converts a parsed node into a node for output. It returns nil if n is nil.
func copied(n *yamlfile.Node) *yaml.Node {
	if n == nil {
		return nil
	}
	return out.JSON(n.JSON())
}

// textOf returns the text of a string, number or boolean, and "" for any other node.
func textOf(n *yamlfile.Node) string {
	if !slices.Contains([]yamlfile.Kind{yamlfile.KindText, yamlfile.KindNumber, yamlfile.KindBool}, n.Kind()) {
		return ""
	}
	return n.Text()
}

// word returns a node's text trimmed and in lower case, for comparing with a keyword.
func word(n *yamlfile.Node) string { return strings.ToLower(strings.TrimSpace(textOf(n))) }

// get is like n.Get, but treats a null value as absent, as ODCS tools do.
func get(n *yamlfile.Node, key string) *yamlfile.Node {
	value := n.Get(key)
	if value.Kind() != yamlfile.KindNull {
		return value
	}
	return nil
}

// customProperty returns the value of the named entry in n's `customProperties`, or nil.
func customProperty(n *yamlfile.Node, name string) *yamlfile.Node {
	for _, entry := range n.Get("customProperties").List() {
		if textOf(entry.Get("property")) == name {
			return get(entry, "value")
		}
	}
	return nil
}

// boundedNumber matches the numbers that are short enough for cheap exact arithmetic.
var boundedNumber = regexp.MustCompile(`^-?[\d.]{1,400}(?:[eE][-+]?\d{1,3})?$`)

// exact parses a number without rounding. It returns nil if the text is not a number or is too long.
func exact(number string) *big.Rat {
	if !boundedNumber.MatchString(number) {
		return nil
	}
	value, _ := new(big.Rat).SetString(number)
	return value
}

// sameValue reports whether two values are equal, ignoring the order of keys and
// of the items in a `required` list.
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
		x, y := exact(a.Text()), exact(b.Text())
		if x != nil && y != nil {
			return x.Cmp(y) == 0
		}
	}
	return textOf(a) == textOf(b)
}

// byKey indexes a mapping, because a linear search for each key would be slow in a large one.
func byKey(n *yamlfile.Node) map[string]*yamlfile.Node {
	index := map[string]*yamlfile.Node{}
	for _, entry := range n.Entries() {
		index[entry.Key().Text()] = entry
	}
	return index
}

// appendJSON appends a YAML tree to b as JSON. A scalar tagged !!str is quoted, and any
// other scalar must already be valid JSON.
func appendJSON(b []byte, n *yaml.Node) []byte {
	brackets, separators := "[]", ",,"
	switch {
	case n.Tag == "!!str":
		return append(b, text.JSON(n.Value)...)
	case n.Kind == yaml.ScalarNode:
		return append(b, n.Value...)
	case n.Kind == yaml.MappingNode:
		brackets, separators = "{}", ",:"
	}
	b = append(b, brackets[0])
	for i, child := range n.Content {
		if i > 0 {
			b = append(b, separators[i%2])
		}
		b = appendJSON(b, child)
	}
	return append(b, brackets[1])
}

func sortedTexts(list *yamlfile.Node) []string {
	var texts []string
	for _, item := range list.List() {
		texts = append(texts, textOf(item))
	}
	slices.Sort(texts)
	return texts
}
