package contract

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
)

const (
	// maxNamedBytes limits the text that named types add to one contract, where they are written out at each use. Types
	// that each use the next one twice would otherwise make exponentially many fields, enums and patterns.
	maxNamedBytes = yamlfile.MaxSize
	// valueBytes is what each key and value counts for beyond its text.
	valueBytes = 8
	// maxNamedDepth is how many named types may lie inside one another.
	maxNamedDepth = 32
)

// namedTypes holds the definitions under `types`. A definition is read again for each use, so no two paths share a Field.
type namedTypes struct {
	definitions map[string]*yamlfile.Node
	names       []string
	// files are the files that the definitions came from.
	files []*yamlfile.File
	// open lists the types that are being read, outermost first.
	open []string
	// bytes is the size of the definitions that have been used, counted once for each use.
	bytes int
}

// readNamedTypes reads `types`: a mapping of definitions, or a list of such mappings and of files that hold them.
func (r *reader) readNamedTypes(n *yamlfile.Node) {
	for _, item := range n.List() {
		if item.Kind() == yamlfile.KindText {
			item = r.typesFile(item)
		}
		for _, definition := range item.Entries() {
			r.types.define(definition)
		}
	}
	// A mistake is reported even in a type that this contract does not use.
	// Past a limit on that work, the remaining types are checked only where they are used.
	for i, checked := 0, 0; i < len(r.types.names) && checked <= 4*maxNamedBytes; i++ {
		name := r.types.names[i]
		r.types.open, r.types.bytes = []string{name}, 0
		r.readField(r.types.definitions[name])
		checked += r.types.bytes
	}
	r.types.open, r.types.bytes = nil, 0
}

func (r *reader) typesFile(n *yamlfile.Node) *yamlfile.Node {
	file := r.besideContract(n, "types")
	if file == nil {
		return nil
	}
	r.types.files = append(r.types.files, file)
	if len(file.Root.Entries()) == 1 && file.Root.Get("types") != nil {
		return file.Root.Get("types")
	}
	return file.Root
}

func (t *namedTypes) define(n *yamlfile.Node) {
	name := n.Key().Name()
	for _, key := range []string{"aliases", "discovered"} {
		n.Get(key).Key().Fail("`"+key+"` belongs to one field, not to a type", "set it on the field that has this type")
	}
	switch {
	case slices.Contains(typeNames, strings.ToLower(name)) || name == "null":
		n.Key().Fail(n.Key().Shown()+" is a built-in type", "give this type another name")
	case t.definitions[name] != nil:
		n.Key().Fail("the type "+n.Key().Shown()+" is defined twice", "remove or rename one definition")
	default:
		t.definitions[name], t.names = n, append(t.names, name)
	}
}

// fieldText is where a field is written: its own node, followed by the definitions of the named types that it builds on.
type fieldText []*yamlfile.Node

// Get returns an option from the first node that sets it.
func (t fieldText) Get(key string) *yamlfile.Node {
	for _, n := range t {
		if n.Get(key) != nil {
			return n.Get(key)
		}
	}
	return nil
}

// typeOf returns the node that names a field's type or types.
func typeOf(n *yamlfile.Node) *yamlfile.Node {
	if n.Kind() == yamlfile.KindMap {
		return n.Get("type")
	}
	return n
}

// expand follows the named types from the field at n, and leaves them open. It returns nil after an error.
func (t *namedTypes) expand(n *yamlfile.Node) fieldText {
	layers := fieldText{n}
	for {
		name := typeOf(layers[len(layers)-1])
		if name == nil || name.Kind() != yamlfile.KindText || t.definitions[name.Text()] == nil {
			return layers
		}
		at := slices.Index(t.open, name.Text())
		if at >= 0 {
			name.Fail("the types form a cycle: "+text.Quote(strings.Join(append(slices.Clone(t.open[at:]), name.Text()), " > ")),
				"a record has a fixed depth, so give this field the type `any` or `object`")
			return nil
		}
		t.open, layers = append(t.open, name.Text()), append(layers, t.definitions[name.Text()])
		if !t.chargeForUse() {
			return nil
		}
	}
}

// chargeForUse counts a use of the innermost open type, and reports whether the contract is still within its limits.
func (t *namedTypes) chargeForUse() bool {
	if t.bytes <= maxNamedBytes {
		t.bytes += sizeOf(t.definitions[t.open[len(t.open)-1]])
	}
	outermost := t.definitions[t.open[0]].Key()
	switch {
	case len(t.open) > maxNamedDepth:
		outermost.Fail(fmt.Sprintf("the named types are nested more than %d deep", maxNamedDepth), "give their deepest parts the type `any`")
	case t.bytes > maxNamedBytes:
		outermost.Fail(fmt.Sprintf("the named types make more than %d MiB when they are written out at each use", maxNamedBytes>>20),
			"give their deepest parts the type `any`, or shorten their enums")
	default:
		return true
	}
	return false
}

// sizeOf returns about how many bytes n takes in a file.
func sizeOf(n *yamlfile.Node) int {
	size := valueBytes
	switch n.Kind() {
	case yamlfile.KindMap:
		for _, entry := range n.Entries() {
			size += sizeOf(entry.Key()) + sizeOf(entry)
		}
	case yamlfile.KindList:
		for _, item := range n.List() {
			size += sizeOf(item)
		}
	case yamlfile.KindText:
		size += len(n.Text())
	default:
	}
	return size
}

// err returns the errors in the files of types.
func (t *namedTypes) err() (err error) {
	for _, file := range t.files {
		err = errors.Join(err, file.Err())
	}
	return err
}
