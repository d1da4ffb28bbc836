package validate

import (
	"bytes"
	"encoding/json"
	"fmt"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonscan"
)

// aliases are the other names of an object's fields. Only an undeclared key is
// looked up in them, so a record without one pays nothing.
type aliases struct {
	// names leads to the index of a field.
	names nameTable
	// keys holds, by that index, the field's own name as a JSON string.
	keys [][]byte
}

// declareAliases follows declare, so that it knows the fields' own names.
func (r *rule) declareAliases(fields []*contract.Field) error {
	count := 0
	for _, f := range fields {
		count += len(f.Aliases)
	}
	if count == 0 {
		return nil
	}
	r.aliases = &aliases{newNameTable(count), make([][]byte, len(fields))}
	for i, f := range fields {
		for _, alias := range f.Aliases {
			if r.names.find([]byte(alias)) >= 0 || !r.aliases.names.add(alias, i) {
				return fmt.Errorf("the alias %q already names a field of this object; remove one of them", alias)
			}
		}
		var key bytes.Buffer
		encoder := json.NewEncoder(&key)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(f.Name); err != nil {
			return err
		}
		r.aliases.keys[i] = bytes.TrimSpace(key.Bytes())
	}
	return nil
}

// remap returns the field that the key at b[start] stands for, and writes that
// field's name in its place. It returns nil if name is no alias, or if the object
// gives the field under its own name or an earlier alias: a producer that sends
// both names while it migrates stays as valid as it was without the alias.
func (r *Result) remap(n *node, o *openObject, name, b []byte, start int) *node {
	index := n.aliases.names.find(name)
	if index < 0 {
		return nil
	}
	field := &n.fields[index]
	end, _, _ := jsonscan.String(b, start)
	if r.keyFollows(field.field.Name, b, end) || !r.firstSight(o, index) {
		return nil
	}
	if r.mayRename(field, name, b) {
		r.kept = append(append(r.kept, b[r.copied:start]...), n.aliases.keys[index]...)
		r.copied = end
	}
	return field
}

// keyFollows reports whether the object that is open at b[i] has a later key
// called name. It leaves faults of syntax to the walk.
func (r *Result) keyFollows(name string, b []byte, i int) bool {
	for depth, atKey := 0, false; i < len(b) && depth >= 0; i++ {
		switch b[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ',':
			atKey = depth == 0
		case '"':
			end, escaped, fault := jsonscan.String(b, i)
			if fault != jsonscan.OK {
				return false
			}
			key := b[i+1 : end-1]
			if atKey && escaped {
				r.laterKey = jsonscan.Unescape(r.laterKey[:0], key)
				key = r.laterKey
			}
			if atKey && string(key) == name {
				return true
			}
			i, atKey = end-1, false
		}
	}
	return false
}
