package validate

import (
	"cmp"
	"slices"

	"contractgateway/contract"
)

// commonRoot returns the fields against which a record without a declared event type is checked: the common fields, and
// without any rule, each field that some event type declares. So `forbid` and `strip` find the keys that no type declares.
func commonRoot(c *contract.Contract) *contract.Field {
	if c.Root == nil {
		return nil
	}
	root := c.Root
	for _, e := range c.Events {
		root = withKeysOf(root, e.Root)
	}
	return root
}

// withKeysOf returns a copy of f that also allows any value under the keys that other declares. A nil f allows anything.
func withKeysOf(f, other *contract.Field) *contract.Field {
	if other == nil || f != nil && other.Fields == nil && other.Items == nil && other.Values == nil {
		return f
	}
	merged := contract.Field{Name: other.Name, Types: contract.TypeAny, Nullable: true, Optional: true}
	if f != nil {
		merged = *f
	}
	merged.Fields = slices.Clone(merged.Fields)
	merged.Items, merged.Values = withKeysOf(merged.Items, other.Items), withKeysOf(merged.Values, other.Values)
	positions := make(map[string]int, len(merged.Fields))
	for i, key := range merged.Fields {
		positions[key.Name] = i
		for _, alias := range key.Aliases {
			positions[alias] = i
		}
	}
	for _, key := range other.Fields {
		at, declared := positions[key.Name]
		if declared {
			merged.Fields[at] = withKeysOf(merged.Fields[at], key)
		} else {
			merged.Fields = append(merged.Fields, withKeysOf(nil, key))
		}
	}
	return &merged
}

// blocksUndeclared reports whether unknown_fields keeps undeclared keys out of the topic.
func blocksUndeclared(c *contract.Contract, opts Options) bool {
	policy := cmp.Or(opts.UnknownFields, c.Policy.UnknownFields)
	return policy == contract.UnknownStrip || policy == contract.UnknownForbid
}

// withSchemaKeys returns a copy of a branch's field f whose open objects also declare the keys of whole, which is the same
// field in the whole schema. The schema declares and allows those keys, so unknown_fields must not remove or refuse them.
func withSchemaKeys(f, whole *contract.Field) *contract.Field {
	if f == nil || whole == nil {
		return f
	}
	merged := *f
	merged.Items, merged.Values = withSchemaKeys(f.Items, whole.Items), withSchemaKeys(f.Values, whole.Values)
	merged.Fields = slices.Clone(f.Fields)
	own := make(map[string]int, len(f.Fields))
	for i, key := range f.Fields {
		own[key.Name] = i
	}
	for _, key := range whole.Fields {
		at, declared := own[key.Name]
		switch {
		case declared:
			merged.Fields[at] = withSchemaKeys(f.Fields[at], key)
		case !f.Closed && f.Values == nil && len(f.Fields) > 0:
			merged.Fields = append(merged.Fields, withoutNullSLAs(key))
		}
	}
	return &merged
}

func withoutNullSLAs(f *contract.Field) *contract.Field {
	if f == nil {
		return nil
	}
	plain := *f
	plain.MaxNull, plain.NullValues = nil, nil
	plain.Items, plain.Values, plain.Fields = withoutNullSLAs(f.Items), withoutNullSLAs(f.Values), nil
	for _, key := range f.Fields {
		plain.Fields = append(plain.Fields, withoutNullSLAs(key))
	}
	return &plain
}
