package contract

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"regexp/syntax"
	"strconv"
	"unicode/utf8"

	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/format/pattern"
)

// readNumber reads a number, and limits its digits and exponent so that exact arithmetic stays cheap.
func readNumber(n *yamlfile.Node) json.Number {
	number := n.Number()
	if !jsonschema.NumberFits(number) {
		n.Fail(n.Shown()+" is too long a number", "keep its digits and its exponent within "+strconv.Itoa(jsonschema.MaxNumber))
		return ""
	}
	return number
}

// exactValue returns a number as a fraction, or nil if it is not a number. The number's size must have been limited
// when it was read.
func exactValue(number json.Number) *big.Rat {
	value, _ := new(big.Rat).SetString(string(number))
	return value
}

func (f *Field) readBounds(n fieldText) {
	f.Min, f.Max = readNumber(n.Get("min")), readNumber(n.Get("max"))
	least, most := exactValue(f.Min), exactValue(f.Max)
	if least != nil && most != nil && least.Cmp(most) > 0 {
		n.Get("max").Fail("`max` is below `min`, so no value can pass", "swap or correct them")
		return
	}
	if f.Types&wholeTypes == 0 || f.Types&(TypeNumber|TypeDecimal) != 0 {
		return
	}
	// It is enough to test the whole number nearest to zero: if any whole number passes, that number does.
	nearest, bound := new(big.Rat), n.Get("min")
	if least != nil && least.Sign() > 0 {
		nearest = awayFromZero(least)
	} else if most != nil && most.Sign() < 0 {
		nearest, bound = awayFromZero(most), n.Get("max")
	}
	if !f.holdsNumber(nearest) || !f.inBounds(nearest) {
		bound.Fail("no "+(f.Types&wholeTypes).String()+" is within the bounds", "correct them, or make the type `number`")
	}
}

func (f *Field) readScale(n *yamlfile.Node) {
	if n != nil {
		f.Scale = new(n.Int(0, jsonschema.MaxNumber))
	}
}

// allowsNumber reports whether a number is within f's bounds and scale.
func (f *Field) allowsNumber(value *big.Rat) bool {
	digits, _ := value.FloatPrec()
	return f.inBounds(value) && (f.Scale == nil || digits <= *f.Scale)
}

func awayFromZero(value *big.Rat) *big.Rat {
	whole, rest := new(big.Int).QuoRem(value.Num(), value.Denom(), new(big.Int))
	return new(big.Rat).SetInt(whole.Add(whole, big.NewInt(int64(rest.Sign()))))
}

func (f *Field) inBounds(value *big.Rat) bool {
	least, most := exactValue(f.Min), exactValue(f.Max)
	return (least == nil || value.Cmp(least) >= 0) && (most == nil || value.Cmp(most) <= 0)
}

func (f *Field) holdsNumber(value *big.Rat) bool {
	types := TypeNumber | TypeAny | TypeDecimal
	if whole := value.Num(); value.IsInt() {
		types |= TypeInteger
		if whole.IsInt64() {
			types |= TypeInt64
		}
		if whole.IsInt64() && whole.Int64() >= math.MinInt32 && whole.Int64() <= math.MaxInt32 {
			types |= TypeInt32
		}
		if f.unixTime() {
			types |= TypeTimestamp
		}
	}
	return f.Types&types != 0
}

// holdsText reports whether the validator would accept the string as one of f's types.
func (f *Field) holdsText(text []byte) bool {
	types := TypeString | TypeAny
	_, isBase64 := jsonscan.Base64Length(text)
	if isBase64 {
		types |= TypeBytes
	}
	var t jsonscan.Timestamp
	switch {
	case jsonscan.IsUUID(text):
		types |= TypeUUID
	case jsonscan.IsDate(text):
		types |= TypeDate
	case f.TimeFormat == TimeISO8601 && t.ParseISO8601(text):
		types |= TypeTimestamp
	case !f.unixTime() && t.Parse(text):
		if _, zoned := t.Offset(); zoned != (f.TimeFormat == TimeLocal) {
			types |= TypeTimestamp
		}
	}
	return f.Types&types != 0
}

// inZone reports whether a timestamp has the offset that f requires. It is true for text that is not a timestamp.
func (f *Field) inZone(text []byte) bool {
	var t jsonscan.Timestamp
	if f.Zone == "" || f.TimeFormat == TimeISO8601 || f.Types&TypeString != 0 || !t.Parse(text) {
		return true
	}
	required, _ := jsonscan.ParseOffset([]byte(f.Zone)) // The offset is zero for utc.
	offset, zoned := t.Offset()
	return !zoned || offset == int(required)
}

