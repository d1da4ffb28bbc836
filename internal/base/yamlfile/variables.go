package yamlfile

import (
	"regexp"
	"strings"

	"contractgateway/internal/base/text"
)

// Inside [] or {}, YAML ends an unquoted value at a brace, which would break `[${BROKER}]`. So a variable's braces are
// replaced by private-use characters while the file is parsed. Columns count characters, so positions in messages stay
// correct.
var (
	maskable  = regexp.MustCompile(`\$\{(\w+(?::-[^{}\n]*)?)\}`)
	unmask    = strings.NewReplacer("\uf8f0", "{", "\uf8f1", "}")
	reference = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_]\w*)(:-[^{}]*)?\})?`)
)

func maskVariables(text []byte) []byte {
	return maskable.ReplaceAll(text, []byte("$$\uf8f0${1}\uf8f1"))
}

func (n *Node) expand(lookup func(string) (string, bool)) {
	n.written = unmask.Replace(n.written)
	n.text = reference.ReplaceAllStringFunc(n.written, func(match string) string {
		if match == "$${" {
			return "${"
		}
		parts := reference.FindStringSubmatch(match)
		name, fallback := parts[1], parts[2]
		if name == "" {
			n.Fail(n.label+" has a `${` that starts no variable", "write `${NAME}`, or `$${` for the characters themselves")
			return match
		}
		value, set := lookup(name)
		switch {
		case value == "" && fallback != "":
			return strings.TrimPrefix(fallback, ":-")
		case !set:
			n.Fail("the variable "+text.Quote(name)+" is not set", "export it, or give a default as in `${"+name+":-value}`")
			return match
		}
		return value
	})
}
