// Package contractfile finds the fields in a contract's file, so that a report
// about a loaded contract can point at a line.
package contractfile

import (
	"os"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/yamlfile"
)

// Places maps the path of each field under `fields` to its node in the file. The empty path maps to the whole contract.
type Places map[string]*yamlfile.Node

// Locate finds the fields in the file at path. If the file cannot be read a second time, as with a pipe, Locate uses
// the text that fallback returns.
func Locate(path string, fallback func() string) Places {
	var data []byte
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		data, _ = yamlfile.Read(path)
	}
	if data == nil {
		data = []byte(fallback())
	}
	places := Places{}
	if file, err := yamlfile.Parse(path, data); err == nil {
		places.add("", file.Root)
	}
	return places
}

func (p Places) add(path string, n *yamlfile.Node) {
	if n == nil {
		return
	}
	p[path] = n
	for _, child := range n.Get("fields").Entries() {
		p.add(fieldpath.Key(path, child.Key().Text()), child)
	}
	p.add(fieldpath.Items(path), n.Get("items"))
	p.add(fieldpath.Values(path), n.Get("values"))
}
