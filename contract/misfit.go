package contract

import (
	"cmp"
	"fmt"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/schema"
)

// Misfit is a reason why no record of some writer schema, or not all of them, can meet a contract.
type Misfit struct {
	Field, Message string
	// Event is the event type that was compared, or empty.
	Event string
	// Certain says that the schema does not fit: a required field is missing, or has a type that cannot pass.
	// Otherwise only some of its records would break the contract.
	Certain bool
	// NeverNull says that the records meet the contract, but that the field's max_null cannot see its omitted values.
	NeverNull bool
}

// Misfits compares a writer schema with the contract. The schema fits if no Misfit is Certain. It compares fields,
// types, nulls and enums, and leaves bounds and patterns to the records. With an envelope it compares the schema's
// row, and with event types each one that the schema can write. It is for the gateway's own packages.
func (c *Contract) Misfits(writer *schema.Schema) []Misfit {
	_, misfits := c.Fit(writer)
	return misfits
}

type misfitFinder struct {
	binary, protobuf, forbid bool
	// enveloped says that Connect's values are converted to the contract's spelling. guessesTypes
	// says that the schema does not name their logical types, so that the contract's types decide.
	enveloped, guessesTypes bool
	// event is the event type at hand, and discriminator is the path of the field that names it.
	event, discriminator string
	found                []Misfit
}

func (m *misfitFinder) add(path string, certain bool, message string) {
	m.found = append(m.found, Misfit{Event: m.event, Field: path, Message: message, Certain: certain})
}

func (m *misfitFinder) compare(path string, want, have *Field) {
	if want == nil {
		return
	}
	have = cmp.Or(have, anyValue())
	always, sometimes := m.passing(want, have)
	passing := always | sometimes
	if passing == 0 && have.Types != 0 {
		excused := have.Nullable && want.Nullable || have.Optional && want.Optional && !m.binary
		m.add(path, !excused, fmt.Sprintf("the schema writes %s, but the contract needs %s", typesWithFormat(have), typesWithFormat(want)))
		return
	}
	if always != have.Types {
		m.add(path, false, fmt.Sprintf("the schema writes %s, which is not always %s", typesWithFormat(have), typesWithFormat(want)))
	}
	switch {
	case have.Nullable && !want.Nullable:
		m.add(path, have.Types == 0, "the schema allows null, but the contract does not")
	case have.Optional && !want.Optional && !m.binary && path != "":
		m.add(path, false, "the schema lets the field be absent, but the contract requires it")
	}
	if m.protobuf && want.MaxNull != nil && !have.Nullable {
		m.found = append(m.found, Misfit{
			Event: m.event, Field: path, NeverNull: true,
			Message: "the schema never lets the field be null, so max_null counts nothing; Protobuf reads an omitted field without presence as zero or empty",
		})
	}
	m.compareEnums(path, want, have)
	if (want.Types|have.Types)&TypeAny != 0 {
		return
	}
	first := len(m.found)
	if passing&TypeArray != 0 {
		m.compare(fieldpath.Items(path), want.Items, have.Items)
	}
	if passing&(TypeObject|TypeMap) != 0 {
		m.compareMembers(path, want, have)
	}
	if len(passing.names()) > 1 { // A value of another branch of the union can still pass.
		for i := first; i < len(m.found); i++ {
			m.found[i].Certain = false
		}
	}
}

func typesWithFormat(f *Field) string {
	if f.Types == TypeTimestamp && f.TimeFormat != "" {
		return fmt.Sprintf("timestamp (%s)", f.TimeFormat)
	}
	return f.Types.String()
}

func (m *misfitFinder) compareEnums(path string, want, have *Field) {
	if want.Enum == nil || have.Enum == nil || path != "" && path == m.discriminator {
		return
	}
	extra := len(eitherEnum(want.Enum, have.Enum)) - len(eitherEnum(want.Enum, want.Enum))
	if extra > 0 {
		m.add(path, false, fmt.Sprintf("the contract's enum lacks %d of the schema's %d values", extra, len(have.Enum)))
	}
}

func (m *misfitFinder) compareMembers(path string, want, have *Field) {
	written, declared := membersByName(have), membersByName(want)
	for _, f := range want.Fields {
		at := fieldpath.Key(path, f.Name)
		switch {
		case written[f.Name] != nil:
			m.compare(at, f, written[f.Name])
		case f.Optional:
		case have.Values != nil:
			m.add(at, false, "the schema writes a map, which may lack this required field")
		default:
			m.add(at, true, "the schema lacks this required field")
		}
	}
	for _, f := range have.Fields {
		at := fieldpath.Key(path, f.Name)
		switch {
		case declared[f.Name] != nil:
		case want.Values != nil:
			m.compare(at, want.Values, f)
		case want.Closed || m.forbid && want.Fields != nil:
			m.add(at, false, "the contract forbids fields that it does not declare")
		}
	}
	if have.Values != nil {
		m.compare(fieldpath.Values(path), want.Values, have.Values)
	}
}

// passing returns those of the writer's types whose values always have a type that the contract wants, and those
// whose values may.
func (m *misfitFinder) passing(want, have *Field) (always, sometimes Types) {
	for t := Types(1); t&everyType != 0; t <<= 1 {
		all, some := m.readAs(t, want, have)
		all |= m.convertedTo(t)
		switch {
		case have.Types&t == 0:
		case want.Types&(all|TypeAny) != 0:
			always |= t
		case want.Types&some != 0:
			sometimes |= t
		}
	}
	return always, sometimes
}

// convertedTo returns the further types as which a value of the writer's type t is read inside an envelope.
func (m *misfitFinder) convertedTo(t Types) Types {
	switch {
	case m.enveloped && t == TypeTimestamp:
		return TypeTimestamp
	case m.guessesTypes && t&wholeTypes != 0:
		return TypeDate | TypeTimestamp
	case m.guessesTypes && t&(TypeBytes|TypeObject) != 0:
		return TypeDecimal
	}
	return 0
}

// readAs returns the types that accept all values of the writer's type t, and those that accept some.
func (m *misfitFinder) readAs(t Types, want, have *Field) (all, some Types) {
	const fractions = TypeNumber | TypeDecimal
	unix, text := Types(0), TypeTimestamp
	if want.unixTime() {
		unix, text = TypeTimestamp, 0
	}
	switch t {
	case TypeInt32:
		return numericTypes | unix, 0
	case TypeInt64:
		return numericTypes&^TypeInt32 | unix, TypeInt32
	case TypeInteger:
		return TypeInteger | fractions, wholeTypes | unix
	case TypeNumber, TypeDecimal:
		return fractions, wholeTypes | unix
	case TypeString:
		return TypeString, TypeUUID | TypeDate | TypeDecimal | TypeBytes | text
	case TypeUUID, TypeDate:
		return t | TypeString, 0
	case TypeTimestamp:
		return m.timestampAs(want, have)
	case TypeObject, TypeMap:
		return TypeObject | TypeMap, 0
	case TypeAny:
		return 0, everyType
	}
	return t, 0
}

func (m *misfitFinder) timestampAs(want, have *Field) (all, some Types) {
	switch {
	case want.unixTime() && !m.binary:
		return TypeString, 0
	case want.TimeFormat == TimeISO8601:
		return TypeString | TypeTimestamp, 0
	case have.TimeFormat == TimeISO8601:
		return TypeString, TypeTimestamp
	case (want.TimeFormat == TimeLocal) != (have.TimeFormat == TimeLocal):
		return TypeString, 0
	}
	return TypeString | TypeTimestamp, 0
}