// readEnum reads `enum`, and records an error for a value that the field's other rules would reject.
func (f *Field) readEnum(list *yamlfile.Node) {
	if list == nil || f.Types == 0 {
		return
	}
	if list.Kind() != yamlfile.KindList {
		list.Fail("`enum` must be a list", "write the values in brackets, as in `[placed, paid]`")
		return
	}
	compiled, _ := pattern.Compile(f.Pattern)
	for _, n := range list.List() {
		switch {
		case n.Kind() == yamlfile.KindText && f.Types.encoded() == TypeDecimal && jsonscan.IsNumber([]byte(n.Text())):
			f.addQuotedDecimal(n)
		case n.Kind() != yamlfile.KindNull:
			f.checkEnumValue(n, compiled)
			f.Enum = append(f.Enum, n.JSON())
		case !f.Nullable:
			n.Fail("`enum` lists null, but the field is not nullable", "set `nullable: true`, or put the word in quotes")
		}
	}
	if f.Enum == nil {
		list.Fail("`enum` lists no value, so none can pass", "list the allowed values, or remove it")
	}
}

// addQuotedDecimal adds a decimal in quotes to the enum as a number, since both spellings are the same value.
func (f *Field) addQuotedDecimal(n *yamlfile.Node) {
	number := json.Number(n.Text())
	switch {
	case !jsonschema.NumberFits(number):
		n.Fail(n.Shown()+" is too long a number", "keep its digits and its exponent within "+strconv.Itoa(jsonschema.MaxNumber))
	case !f.allowsNumber(exactValue(number)):
		n.Fail("the enum value "+n.Shown()+" breaks the field's bounds or scale", "remove the value, or loosen the rule")
	}
	f.Enum = append(f.Enum, json.RawMessage(number))
}

// checkEnumValue checks one enum value. The pattern is nil if it did not compile, which has been reported already.
func (f *Field) checkEnumValue(n *yamlfile.Node, compiled *pattern.Pattern) {
	text := n.Text()
	typed, allowed := f.Types&(TypeBoolean|TypeAny) != 0, true
	if n.Kind() == yamlfile.KindText {
		length, steps := utf8.RuneCountInString(text), pattern.NewBudget(len(text))
		decoded, isBase64 := jsonscan.Base64Length([]byte(text))
		if isBase64 && f.Types.encoded() == TypeBytes {
			length = decoded
		}
		typed = f.holdsText([]byte(text))
		allowed = length >= f.MinLength && (f.MaxLength == nil || length <= *f.MaxLength) &&
			(compiled == nil || compiled.MatchString(text, &steps)) &&
			(f.StringFormat == "" || jsonschema.Format(f.StringFormat)([]byte(text)))
	} else if n.Kind() == yamlfile.KindNumber {
		value := exactValue(readNumber(n))
		typed, allowed = value != nil && f.holdsNumber(value), value != nil && f.allowsNumber(value)
	}
	switch {
	case !typed && f.Types&TypeString != 0:
		n.Fail("the enum value "+n.Shown()+" is not a string", "put it in quotes")
	case !typed:
		n.Fail("the enum value "+n.Shown()+" is not of type "+f.Types.String(), "correct the value or the type")
	case !f.inZone([]byte(text)):
		n.Fail("the enum value "+n.Shown()+" is not in zone "+f.Zone, "correct its offset, or remove `zone`")
	case !allowed:
		n.Fail("the enum value "+n.Shown()+" breaks the field's bounds or pattern", "remove the value, or loosen the rule")
	}
}

// readNullValues reads the strings and numbers that count as a missing value.
func (f *Field) readNullValues(list *yamlfile.Node) {
	const maxNullValues = 100
	if list == nil {
		return
	}
	f.NullValues = nil
	if len(list.List()) == 0 || len(list.List()) > maxNullValues {
		list.Fail(fmt.Sprintf("`null_values` must list from 1 to %d values", maxNullValues), `write them in brackets, as in ["", "N/A"]`)
	}
	for _, n := range list.List() {
		switch n.Kind() {
		case yamlfile.KindText:
			f.NullValues = append(f.NullValues, n.JSON())
		case yamlfile.KindNumber:
			f.NullValues = append(f.NullValues, json.RawMessage(readNumber(n)))
		default:
			n.Fail("a null value must be a string or a number", "put it in quotes if it is a word; null itself always counts")
		}
	}
}

func readPattern(n *yamlfile.Node) string {
	if _, err := pattern.Compile(n.Text()); err != nil {
		n.Invalid("a regular expression", "correct it: "+err.Error())
	}
	return n.Text()
}

func readRE2(n *yamlfile.Node) string {
	source := n.Text()
	if _, err := regexp.Compile(source); err != nil {
		remedy := "correct it"
		if syntaxError, ok := errors.AsType[*syntax.Error](err); ok {
			remedy = "correct the " + string(syntaxError.Code)
		}
		n.Invalid("an RE2 expression", remedy+" (RE2 has no lookaround or backreferences)")
	}
	return source
}
