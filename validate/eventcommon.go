package validate

import (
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
