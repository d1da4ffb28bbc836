package convert

import (
	"cmp"
	"iter"
	"regexp"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/contractfile"
)

// exporter holds the state that the ODCS and JSON Schema exports share.
type exporter struct {
	report
	c *contract.Contract
	// printed is the contract in its canonical form. Exported values are copied from it.
	printed *yamlfile.Node
	// source is the contract's file, and places maps each field path to its node in that file.
	source *yamlfile.Node
	places contractfile.Places
	// event is the name of the event type that is being exported, or empty.
	event string
}

func newExporter(c *contract.Contract) (*exporter, error) {
	printed, err := yamlfile.Parse(c.File, []byte(contract.Print(c, nil)))
	if err != nil {
		return nil, err
	}
	places := contractfile.Locate(c.File, c.YAML)
	return &exporter{report: report{path: c.File}, c: c, printed: printed.Root, source: cmp.Or(places[""], printed.Root), places: places}, nil
}

// exportedTree exports c and parses the result. It returns nil if either step fails.
func exportedTree(c *contract.Contract, export func(*contract.Contract) (string, []contract.Warning, error)) *yamlfile.Node {
	exported, _, err := export(c)
	if err != nil {
		return nil
	}
	file, err := yamlfile.Parse("", []byte(exported))
	if err != nil {
		return nil
	}
	return file.Root
}

// warnOption adds a warning about one option of a field, at the closest node that the file has.
func (e *exporter) warnOption(path, key, message string) {
	place, event := e.places.Find(e.event, path), e.eventNode()
	if place == e.places.Find(e.event, "") {
		place = nil
	}
	at := cmp.Or(place.Get(key), place, event.Get(key).Get(path), e.source.Get(key).Get(path), event.Get("schema"), e.source.Get("schema"), event, e.source)
	e.warn(at, text.Quote(path)+": "+message)
}

// eventNode returns the place of the event type that is being exported, or nil.
func (e *exporter) eventNode() *yamlfile.Node { return e.source.Get("events").Get(e.event) }

// byEvent is the contract's ByEvent, during which warnings are placed in each event type.
func (e *exporter) byEvent() iter.Seq2[string, *contract.Contract] {
	return func(yield func(string, *contract.Contract) bool) {
		defer func() { e.event = "" }()
		for name, one := range e.c.ByEvent() {
			e.event = name
			if !yield(name, one) {
				return
			}
		}
	}
}

// warnBeyondFields warns of each key that says more than the fields of a record's value. The message has the key's
// name between before and after.
func (e *exporter) warnBeyondFields(before, after string, keys ...string) {
	for _, part := range append([]*yamlfile.Node{e.source}, e.source.Get("events").Entries()...) {
		for _, key := range keys {
			e.warn(part.Get(key), before+"`"+key+"`"+after)
		}
	}
}

// notInSchemas are the keys of a contract, or of an event, that no schema language has.
var notInSchemas = []string{"freshness", "envelope", "key", "headers", "rules", "sunset"}

// re2Only matches the RE2 syntax that ECMA-262 lacks or interprets differently.
var re2Only = regexp.MustCompile(`\(\?[imsU-]+[:)]|\(\?P<|\[:\^?[a-z]+:\]|(?:^|[^\\])(?:\\\\)*\\(?:[AzQ]|x\{|[pP][A-Z])`)

func (e *exporter) checkPattern(path string, f *contract.Field) {
	if re2Only.MatchString(f.Pattern) {
		e.warnOption(path, "pattern", "the pattern uses syntax of RE2 that tools which follow ECMA-262 do not read")
	}
}
