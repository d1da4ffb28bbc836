package validate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/format/pattern"
)

// rule is the compiled form of a contract.Field. It does not depend on the field's path.
type rule struct {
	// allowed holds the kinds for which at least some values are valid.
	allowed kinds
	// types is the field's types, with TypeAny expanded to the types that it covers.
	types contract.Types
	// firstFields describes the first 64 declared fields, and moreFields the rest.
	firstFields fieldSet
	moreFields  []fieldSet
	guesses     guesses
	names       nameTable
	undeclared  undeclared
	// aliases is nil unless a declared field has an alias.
	aliases *aliases

	enum                 *enum
	minLength, maxLength int
	pattern              *pattern.Pattern
	inStringFormat       func(text []byte) bool
	min, max             *jsonscan.Decimal
	timeRule
	field *contract.Field
}

// fieldSet describes up to 64 declared fields, one bit each: which are required,
// and which have their nulls counted.
type fieldSet struct{ required, counted uint64 }

// undeclared is the action for a key that an object does not declare.
type undeclared uint8

const (
	// acceptKeys is for maps and free-form objects, whose keys are data.
	acceptKeys undeclared = iota
	countKeys
	stripKeys
	forbidKeys
)

// timeRule is the format and time zone of a timestamp field.
type timeRule struct {
	format contract.TimeFormat
	unix   bool
	// unixShift is the power of ten that turns a Unix timestamp into seconds.
	unixShift int
	// offset is the required UTC offset in minutes. It applies only if fixedOffset is true.
	offset      int
	fixedOffset bool
	location    *time.Location
}

const (
	stringTypes = contract.TypeString | contract.TypeUUID | contract.TypeDate | contract.TypeDecimal | contract.TypeBytes
	numberTypes = contract.TypeNumber | contract.TypeInteger | contract.TypeInt32 | contract.TypeInt64 | contract.TypeDecimal
	objectTypes = contract.TypeObject | contract.TypeMap
)

func compileRule(f *contract.Field, policy contract.UnknownFields) (r *rule, err error) {
	r = &rule{field: f, types: f.Types, minLength: f.MinLength, maxLength: math.MaxInt}
	if f.Types&contract.TypeAny != 0 {
		r.types |= contract.TypeString | contract.TypeBoolean | contract.TypeNumber | contract.TypeObject | contract.TypeArray
	}
	if f.MaxLength != nil {
		r.maxLength = *f.MaxLength
	}
	if r.timeRule, err = compileTimeRule(f); err != nil {
		return nil, err
	}
	r.allowed = r.allowedKinds()
	if r.min, err = compileBound(f.Min); err != nil {
		return nil, fmt.Errorf("min: %w", err)
	}
	if r.max, err = compileBound(f.Max); err != nil {
		return nil, fmt.Errorf("max: %w", err)
	}
	if r.enum, err = compileEnum(f.Enum); err != nil {
		return nil, fmt.Errorf("enum: %w", err)
	}
	r.addBase64Spellings()
	if f.Pattern != "" {
		if r.pattern, err = pattern.Compile(f.Pattern); err != nil {
			return nil, fmt.Errorf("pattern: %w; write it in RE2 or ECMA-262 syntax", err)
		}
	}
	if f.StringFormat != "" {
		r.inStringFormat = jsonschema.Format(f.StringFormat)
		if r.inStringFormat == nil {
			return nil, fmt.Errorf("format %q cannot be checked; use a pattern", f.StringFormat)
		}
	}
	r.undeclared = undeclaredKeys(f, policy)
	return r, r.declare(f.Fields)
}

func (r *rule) allowedKinds() kinds {
	texts, numbers := stringTypes, numberTypes
	if r.isUnix() {
		numbers |= contract.TypeTimestamp
	} else {
		texts |= contract.TypeTimestamp
	}
	var allowed kinds
	for kind, types := range map[kinds]contract.Types{
		kindBoolean: contract.TypeBoolean, kindString: texts, kindNumber: numbers,
		kindObject: objectTypes, kindArray: contract.TypeArray,
	} {
		if r.types&types != 0 {
			allowed |= kind
		}
	}
	if r.field.Nullable {
		allowed |= kindNull
	}
	return allowed
}

// unconstrained returns the kinds for which every value is valid. The contents of
// an object or array are still checked.
func (r *rule) unconstrained() kinds {
	if r.enum != nil {
		return r.allowed & kindNull
	}
	free := r.allowed
	if !r.takesAnyText() {
		free &^= kindString
	}
	if r.types&(contract.TypeNumber|contract.TypeDecimal) == 0 || r.min != nil || r.max != nil || r.field.Scale != nil {
		free &^= kindNumber
	}
	return free
}

