package convert

import (
	"cmp"
	"slices"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"

	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// An export says each rule once, in the standard's keys or in the extension. If
// both speak of one, the file was edited: the extension wins, with a warning.

// odcsExtension is the custom property that holds a contract's own keys.
const odcsExtension = "contractGateway"

// extend sets each key of an extension but the excepted ones. A warning starts with subject.
func (im *importer) extend(m *mapping, extension *yamlfile.Node, subject string, except ...string) {
	for _, entry := range extension.Entries() {
		if !slices.Contains(except, entry.Key().Text()) {
			im.extendKey(m, entry, subject)
		}
	}
}

// extendKey sets one key of an extension, unless entry is nil.
func (im *importer) extendKey(m *mapping, entry *yamlfile.Node, subject string) {
	if entry == nil {
		return
	}
	key, value := entry.Key().Text(), copied(entry)
	if standard := m.values[key]; standard != nil && out.Line(standard) != out.Line(value) {
		im.lose(entry, subject+overruled(key, out.Line(standard)))
	}
	m.set(key, value)
}

func overruled(key, standard string) string {
	return "ODCS's own keys give " + text.Quote(standard) + ", which is ignored, since " + text.Quote(key) +
		" under `" + odcsExtension + "` says otherwise; remove that to use them"
}

// extendField lets the type differ where an export's does, as a Unix time is a number to ODCS.
func (f *field) extendField(n, extension *yamlfile.Node) {
	f.extend(&f.mapping, extension, f.name+": ", "type")
	own := extension.Get("type")
	if own == nil {
		return
	}
	var typed mapping
	typed.set("type", copied(own))
	typed.set("format", copied(extension.Get("format")))
	standard, decisive := out.Line(f.values["type"]), "type"
	f.set("type", copied(own))
	if standard == out.Line(f.values["type"]) {
		decisive = "format"
	}
	if f.logical == "" || extension.Get(decisive) == nil {
		return
	}
	if loaded, mistake := loadField(typed.node()); mistake == nil {
		if exported, _, _ := logicalType(loaded); exported != f.logical {
			f.lose(cmp.Or(get(n, "logicalType"), own), f.name+": "+overruled(decisive, standard))
		}
	}
}
