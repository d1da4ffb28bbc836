package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// document parses the text, or records why it cannot and returns nil.
func (f *File) document(text []byte, variables bool) *yaml.Node {
	if json.Valid(text) {
		return f.jsonDocument(text)
	}
	if offset, found := commentInJSON(text); found {
		at := cursor{text: text}
		line, column := at.advance(offset)
		f.fail(line, column, foreignComment, foreignCommentRemedy)
		return nil
	}
	if variables {
		text = maskVariables(text)
	}
	documents, err := yamlDocuments(text)
	switch {
	case err != nil:
		f.explainSyntax(text, err)
	case len(documents) == 0:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1, Column: 1}
	case len(documents) > 1:
		f.fail(documents[1].Line, documents[1].Column, "a second document starts here", "give each document its own file")
	default:
		return documents[0]
	}
	return nil
}

// yamlDocuments returns up to two documents, not counting the empty ones that
// a stray `---` makes.
func yamlDocuments(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for len(documents) < 2 {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && document.Content[0].ShortTag() != "!!null" {
			documents = append(documents, document.Content[0])
		}
	}
	return documents, nil
}

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// explainSyntax reports the first line at which the text fails as the whole
// does. The library's own line is often the start of the enclosing block.
func (f *File) explainSyntax(text []byte, failure error) {
	lines := bytes.SplitAfter(text, []byte("\n"))
	index := sort.Search(len(lines)-1, func(i int) bool {
		_, err := yamlDocuments(bytes.Join(lines[:i+1], nil))
		return err != nil && err.Error() == failure.Error()
	})
	line := string(lines[index])
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	if tab := strings.IndexByte(indent, '\t'); tab >= 0 && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		f.fail(index+1, tab+1, "the line is indented with a tab", "YAML allows only spaces there")
		return
	}
	// YAML takes pasted debris for the start of a value, and fails a line later.
	for i := max(index-1, 0); i <= index; i++ {
		if cause, remedy := pastedDebris(string(lines[i])); cause != "" {
			f.fail(i+1, 1, cause, remedy)
			return
		}
	}
	cause, remedy := syntaxAdvice(libraryPrefix.ReplaceAllString(failure.Error(), ""))
	f.fail(index+1, len(indent)+1, "invalid YAML: "+cause, remedy)
}

const (
	foreignComment       = "neither YAML nor JSON has this kind of comment"
	foreignCommentRemedy = "start it with `#`, or remove it"
)

// commentInJSON finds the first // or /* comment of a text that is JSON but for
// its comments. YAML could read one as part of a key or a value.
func commentInJSON(text []byte) (offset int, found bool) {
	bare := make([]byte, 0, len(text))
	for rest, quoted := text, false; len(rest) > 0; {
		size, closer := 1, ""
		switch {
		case rest[0] == '"':
			quoted = !quoted
		case quoted && rest[0] == '\\':
			size = min(2, len(rest))
		case quoted:
		case bytes.HasPrefix(rest, []byte("//")):
			closer = "\n"
		case bytes.HasPrefix(rest, []byte("/*")):
			closer = "*/"
		}
		if closer == "" {
			bare, rest = append(bare, rest[:size]...), rest[size:]
			continue
		}
		if !found {
			offset, found = len(text)-len(rest), true
		}
		_, rest, _ = bytes.Cut(rest[2:], []byte(closer))
		bare = append(bare, ' ')
	}
	return offset, found && json.Valid(bare)
}

// pastedDebris recognises what comes along with text copied from a page or a chat.
func pastedDebris(line string) (cause, remedy string) {
	wide := func(r rune) bool { return r > unicode.MaxASCII && unicode.IsSpace(r) }
	switch start := strings.TrimSpace(line); {
	case strings.HasPrefix(start, "#"):
	case strings.HasPrefix(start, "```"):
		return "the line is a Markdown fence", "remove it and the one at the end"
	case strings.HasPrefix(start, "//"), strings.HasPrefix(start, "/*"):
		return foreignComment, foreignCommentRemedy
	case strings.ContainsFunc(line, wide):
		return "the line has non-breaking spaces", "replace them with plain ones"
	}
	return "", ""
}

func syntaxAdvice(message string) (cause, remedy string) {
	has := func(part string) bool { return strings.Contains(message, part) }
	switch {
	case has("unknown anchor"):
		// The library names the anchor, which may be a password that starts with *.
		return "a `*` refers to an anchor that is not defined", "define it above with `&`, or put the value in quotes"
	case has("mapping values are not allowed"):
		return "unexpected `:`", "check the indentation, and put a value that holds `: ` in quotes"
	case has("expected ',' or"):
		return message, "close the bracket, and put a value that holds brackets or commas in quotes"
	case has("escape"), has("hexdecimal"):
		return message, "use single quotes, inside which a backslash is plain text"
	case has("end of stream"):
		return message, "close the quote"
	case has("control characters"):
		return message, "remove them"
	case has("expected ':'"):
		return message, "write `key: value`, with a space after the colon"
	default:
		return message, "check the indentation, and put a value that starts with punctuation in quotes"
	}
}
