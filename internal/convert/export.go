package convert

import (
	"cmp"
	"regexp"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/contractfile"
)

// exporter holds what both formats need of one contract.
type exporter struct {
	report
	c *contract.Contract
	// printed is the contract in its one spelling, from which values are copied.
	printed *yamlfile.Node
	// source is its file, and places its fields there by path.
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

// loseOption reports one option of a field, as near to it as the file allows.
func (e *exporter) loseOption(path, key, message string) {
	at := cmp.Or(e.places[path].Get(key), e.places[path], e.source.Get(key).Get(path), e.source.Get("schema"), e.source)
	e.lose(at, text.Quote(path)+": "+message)
}

// re2Only matches the syntax of RE2 that ECMA-262 lacks or reads otherwise.
var re2Only = regexp.MustCompile(`\(\?[imsU-]+[:)]|\(\?P<|\[:\^?[a-z]+:\]|(?:^|[^\\])(?:\\\\)*\\(?:[AzQ]|x\{|[pP][A-Z])`)

func (e *exporter) checkPattern(path string, f *contract.Field) {
	if re2Only.MatchString(f.Pattern) {
		e.loseOption(path, "pattern", "the pattern uses syntax of RE2 that tools which follow ECMA-262 do not read")
	}
}