// takesAnyText reports whether every string is valid, ignoring the enum.
func (r *rule) takesAnyText() bool {
	return r.types&contract.TypeString != 0 && !r.boundsLength() && r.pattern == nil && r.inStringFormat == nil
}

// unconstrainedDigits returns the length up to which every integer literal is valid.
func (r *rule) unconstrainedDigits() int {
	switch {
	case r.enum != nil || r.min != nil || r.max != nil:
		return 0
	case r.types&(contract.TypeInteger|contract.TypeDecimal) != 0:
		return math.MaxInt
	case r.types&contract.TypeInt64 != 0:
		return 18
	case r.types&contract.TypeInt32 != 0:
		return 9
	default:
		return 0
	}
}

func (r *rule) boundsLength() bool { return r.minLength > 0 || r.maxLength < math.MaxInt }

func undeclaredKeys(f *contract.Field, policy contract.UnknownFields) undeclared {
	switch {
	case !f.Closed && (f.Values != nil || len(f.Fields) == 0):
		return acceptKeys
	case policy == contract.UnknownStrip:
		return stripKeys
	case policy == contract.UnknownForbid || f.Closed:
		return forbidKeys
	default:
		return countKeys
	}
}

func (r *rule) declare(fields []*contract.Field) error {
	sets := make([]fieldSet, (max(len(fields), 1)+63)/64)
	r.names, r.guesses = newNameTable(len(fields)), newGuesses(fields)
	for i, f := range fields {
		if !r.names.add(f.Name, i) {
			return fmt.Errorf("field %q is declared twice; remove one", f.Name)
		}
		if !f.Optional {
			sets[i/64].required |= 1 << (i % 64)
		}
		if f.MayBeNull() {
			sets[i/64].counted |= 1 << (i % 64)
		}
	}
	r.firstFields, r.moreFields = sets[0], sets[1:]
	return r.declareAliases(fields)
}

func compileBound(text json.Number) (*jsonscan.Decimal, error) {
	if text == "" {
		return nil, nil
	}
	bound, err := contractNumber(text)
	return &bound, err
}

// contractNumber parses a bound or an enum value from a contract.
func contractNumber(text json.Number) (jsonscan.Decimal, error) {
	b := []byte(text)
	if end, _, fault := jsonscan.Number(b, 0); fault != jsonscan.OK || end != len(b) {
		return jsonscan.Decimal{}, fmt.Errorf("%q is not a number; write it as JSON does", text)
	}
	d := jsonscan.ParseDecimal(b)
	if d.Extreme() {
		return d, fmt.Errorf("%s cannot be compared exactly; keep its exponent within 15 digits", text)
	}
	return d, nil
}

func (t *timeRule) isUnix() bool {
	return t.unix
}

func compileTimeRule(f *contract.Field) (timeRule, error) {
	t := timeRule{format: cmp.Or(f.TimeFormat, contract.TimeRFC3339), location: time.UTC}
	switch t.format {
	case contract.TimeRFC3339, contract.TimeLocal, contract.TimeISO8601:
	case contract.TimeUnixS:
		t.unix = true
	case contract.TimeUnixMs:
		t.unix, t.unixShift = true, -3
	case contract.TimeUnixUs:
		t.unix, t.unixShift = true, -6
	case contract.TimeUnixNs:
		t.unix, t.unixShift = true, -9
	default:
		return t, fmt.Errorf("format is %q; use rfc3339, local, iso8601, unix_s, unix_ms, unix_us or unix_ns", t.format)
	}
	offset, isOffset := jsonscan.ParseOffset([]byte(f.Zone))
	switch {
	case f.Zone == "":
	case strings.EqualFold(f.Zone, "utc"):
		t.fixedOffset = true
	case t.isUnix():
		return t, fmt.Errorf("zone is %q, but Unix time is always UTC; remove the zone", f.Zone)
	case isOffset:
		t.offset, t.fixedOffset = int(offset), true
		t.location = time.FixedZone(f.Zone, t.offset*60)
	case t.format == contract.TimeLocal || t.format == contract.TimeISO8601:
		var err error
		if t.location, err = time.LoadLocation(f.Zone); err != nil {
			return t, fmt.Errorf("zone: %w; use an IANA name such as Europe/Paris", err)
		}
	default:
		return t, fmt.Errorf("zone is %q; use utc or an offset such as +02:00", f.Zone)
	}
	return t, nil
}
