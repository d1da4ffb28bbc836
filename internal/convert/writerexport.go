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
	format contract.Format
	// language is "Avro" or "Protobuf".
	language string
	// typeNames holds the names that types have been given.
	typeNames map[string]bool
	// eventTypes holds the name of each event type's record or message.
	eventTypes map[string]string
}

// exportWriter returns the contract's own schema if that has the wanted format, and otherwise the text from generate.
func exportWriter(c *contract.Contract, format contract.Format, language string, generate func(*writerExporter) (string, error)) (string, []contract.Warning, error) {
	if c.Root == nil {
		return "", nil, errors.New(c.File + ": an opaque payload has no " + language + " schema; export it as ODCS")
	}
	base, err := newExporter(c)
	if err != nil {
		return "", nil, err
	}
	e := &writerExporter{exporter: base, format: format, language: language, typeNames: map[string]bool{}}
	e.warnBeyondFields(language+" cannot say ", "", notInSchemas...)
	if len(c.Events) > 0 && !c.EventType.SchemaName {
		e.warn(cmp.Or(e.source.Get("event_type"), e.source.Get("schema")), language+" cannot tie a record's type to "+c.EventType.String())
	}
	for _, setting := range e.source.Get("policy").Entries() {
		e.warn(setting, "the policy "+setting.Key().Shown()+" is not in the "+language+" schema")
	}
	for _, one := range e.byEvent() {
		one.Root.Walk(func(path string, f *contract.Field) {
			if f.MaxNull != nil {
				e.warnOption(path, "max_null", language+" cannot limit the rate of nulls, so it allows any")
			}
			if f.NullValues != nil {
				e.warnOption(path, "null_values", language+" cannot count a value as missing")
			}
		})
		if one.Schema != nil && !one.Schema.Lowered {
			e.warn(cmp.Or(e.eventNode().Get("schema"), e.source.Get("schema")), "the rules of the JSON Schema that fields cannot express are dropped")
		}
	}
	source := e.ownSource(c.Schema)
	if source != nil {
		return source.Text, e.sorted(), nil
	}
	document, err := generate(e)
	return document, e.sorted(), err
}

// isDiscriminator reports whether a field has the one value that names its event type. That value is no enum of the schema.
func (e *writerExporter) isDiscriminator(path string) bool {
	return e.event != "" && path != "" && path == e.c.EventType.Field
}

// description returns that of the event type at hand, or else of the contract.
func (e *writerExporter) description() string {
	if e.event != "" {
		return e.c.Event(e.event).Description
	}
	return e.c.Description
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
	qualifiedName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*$`)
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
// A type inside an event starts with the event's name.
func (e *writerExporter) typeName(path string) string {
	switch {
	case e.event == "":
		return e.newTypeName(cmp.Or(path, e.c.Topic))
	case path == "":
		return e.eventTypes[e.event]
	}
	own := e.eventTypes[e.event]
	return e.newTypeName(own[strings.LastIndexByte(own, '.')+1:] + " " + path)
}

func (e *writerExporter) newTypeName(words string) string {
	var name strings.Builder
	for _, word := range nameWords.FindAllString(words, -1) {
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
	if e.isDiscriminator(path) {
		return nil
	}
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
