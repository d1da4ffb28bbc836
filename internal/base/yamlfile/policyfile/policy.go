// Package policyfile has what contracts and gateway.yaml share for reading and
// writing policy keys. The table of the keys is contract.Policy.Keys.
package policyfile

import (
	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/yamlwrite"
)

// Key is one policy key, bound to the struct field that holds its value.
type Key struct {
	Name string
	// Read sets the field from the key's value in a file.
	Read func(*yamlfile.Node)
	// Write returns the field as YAML, or nil if the field is not set.
	Write func() *yaml.Node
}

// Bind returns the key that is stored in field.
func Bind[T any](name string, field *T, read func(*yamlfile.Node) T, write func(T) *yaml.Node) Key {
	return Key{
		Name:  name,
		Read:  func(n *yamlfile.Node) { *field = read(n) },
		Write: func() *yaml.Node { return write(*field) },
	}
}

// BindChoice is Bind for a key whose value is one of a fixed set of words.
func BindChoice[T ~string](name string, field *T, choices ...T) Key {
	return Bind(name, field, func(n *yamlfile.Node) T { return yamlfile.Choice(n, choices...) }, yamlwrite.Text)
}

// Read reads the policy keys of a mapping. The mapping may also hold otherKeys, which the caller reads.
func Read(n *yamlfile.Node, keys []Key, otherKeys ...string) {
	known := otherKeys
	for _, key := range keys {
		known = append(known, key.Name)
	}
	n.Only(known...)
	for _, key := range keys {
		if value := n.Get(key.Name); value != nil {
			key.Read(value)
		}
	}
}

// Mode reads a mode. It accepts `false` for `off`, because YAML 1.1 tools rewrite an unquoted `off` that way.
func Mode[T ~string](n *yamlfile.Node) T {
	if n.Kind() == yamlfile.KindBool && !n.Bool() {
		return "off"
	}
	return yamlfile.Choice[T](n, "enforce", "observe", "off")
}

// Severity reads the severity of a finding.
func Severity(n *yamlfile.Node) string { return yamlfile.Choice(n, "info", "warning", "critical") }

// Channels lists the kinds of route by which an owner can be paged.
func Channels() []string { return []string{"pagerduty", "slack", "teams", "alertmanager", "webhook"} }
