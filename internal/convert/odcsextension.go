package convert

import (
	"cmp"
	"slices"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"

	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// An export states each rule once: in a standard ODCS key, or in the extension. If an imported file
// has a rule in both places, someone has edited the file. The extension then wins, with a warning.

// odcsExtension names the custom property that holds the contract keys which ODCS cannot express.
const odcsExtension = "contractGateway"

// extend copies an extension's keys into m, apart from those in except. Each warning starts with subject.
func (im *importer) extend(m *mapping, extension *yamlfile.Node, subject string, except ...string) {
	for _, entry := range extension.Entries() {
		if !slices.Contains(except, entry.Key().Text()) {
			im.extendKey(m, entry, subject)
		}
	}
}

// extendKey copies one key of an extension into m, and warns if that replaces a different value. entry may be nil.
func (im *importer) extendKey(m *mapping, entry *yamlfile.Node, subject string) {
	if entry == nil {
		return
	}
	key, value := entry.Key().Text(), copied(entry)
	standard := m.values[key]
	if standard != nil && out.Line(standard) != out.Line(value) {
		im.warn(entry, subject+overruled(key, out.Line(standard)))
	}
	m.set(key, value)
}

func overruled(key, standard string) string {
	return "ODCS's own keys give " + text.Quote(standard) + ", which is ignored, since " + text.Quote(key) +
		" under `" + odcsExtension + "` says otherwise; remove that to use them"
}

// extendField applies a field's extension. A different type gives no warning if an export
// would differ in the same way: for example, a Unix timestamp is a number in ODCS.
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
	loaded, problem := loadField(typed.node())
	if problem == nil {
		exported, _, _ := logicalType(loaded)
		if exported != f.logical {
			f.warn(cmp.Or(get(n, "logicalType"), own), f.name+": "+overruled(decisive, standard))
		}
	}
}
