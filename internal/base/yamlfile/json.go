package yamlfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/text"
)

// FromJSON returns the tree of a JSON text, or nil if the text is not valid JSON. The YAML parser
// cannot be used, because it rejects some JSON, such as the surrogate pairs that Python writes for emoji.
func FromJSON(text []byte) *yaml.Node {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	at := cursor{text: text}
	top := &yaml.Node{}
	open := []*yaml.Node{top}
	for count := 0; count == 0 || len(open) > 1; count++ {
		rest := bytes.TrimLeft(text[decoder.InputOffset():], " \t\n,:")
		line, column := at.advance(len(text) - len(rest))
		token, err := decoder.Token()
		if err != nil {
			return nil
		}
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		node, parent := jsonNode(token), open[len(open)-1]
		node.Line, node.Column = line, column
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
	return top.Content[0]
}

func jsonNode(token json.Token) *yaml.Node {
	switch token := token.(type) {
	case json.Delim:
		if token == '{' {
			return &yaml.Node{Kind: yaml.MappingNode}
		}
		return &yaml.Node{Kind: yaml.SequenceNode}
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: token}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
	}
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// At returns the value at a JSON pointer. If there is none, it returns the deepest value on the way there.
func (n *Node) At(pointer string) *Node {
	for _, step := range strings.Split(pointer, "/")[1:] {
		next := n.Get(pointerEscapes.Replace(step))
		if index, err := strconv.Atoi(step); n.Kind() == KindList && err == nil && index >= 0 && index < len(n.children) {
			next = n.children[index]
		}
		if next == nil {
			break
		}
		n = next
	}
	return n
}

// JSON returns the value as JSON text. Numbers keep all their digits, and keys keep their order.
func (n *Node) JSON() json.RawMessage { return n.appendJSON(nil) }

func (n *Node) appendJSON(b []byte) []byte {
	switch n.Kind() {
	case KindBool:
		return fmt.Append(b, n.Bool())
	case KindNumber:
		if number := n.Number(); number != "" {
			return append(b, number...)
		}
	case KindText:
		return append(b, text.JSON(n.text)...)
	case KindList:
		return n.appendChildren(b, '[', ']')
	case KindMap:
		return n.appendChildren(b, '{', '}')
	case KindAbsent, KindNull:
	}
	return append(b, "null"...)
}

func (n *Node) appendChildren(b []byte, opening, closing byte) []byte {
	b = append(b, opening)
	for i, child := range n.children {
		if i > 0 {
			b = append(b, ',')
		}
		if child.key != nil {
			b = fmt.Appendf(b, "%s:", text.JSON(child.key.text))
		}
		b = child.appendJSON(b)
	}
	return append(b, closing)
}
