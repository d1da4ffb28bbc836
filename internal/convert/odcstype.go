package convert

import (
	"cmp"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
	"contractgateway/internal/format/pattern"
)

func (f *field) setType(t contract.Types) { f.set("type", out.Plain(t.String())) }

func (f *field) readType(n *yamlfile.Node) {
	f.logical = word(n.Get("logicalType"))
	physical := get(n, "physicalType")
	switch {
	case f.logical != "":
	case get(n, "properties") != nil:
		f.logical = "object"
	case get(n, "items") != nil:
		f.logical = "array"
	default:
		f.logical = logicalTypeOf(word(physical))
	}
	decimal := decimalType.FindStringSubmatch(strings.ToLower(word(physical)))
	if f.logical == "" && decimal != nil {
		f.logical = "number"
		f.readNumber()
		f.setType(contract.TypeDecimal)
		f.set("scale", out.Plain(decimal[2]))
		if decimal[1] != "" {
			f.warn(physical, f.name+": the precision of "+physical.Shown()+" is not enforced; add `min` and `max`")
		}
		return
	}
	switch f.logical {
	case "":
		f.setType(contract.TypeAny)
		f.warn(physical, f.name+": it has no logicalType, and its physicalType "+physical.Shown()+" does not say how JSON writes it, so any value passes")
	case "boolean", "map":
		f.set("type", out.Plain(f.logical))
	case "object":
		f.setType(contract.TypeObject)
		f.option("required")
	case "array":
		f.setType(contract.TypeArray)
		f.set("min_length", copied(f.option("minItems")))
		f.set("max_length", copied(f.option("maxItems")))
	case "vector":
		f.setType(contract.TypeArray)
		f.set("items", out.Plain("number"))
	case "string":
		f.readString()
	case "integer":
		f.readInteger()
	case "number":
		f.readNumber()
	case "date", "timestamp":
		f.readTime()
	case "time":
		f.setType(contract.TypeString)
		f.warn(n.Get("logicalType"), f.name+": a time of day is checked only as a string")
	default:
		f.setType(contract.TypeAny)
		f.warn(n.Get("logicalType"), f.name+": "+n.Get("logicalType").Shown()+" is not a type of ODCS, so any value passes")
	}
}

// decimalType matches SQL's decimal types, and captures the precision and the scale.
var decimalType = regexp.MustCompile(`^(?:decimal|numeric) *(?:\( *(\d+) *(?:, *(0|[1-9]\d?) *)?\))?$`)

// logicalTypeOf maps a SQL or Avro type to an ODCS logical type, if its JSON form is certain. It
// returns "" for timestamps and decimals, which producers write as either numbers or strings.
func logicalTypeOf(physical string) string {
	name, _, _ := strings.Cut(strings.ToLower(physical), "(")
	switch strings.TrimSpace(name) {
	case "string", "text", "char", "character", "varchar", "varchar2", "nvarchar", "character varying", "uuid":
		return "string"
	case "int", "integer", "tinyint", "smallint", "bigint", "long", "int32", "int64":
		return "integer"
	case "number", "float", "double", "real", "double precision", "float64":
		return "number"
	case "boolean", "bool":
		return "boolean"
	case "date":
		return "date"
	}
	return ""
}

func (f *field) readString() {
	f.setType(contract.TypeString)
	f.readPattern(f.option("pattern"))
	format := f.option("format")
	switch {
	case word(format) == "uuid":
		f.setType(contract.TypeUUID)
		for key, harmless := range map[string]int{"minLength": -1, "maxLength": +1} {
			limit := exact(textOf(get(f.options, key)))
			if limit != nil && limit.Cmp(big.NewRat(36, 1)) != -harmless {
				f.option(key)
			}
		}
		return
	case word(format) == "byte" && len(f.options.Entries()) == 1:
		f.setType(contract.TypeBytes)
	case word(format) == "date" && len(f.options.Entries()) == 1:
		f.setType(contract.TypeDate)
	case word(format) == "date-time" && len(f.options.Entries()) == 1:
		f.setType(contract.TypeTimestamp)
	case isStringFormat(word(format)):
		f.set("format", out.Plain(word(format)))
	default:
		f.warn(format, f.name+": the format "+format.Shown()+" is not enforced; add a `pattern`")
	}
	f.set("min_length", copied(f.option("minLength")))
	f.set("max_length", copied(f.option("maxLength")))
}

// isStringFormat reports whether a string under `fields` can have this format.
func isStringFormat(name string) bool {
	if name == "" {
		return false
	}
	var m out.Map
	m.Set("type", out.Plain("string"))
	m.Set("format", out.Quoted(name))
	_, problem := loadField(m.Node())
	return problem == nil
}

