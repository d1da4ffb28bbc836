package validate

import (
	"fmt"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/format/jsonscan"
)

// aliases holds the alternative names of an object's fields. Only undeclared keys
// are looked up here, so aliases cost nothing for a record that does not use them.
type aliases struct {
	// names maps an alias to the index of its field.
	names nameTable
	// keys holds each field's declared name as a JSON string, by field index.
	keys [][]byte
}

// declareAliases must run after r.names is filled, to detect an alias that equals a field's name.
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
		r.aliases.keys[i] = text.JSON(f.Name)
	}
	return nil
}

// renameAlias returns the field whose alias is the key at b[start], and writes the field's name to the output
// in place of the alias. It returns nil if the key is not an alias, or if the object also has the field under
// its declared name or an earlier alias. A producer may therefore send both names during a migration.
func (r *Result) renameAlias(n *node, o *openObject, name, b []byte, start int) *node {
	index := n.aliases.names.find(name)
	if index < 0 {
		return nil
	}
	field := &n.fields[index]
	end, _, _ := jsonscan.String(b, start)
	if r.keyFollows(field.field.Name, b, end) || !r.markSeen(o, index) {
		return nil
	}
	if r.mayRename(field, name, b) {
		r.output = append(append(r.output, b[r.copied:start]...), n.aliases.keys[index]...)
		r.copied = end
	}
	return field
}

// keyFollows reports whether the object that encloses b[i] has the key name after
// that offset. It reports no syntax errors.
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
