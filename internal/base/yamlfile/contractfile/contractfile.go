// Package contractfile finds the fields in a contract's file, so that a report
// about a loaded contract can point at a line.
package contractfile

import (
	"cmp"
	"os"
	"strings"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/yamlfile"
)

// Places maps the path of each field under `fields` to its node in the file. The empty path maps to the whole contract.
// The key, the headers and the rules are there under their paths too. Use Find for a contract with event types.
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
		places.addAll("", file.Root)
		for _, event := range file.Root.Get("events").Entries() {
			places.addAll(eventPrefix(event.Key().Text()), event)
		}
	}
	return places
}

// eventPrefix goes before each path of an event. No path has a line break.
func eventPrefix(event string) string { return event + "\n" }

// Find returns the node that declares a path for one event type. With the empty name, it looks in the common fields
// and then in each event. A path inside a named type gives the field that has the type. If the file does not
// declare the path, Find returns the event's node, or nil.
func (p Places) Find(event, path string) *yamlfile.Node {
	prefixes := []string{"", eventPrefix(event)}
	for _, entry := range p[""].Get("events").Entries() {
		if event == "" {
			prefixes = append(prefixes, eventPrefix(entry.Key().Text()))
		}
	}
	for at := path; at != ""; at = parent(at) {
		for _, prefix := range prefixes {
			n := p[prefix+at]
			if n != nil && (at == path || cmp.Or(n.Get("fields"), n.Get("items"), n.Get("values")) == nil) {
				return n
			}
		}
	}
	return p[eventPrefix(event)]
}

func parent(path string) string {
	above, _, isKey := fieldpath.CutKey(path)
	if !isKey && (strings.HasSuffix(path, "[]") || strings.HasSuffix(path, "{}")) {
		return path[:len(path)-2]
	}
	return above
}

// addAll adds the places of a contract or of one event.
func (p Places) addAll(prefix string, n *yamlfile.Node) {
	own := Places{}
	own.add("", n)
	own.add(fieldpath.RecordKey, n.Get("key"))
	for _, header := range n.Get("headers").Entries() {
		own.add(fieldpath.Key(fieldpath.Headers, header.Key().Text()), header)
	}
	for _, rule := range n.Get("rules").Entries() {
		own[fieldpath.Rule(rule.Key().Text())] = rule
	}
	for path, place := range own {
		p[prefix+path] = place
	}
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