var escapes = regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|.)`)

// readPattern sets the field's pattern. It rewrites ECMA-262's \uXXXX escapes as \x{XXXX} if that makes the pattern
// RE2, which needs no step limit.
func (f *field) readPattern(n *yamlfile.Node) {
	source := escapes.ReplaceAllStringFunc(textOf(n), func(escape string) string {
		if len(escape) == len(`\u0000`) {
			return `\x{` + escape[2:] + `}`
		}
		return escape
	})
	if _, err := regexp.Compile(source); err != nil {
		source = textOf(n)
	}
	if _, err := pattern.Compile(source); err != nil {
		f.warn(n, f.name+": the pattern is not enforced, since it is neither RE2 nor ECMA-262: "+err.Error())
		return
	}
	f.set("pattern", out.Text(source))
}

var integerFormat = regexp.MustCompile(`^([iu])(8|16|32|64|128)$`)

func (f *field) readInteger() {
	f.setType(contract.TypeInteger)
	var least, most *big.Rat
	format := f.option("format")
	parts := integerFormat.FindStringSubmatch(word(format))
	switch {
	case parts == nil:
		f.warn(format, f.name+": the format "+format.Shown()+" is not one of an integer, and is dropped")
	case parts[0] == "i32", parts[0] == "i64":
		f.set("type", out.Plain("int"+parts[2]))
	default:
		bits, _ := strconv.Atoi(parts[2])
		least, most = integerRange(bits, parts[1] == "i")
	}
	f.integerBound("min", "minimum", "exclusiveMinimum", least, +1)
	f.integerBound("max", "maximum", "exclusiveMaximum", most, -1)
}

func integerRange(bits int, signed bool) (least, most *big.Rat) {
	least, most = new(big.Rat), new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(1), uint(bits)))
	if signed {
		least.Neg(most.Quo(most, big.NewRat(2, 1)))
	}
	return least, most.Sub(most, big.NewRat(1, 1))
}

// bounds returns the inclusive and exclusive limits on one side of a range. In
// ODCS 3.0 the exclusive key is a boolean that modifies the inclusive key.
func (f *field) bounds(inclusiveKey, exclusiveKey string) (inclusive, exclusive *yamlfile.Node) {
	inclusive, exclusive = f.option(inclusiveKey), f.option(exclusiveKey)
	switch {
	case exclusive.Kind() != yamlfile.KindBool:
		return inclusive, exclusive
	case exclusive.Bool():
		return nil, inclusive
	}
	return inclusive, nil
}

// integerBound sets key to the tightest of the limits on one side of a range.
// inward is +1 for the lower bound and -1 for the upper bound.
func (f *field) integerBound(key, inclusiveKey, exclusiveKey string, ofFormat *big.Rat, inward int) {
	inclusive, exclusive := f.bounds(inclusiveKey, exclusiveKey)
	bound := string(inclusive.Number())
	limit := exact(string(exclusive.Number()))
	if limit != nil {
		whole := new(big.Int).Div(limit.Num(), limit.Denom()) // rounds down
		if inward > 0 || limit.IsInt() {
			whole.Add(whole, big.NewInt(int64(inward)))
		}
		bound = tighter(bound, whole.String(), inward)
	} else {
		exclusive.Invalid("a number of at most 400 digits", "shorten it")
	}
	if ofFormat != nil {
		bound = tighter(bound, ofFormat.RatString(), inward)
	}
	f.set(key, out.Plain(bound))
}

// tighter returns the stricter of two bounds, either of which may be empty. inward
// is +1 for lower bounds and -1 for upper bounds.
func tighter(a, b string, inward int) string {
	x, y := exact(a), exact(b)
	if x != nil && y != nil && y.Cmp(x) == inward {
		return b
	}
	return cmp.Or(a, b)
}

func (f *field) readNumber() {
	f.setType(contract.TypeNumber)
	format := f.option("format")
	if word(format) != "f64" {
		f.warn(format, f.name+": the range and precision of "+format.Shown()+" are not enforced")
	}
	for _, side := range []struct {
		key, inclusive, exclusive string
		inward                    int
	}{{"min", "minimum", "exclusiveMinimum", +1}, {"max", "maximum", "exclusiveMaximum", -1}} {
		inclusive, exclusive := f.bounds(side.inclusive, side.exclusive)
		open := string(exclusive.Number())
		bound := tighter(open, string(inclusive.Number()), side.inward)
		if bound == open {
			f.warn(exclusive, f.name+": `"+side.key+"` is inclusive, so exactly "+exclusive.Shown()+" passes too")
		}
		f.set(side.key, out.Plain(bound))
	}
}

// isoPattern matches the patterns of Java's DateTimeFormatter that write RFC 3339 or a part of it.
var isoPattern = regexp.MustCompile(`^(?:yyyy|uuuu)-MM-dd(?:('T'| )HH:mm:ss(?:\.S+|\[\.S+\])?(XXX|xxx|ZZZZZ|'Z')?)?$`)

// otherOffsetPattern matches the patterns that write an offset as +0200 or +02, or only sometimes.
var otherOffsetPattern = regexp.MustCompile(`^(?:yyyy|uuuu)-MM-dd(?:'T'| )HH:mm:ss(?:\.S+|\[\.S+\])?(?:XX?|xx?|Z{1,3}|\[XXX\])$`)

func (f *field) readTime() {
	format, zoned, zone := f.option("format"), f.option("timezone"), f.option("defaultTimezone")
	isDate, local := f.logical == "date", zoned != nil && !zoned.Bool()
	parts := isoPattern.FindStringSubmatch(textOf(format))
	switch {
	case format == nil && isDate && f.v30:
		f.set("type", out.Texts([]string{"date", "timestamp"}))
		return
	case format == nil:
	case otherOffsetPattern.MatchString(textOf(format)):
		f.setType(contract.TypeTimestamp)
		f.set("format", out.Plain(contract.TimeISO8601))
		f.warn(format, f.name+": the format "+format.Shown()+" becomes `iso8601`, so any offset passes, or none")
		return
	case parts == nil, parts[1] == " " && parts[2] != "": // Only a local time may have a space.
		f.setType(contract.TypeString)
		f.warn(format, f.name+": the format "+format.Shown()+" is not RFC 3339, so the value is checked only as a string")
		return
	default:
		isDate, local = parts[1] == "", parts[2] == ""
		if parts[2] == "'Z'" {
			f.set("zone", out.Plain("utc"))
		}
	}
	if isDate {
		f.setType(contract.TypeDate)
		return
	}
	f.setType(contract.TypeTimestamp)
	if local {
		f.set("format", out.Plain(contract.TimeLocal))
		f.set("zone", out.Text(strings.Replace(textOf(zone), "Etc/UTC", "utc", 1)))
	}
}
