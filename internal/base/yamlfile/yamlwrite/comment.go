package yamlwrite

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// asComment formats any text as YAML comment lines. It replaces unprintable characters with spaces.
func asComment(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSpace("# "+strings.Map(func(r rune) rune {
			if hidden(r) {
				return ' '
			}
			return r
		}, line)))
	}
	return strings.Join(lines, "\n")
}

// EncodeWithComments is like Encode, but copies the comments from an earlier text of the same document. Each comment
// stays with its key or list entry, and is dropped if that key or entry no longer exists.
func EncodeWithComments(root *yaml.Node, earlier string) string {
	var document yaml.Node
	if yaml.Unmarshal([]byte(earlier), &document) != nil || len(document.Content) == 0 {
		return Encode(root)
	}
	copyComments(document.Content[0], root)
	text := Encode(root)
	if document.HeadComment != "" {
		text = document.HeadComment + "\n\n" + text
	}
	if document.FootComment != "" {
		text += "\n" + document.FootComment + "\n"
	}
	return text
}

func copyComments(from, to *yaml.Node) {
	switch {
	case from.Kind != to.Kind:
	case from.Kind == yaml.MappingNode:
		earlier := map[string][]*yaml.Node{}
		for pair := range slices.Chunk(from.Content, 2) {
			earlier[pair[0].Value] = pair
		}
		for pair := range slices.Chunk(to.Content, 2) {
			if old := earlier[pair[0].Value]; old != nil {
				key := pair[0]
				key.HeadComment = join("\n", old[0].HeadComment, old[1].HeadComment, key.HeadComment)
				key.LineComment = join(" ", old[0].LineComment, old[1].LineComment)
				key.FootComment = join("\n", old[1].FootComment, old[0].FootComment)
				if pair[1].Kind == yaml.ScalarNode {
					key.HeadComment = join("\n", append([]string{key.HeadComment}, commentsIn(old[1])...)...)
				}
				copyComments(old[1], pair[1])
			}
		}
	case from.Kind == yaml.SequenceNode:
		for i, entry := range to.Content[:min(len(to.Content), len(from.Content))] {
			old := from.Content[i]
			entry.HeadComment = join("\n", old.HeadComment, old.FootComment)
			if entry.Kind == yaml.ScalarNode {
				entry.LineComment = old.LineComment
			} else {
				entry.HeadComment = join("\n", entry.HeadComment, old.LineComment)
			}
			copyComments(old, entry)
		}
	}
}

// commentsIn lists the comments inside a value.
func commentsIn(n *yaml.Node) (comments []string) {
	for _, child := range n.Content {
		comments = append(append(comments, child.HeadComment, child.LineComment), commentsIn(child)...)
		comments = append(comments, child.FootComment)
	}
	return comments
}

// placeLineComments moves an end-of-line comment from a key to its value when the value is on the key's line.
func placeLineComments(n *yaml.Node) {
	if n.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		if key.LineComment != "" && (value.Kind == yaml.ScalarNode || value.Style == yaml.FlowStyle || len(value.Content) == 0) {
			key.LineComment, value.LineComment = "", key.LineComment
		}
	}
}

func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
