package yamlfile

import (
	"slices"
	"strings"

	"contractgateway/internal/base/text"
)

// Kind is the YAML type of a value.
type Kind int

// The kinds. A nil Node has KindAbsent.
const (
	KindAbsent Kind = iota
	KindNull
	KindBool
	KindNumber
	KindText
	KindList
	KindMap
)

// String names the kind for a message.
func (k Kind) String() string {
	return [...]string{"missing", "empty", "true or false", "a number", "text", "a list", "a mapping"}[k]
}

// Node is a value and its position. A nil Node stands for an absent key: every method accepts it, returns the zero
// value and records no error.
type Node struct {
	file *File
	kind Kind
	// text is a scalar's value, and written is that value before variables were expanded. Only written may appear in a
	// message, because a variable may hold a secret.
	text, written string
	children      []*Node
	// key is set on the values of a mapping.
	key          *Node
	label        string
	line, column int
}

// Kind returns the YAML type of the value.
func (n *Node) Kind() Kind {
	if n == nil {
		return KindAbsent
	}
	return n.kind
}

// Key returns the key under which a mapping holds this value.
func (n *Node) Key() *Node {
	if n == nil {
		return nil
	}
	return n.key
}

// Shown returns the value as it is written in the file, quoted for a message.
func (n *Node) Shown() string {
	if n == nil {
		return text.Quote("")
	}
	return text.Quote(n.written)
}

// Fail records an error at this value.
func (n *Node) Fail(cause, remedy string) {
	if n != nil {
		n.file.fail(n.line, n.column, cause, remedy)
	}
}

// Invalid records the error "KEY must be WANTED, not VALUE". Do not use it for a secret.
func (n *Node) Invalid(wanted, remedy string) {
	if n != nil {
		n.Fail(n.label+" must be "+wanted+", not "+n.Shown(), remedy)
	}
}

// Warn records a warning at this value.
func (n *Node) Warn(message string) {
	if n == nil {
		return
	}
	f := n.file
	warning := Warning{File: f.name, Line: n.line, Column: n.column, Message: message}
	if len(f.warnings) < maxErrors && !slices.Contains(f.warnings, warning) {
		f.warnings = append(f.warnings, warning)
	}
}

// List returns a list's entries. Any other value counts as a list with one entry.
func (n *Node) List() []*Node {
	switch n.Kind() {
	case KindAbsent, KindNull:
		return nil
	case KindList:
		return n.children
	default:
		return []*Node{n}
	}
}

// Texts reads a list of names, and records an error for a name that is listed twice.
func (n *Node) Texts() []string {
	var texts []string
	seen := map[string]bool{}
	for _, item := range n.List() {
		text := item.Name()
		if seen[text] {
			item.Fail(item.Shown()+" is listed twice", "remove one")
		}
		seen[text] = true
		texts = append(texts, text)
	}
	return texts
}

// Entries returns the values of a mapping whose keys the user chooses, in the
// order written. A key with nothing under it is an empty mapping.
func (n *Node) Entries() []*Node {
	switch n.Kind() {
	case KindAbsent, KindNull:
		return nil
	case KindMap:
		return n.children
	default:
		n.Fail(n.label+" must be a mapping, not "+n.kind.String(), "write `key: value` pairs, with a space after each colon")
		return nil
	}
}

// Get returns the value under a key, or nil. It never records an error.
func (n *Node) Get(key string) *Node {
	if n.Kind() != KindMap {
		return nil
	}
	for _, child := range n.children {
		if child.key.text == key {
			return child
		}
	}
	return nil
}

// Only records an error for each key of the mapping that is not among the known keys. It returns n.
func (n *Node) Only(known ...string) *Node {
	for _, child := range n.Entries() {
		key := child.key
		if slices.Contains(known, key.text) {
			continue
		}
		// `key:value` without a space parses as one key. The part after the colon is not shown, because it may be a
		// secret.
		if name, _, lacksSpace := strings.Cut(key.text, ":"); lacksSpace {
			key.Fail("no space follows "+text.Quote(name+":"), "add one")
			continue
		}
		key.failUnknown("unknown key "+key.Shown(), known)
	}
	return n
}

func (n *Node) failUnknown(cause string, known []string) {
	n.file.add(&Error{File: n.file.name, Line: n.line, Column: n.column, Cause: cause, Remedy: text.Suggest(n.text, known), Known: known}, false)
}

// Require is like Get, but records an error if the key is absent, unless a misspelling of the key has been reported
// already.
func (n *Node) Require(key, remedy string) *Node {
	value := n.Get(key)
	if value != nil || n.Kind() != KindMap && n.Kind() != KindNull {
		return value
	}
	typo := n.Misspelt(key)
	reported := typo != nil && slices.ContainsFunc(n.file.errors, func(e *Error) bool {
		return e.Line == typo.line && e.Column == typo.column
	})
	if !reported {
		missing := &Error{File: n.file.name, Line: n.line, Column: n.column, Cause: n.label + " has no " + text.Quote(key), Remedy: remedy}
		n.file.add(missing, n.kind == KindMap)
	}
	return nil
}

// Misspelt returns the mapping's first key that looks like a misspelling of the given key, or nil.
func (n *Node) Misspelt(key string) *Node {
	for _, child := range n.Entries() {
		if text.Resembles(child.key.text, key) {
			return child.key
		}
	}
	return nil
}

// Position is the line and column of the value, or zeros for a nil Node.
func (n *Node) Position() (line, column int) {
	if n == nil {
		return 0, 0
	}
	return n.line, n.column
}
