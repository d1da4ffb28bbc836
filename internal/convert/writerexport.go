package convert

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
)

// writerExporter holds what the Avro and Protobuf exports share.
type writerExporter struct {
	*exporter
	// language is "Avro" or "Protobuf".
	language string
	// typeNames holds the names that types have been given.
	typeNames map[string]bool
}

// exportWriter returns the contract's own schema if that has the wanted format, and otherwise the text from generate.
func exportWriter(c *contract.Contract, format contract.Format, language string, generate func(*writerExporter) string) (string, []contract.Warning, error) {
	if c.Root == nil {
		return "", nil, errors.New(c.File + ": an opaque payload has no " + language + " schema; export it as ODCS")
	}
	base, err := newExporter(c)
	if err != nil {
		return "", nil, err
	}
	e := &writerExporter{exporter: base, language: language, typeNames: map[string]bool{}}
	e.warn(e.source.Get("freshness"), language+" cannot say `freshness`")
	for _, setting := range e.source.Get("policy").Entries() {
		e.warn(setting, "the policy "+setting.Key().Shown()+" is not in the "+language+" schema")
	}
	c.Root.Walk(func(path string, f *contract.Field) {
		if f.MaxNull != nil {
			e.warnOption(path, "max_null", language+" cannot limit the rate of nulls, so it allows any")
		}
	})
	if c.Schema != nil && !c.Schema.Lowered {
		e.warn(e.source.Get("schema"), "the rules of the JSON Schema that fields cannot express are dropped")
	}
	if c.Format != format || c.Schema == nil || c.Schema.Writer == nil {
		document := generate(e)
		return document, e.sorted(), nil
	}
	source := c.Schema.Writer.File.Source
	e.warn(e.source.Get("discovered"), "the discovered fields are not in the schema")
	for _, reference := range source.References {
		e.warn(e.source.Get("schema"), "the schema also needs its import "+text.Quote(reference.Name)+", which is not in the export")
	}
	return source.Text, e.sorted(), nil
}

func (e *writerExporter) lose(path, key, message string) {
	e.warnOption(cmp.Or(path, "the record"), key, message)
}

// warnLostRules names the rules for a field's values that neither language has.
func (e *writerExporter) warnLostRules(path string, f *contract.Field) {
	for key, set := range map[string]bool{
		"min": f.Min != "", "max": f.Max != "", "min_length": f.MinLength > 0, "max_length": f.MaxLength != nil,
		"pattern": f.Pattern != "", "format": f.StringFormat != "", "zone": f.Zone != "" && (f.Zone != "utc" || f.TimeFormat == contract.TimeLocal),
	} {
		if set {
			e.lose(path, key, e.language+" cannot say `"+key+"`")
		}
	}
	if f.Closed || f.Values != nil && len(f.Fields) > 0 {
		e.lose(path, "", e.language+" has no rule for undeclared keys")
	}
	if f.Types&contract.TypeInteger != 0 {
		e.lose(path, "type", "an integer of any size becomes one of 64 bits")
	}
}

var (
	identifier    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	notIdentifier = regexp.MustCompile(`[^A-Za-z0-9_]`)
	nameWords     = regexp.MustCompile(`[A-Za-z0-9]+`)
)

// fieldName returns a name that the language allows, and that is not in taken. Names that fold alike count as the same.
func (e *writerExporter) fieldName(path, name string, taken map[string]bool, fold func(string) string) string {
	valid := notIdentifier.ReplaceAllString(name, "_")
	if !identifier.MatchString(valid) {
		valid = "_" + valid
	}
	valid = unique(valid, taken, fold)
	if valid != name {
		e.lose(path, "", e.language+" does not allow this name here, so it becomes "+text.Quote(valid))
	}
	return valid
}

// typeName makes a new type's name from a path or a topic, as OrderItems from order.items[].
func (e *writerExporter) typeName(path string) string {
	var name strings.Builder
	for _, word := range nameWords.FindAllString(cmp.Or(path, e.c.Topic), -1) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	if !identifier.MatchString(name.String()) {
		return unique("Type"+name.String(), e.typeNames, asWritten)
	}
	return unique(name.String(), e.typeNames, asWritten)
}

func asWritten(name string) string { return name }

func unique(name string, taken map[string]bool, fold func(string) string) string {
	free := name
	for n := 2; taken[fold(free)]; n++ {
		free = name + strconv.Itoa(n)
	}
	taken[fold(free)] = true
	return free
}

// symbols returns the values of a string's enum if all of them are identifiers. Otherwise it warns of the enum.
func (e *writerExporter) symbols(path string, f *contract.Field) (names []string) {
	seen := map[string]bool{}
	for _, value := range f.Enum {
		name, err := strconv.Unquote(string(value))
		if err != nil || f.Types != contract.TypeString || !identifier.MatchString(name) {
			e.lose(path, "enum", e.language+" enums hold only identifiers, so `enum` is dropped")
			return nil
		}
		if !seen[name] {
			names = append(names, name)
		}
		seen[name] = true
	}
	return names
}
