package convert

import (
	"cmp"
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
	at := cmp.Or(e.places[path].Get(key), e.places[path], e.source.Get(key).Get(path), e.source.Get("schema"), e.source)
	e.warn(at, text.Quote(path)+": "+message)
}

// re2Only matches the RE2 syntax that ECMA-262 lacks or interprets differently.
var re2Only = regexp.MustCompile(`\(\?[imsU-]+[:)]|\(\?P<|\[:\^?[a-z]+:\]|(?:^|[^\\])(?:\\\\)*\\(?:[AzQ]|x\{|[pP][A-Z])`)

func (e *exporter) checkPattern(path string, f *contract.Field) {
	if re2Only.MatchString(f.Pattern) {
		e.warnOption(path, "pattern", "the pattern uses syntax of RE2 that tools which follow ECMA-262 do not read")
	}
}
