package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document parses the text, or records why it cannot and returns nil.
func (f *File) document(text []byte, variables bool) *yaml.Node {
	if json.Valid(text) {
		return FromJSON(text)
	}
	if variables {
		text = maskVariables(text)
	}
	empty := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1, Column: 1}
	root := empty
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			f.failSyntax(err)
			return nil
		case len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null":
			// A stray `---` makes an empty document, which does not count.
		case root != empty:
			f.fail(document.Content[0].Line, document.Content[0].Column, "a second document starts here", "give each document its own file")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

var libraryError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// failSyntax records the YAML library's error. The library often gives the line on
// which the enclosing block starts, and for some errors it gives no line.
func (f *File) failSyntax(err error) {
	parts := libraryError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	cause, remedy := parts[2], "check the indentation, brackets and quotes from this line on"
	if strings.HasPrefix(cause, "unknown anchor") {
		// The library's message names the anchor, which may be a password that starts with `*`.
		cause, remedy = "a `*` refers to an anchor that is not defined", "define it above with `&`, or put the value in quotes"
	}
	f.fail(max(line, 1), 1, "invalid YAML: "+cause, remedy)
}
