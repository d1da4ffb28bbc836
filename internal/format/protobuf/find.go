package protobuf

import (
	"strings"

	"contractgateway/internal/format/schema"
)

// Find returns the message with a full name such as shop.Order, or nil if the file itself declares none.
func Find(file *schema.File, fullName string) *schema.Schema {
	for _, s := range declared(file) {
		if s.Root.Name == strings.TrimPrefix(fullName, ".") {
			return s
		}
	}
	return nil
}

// Names lists the full names that Find knows, with the outer messages first.
func Names(file *schema.File) []string {
	var names []string
	for _, s := range declared(file) {
		names = append(names, s.Root.Name)
	}
	return names
}

// declared lists each of a file's messages once, without the hidden entry types of maps.
func declared(file *schema.File) []*schema.Schema {
	all := append([]*schema.Schema(nil), file.Schemas...)
	for i := 0; i < len(all); i++ {
		parent := all[i].Root
		skip := map[string]bool{}
		for _, f := range parent.Fields {
			if f.Type.Kind == schema.Map {
				skip[parent.Name+"."+entryName(f.Name)] = true
			}
		}
		for _, nested := range all[i].Nested {
			if !skip[nested.Root.Name] {
				skip[nested.Root.Name] = true
				all = append(all, nested)
			}
		}
	}
	return all
}

// entryName is the name that Protobuf gives to the entry type of a map field.
func entryName(field string) string {
	var name strings.Builder
	for word := range strings.SplitSeq(field, "_") {
		if word != "" {
			name.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
	}
	return name.String() + "Entry"
}
