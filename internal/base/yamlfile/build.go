package yamlfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/text"
)

// builder turns the YAML library's node graph into a tree of Nodes. It expands anchors and merge keys, within the
// limits on one file.
type builder struct {
	file         *File
	lookup       func(string) (string, bool)
	nodes, bytes int
	// expanding is the stack of anchors being expanded. It detects an anchor that contains itself.
	expanding []*yaml.Node
	stopped   bool
	// jsonStyle is set when the document is written as JSON.
	jsonStyle bool
}

// jsonComment matches an unquoted value that is really a // or /* comment in a JSON
// file. YAML would silently read the comment as part of a key or a value.
var jsonComment = regexp.MustCompile(`^(?:(?:[-\d.]+|true|false|null)\s*)?/[/*]`)

func (b *builder) build(raw *yaml.Node, label string, depth int) *Node {
	n := &Node{file: b.file, kind: KindNull, label: label, line: raw.Line, column: raw.Column}
	if !b.admit(n, raw, depth) {
		return n
	}
	if raw.Style&yaml.TaggedStyle != 0 && raw.Tag != "!!str" && raw.Tag != "!!merge" {
		n.Fail("a value that starts with `!` is a YAML tag, and tags are not supported", "put the value in quotes")
		return n
	}
	switch raw.Kind {
	case yaml.AliasNode:
		b.expanding = append(b.expanding, raw.Alias)
		n = b.build(raw.Alias, label, depth)
		b.expanding = b.expanding[:len(b.expanding)-1]
	case yaml.SequenceNode:
		n.kind = KindList
		label = "an entry of " + strings.TrimPrefix(label, "an entry of ")
		for _, item := range raw.Content {
			n.children = append(n.children, b.build(item, label, depth+1))
		}
	case yaml.MappingNode:
		n.kind = KindMap
		b.fillMap(n, raw, depth)
	case yaml.ScalarNode, yaml.DocumentNode:
		n.kind, n.text, n.written = scalarKind(raw), raw.Value, raw.Value
		if b.lookup != nil {
			n.expand(b.lookup)
		}
	}
	return n
}

// isJSONStyle reports whether a document is in brackets and has no unquoted key, apart from a
// comment that YAML took for one. In other YAML, a value such as //host is plain text.
func isJSONStyle(n *yaml.Node) bool {
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if key := n.Content[i]; key.Style == 0 && !jsonComment.MatchString(key.Value) {
			return false
		}
	}
	return n.Style == yaml.FlowStyle
}

func (b *builder) admit(n *Node, raw *yaml.Node, depth int) bool {
	b.nodes++
	b.bytes += len(raw.Value)
	switch {
	case b.stopped:
	case raw.Kind == yaml.AliasNode && slices.Contains(b.expanding, raw.Alias):
		n.Fail("an anchor refers to itself", "write the values out to the depth that is needed")
	case b.jsonStyle && raw.Style == 0 && jsonComment.MatchString(raw.Value):
		n.Fail("neither YAML nor JSON has this kind of comment", "start it with `#`, or remove it")
	case depth > maxDepth:
		n.Fail(fmt.Sprintf("values are nested more than %d deep", maxDepth), "flatten them")
	case b.nodes > maxNodes || b.bytes > maxExpanded:
		n.Fail(fmt.Sprintf("the file expands to more than %d values or %d MiB", maxNodes, maxExpanded>>20),
			"use fewer anchors inside anchors")
	default:
		return true
	}
	b.stopped = true
	return false
}

func scalarKind(raw *yaml.Node) Kind {
	tag := raw.ShortTag()
	switch {
	case tag == "!!null":
		return KindNull
	case tag == "!!bool":
		return KindBool
	// The YAML library tags a number that overflows a float64 as a string.
	case tag == "!!int", tag == "!!float", raw.Style == 0 && decimal.MatchString(raw.Value):
		return KindNumber
	default:
		return KindText
	}
}

// fillMap keeps keys in the order written. Merged keys are inserted at the position of their `<<`, and a key written in
// the mapping itself wins over a merged key.
func (b *builder) fillMap(n *Node, raw *yaml.Node, depth int) {
	own := map[string]*Node{}
	var entries []*Node
	for pair := range slices.Chunk(raw.Content, 2) {
		key := b.key(pair[0], depth)
		if key == nil {
			continue
		}
		value := b.build(pair[1], text.Quote(key.text), depth+1)
		value.key = key
		first := own[key.text]
		switch {
		case pair[0].ShortTag() == "!!merge":
			entries = append(entries, mergedEntries(value)...)
		case first != nil:
			key.Fail("duplicate key "+text.Quote(key.text), fmt.Sprintf("keep this one or the one on line %d", first.key.line))
		default:
			own[key.text] = value
			entries = append(entries, value)
		}
	}
	for _, entry := range entries {
		if name := entry.key.text; own[name] == nil || own[name] == entry {
			own[name] = entry
			n.children = append(n.children, entry)
		}
	}
}

func (b *builder) key(raw *yaml.Node, depth int) *Node {
	key := &Node{file: b.file, kind: KindText, label: "a key", line: raw.Line, column: raw.Column}
	if raw.Kind == yaml.AliasNode {
		raw = raw.Alias
	}
	if !b.admit(key, raw, depth) {
		return nil
	}
	if raw.Kind != yaml.ScalarNode {
		key.Fail("a key must be text", "put text that starts with `{` or `[` in quotes")
		return nil
	}
	key.text = raw.Value
	if b.lookup != nil {
		key.text = unmask.Replace(key.text)
	}
	key.written = key.text
	return key
}

func mergedEntries(value *Node) []*Node {
	var entries []*Node
	for _, source := range value.List() {
		entries = append(entries, source.Entries()...)
	}
	return entries
}
