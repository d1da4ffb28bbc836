package rule

import (
	"errors"
	"reflect"
	"slices"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

var (
	errAbsent    = errors.New("the value is null or absent")
	errUnknown   = errors.New("the record does not tell the value")
	errUndefined = errors.New("the operation has no result")
)

// cel-go writes into the errors that it passes on, so each use needs a new one.
func missing() ref.Val   { return types.WrapErr(errAbsent) }
func undefined() ref.Val { return types.WrapErr(errUndefined) }

// opaque is a value about which cel-go knows nothing. On its own, it is an array or an object in a field of any type.
type opaque struct{}

var opaqueType = types.NewOpaqueType("opaque")

func (opaque) ConvertToNative(reflect.Type) (any, error) { return nil, errUndefined }
func (opaque) ConvertToType(ref.Type) ref.Val            { return undefined() }
func (opaque) Equal(ref.Val) ref.Val                     { return types.False }
func (opaque) Type() ref.Type                            { return opaqueType }
func (opaque) Value() any                                { return nil }

// objectValue is an object of the record, whose fields are in the frame that starts at a slot.
type objectValue struct {
	opaque
	start int32
}

// decimalValue is a number that types.Int cannot hold. So the two are never equal.
type decimalValue struct {
	opaque
	decimal
}

func (d decimalValue) Equal(other ref.Val) ref.Val {
	e, isDecimal := other.(decimalValue)
	return types.Bool(isDecimal && d.compare(e.decimal) == 0)
}

func (d decimal) val() ref.Val {
	switch {
	case d.bitLength() > maxBits:
		return undefined()
	case d.fraction == nil && d.units%powersOfTen[d.scale] == 0:
		return types.Int(d.units / powersOfTen[d.scale])
	}
	return decimalValue{decimal: d}
}

func numberOf(v ref.Val) (decimal, bool) {
	switch v := v.(type) {
	case types.Int:
		return decimal{short: short{units: int64(v)}}, true
	case decimalValue:
		return v.decimal, true
	}
	return decimal{}, false
}

// read is the operation that gives the value at p, within the frame of an object.
func (p *Place) read(r *Record, owner, _ ref.Val) ref.Val {
	o, isObject := owner.(objectValue)
	if !isObject {
		return missing()
	}
	return r.convert(p, o.start)
}

func (r *Record) convert(p *Place, start int32) ref.Val {
	switch v := r.slots[start+p.offset]; v.form {
	case absent:
		return missing()
	case unknown:
		return types.WrapErr(errUnknown)
	case boolean:
		return types.Bool(v.whole != 0)
	case shortNumber:
		return decimal{short: v.short()}.val()
	case instant:
		return types.Timestamp{Time: time.Unix(v.whole, int64(v.small)).UTC()}
	case characters, octets, longNumber:
		return r.convertText(v)
	case list, entries:
		return r.convertElements(p, start+p.offset)
	case object:
		return objectValue{start: start}
	default:
		return opaque{}
	}
}

func (r *Record) convertText(v value) ref.Val {
	switch {
	case !r.spend(int64(v.small / bytesPerStep)):
		return undefined()
	case v.form == characters:
		return types.String(r.textOf(v))
	case v.form == octets:
		return types.Bytes(slices.Clip(r.textOf(v)))
	}
	return r.parseNumber(r.textOf(v))
}

func (r *Record) parseNumber(text []byte) ref.Val {
	d, ok := parseDecimal(text)
	if !ok || !r.spend(d.steps()) {
		return undefined()
	}
	return d.val()
}

// convertElements converts the list or the map in a slot. A map leaves out its null values, and a list keeps their places.
func (r *Record) convertElements(p *Place, slot int32) ref.Val {
	if r.converted == nil {
		r.converted = map[int32]ref.Val{}
	}
	container := r.slots[slot]
	switch {
	case r.converted[slot] != nil:
	case container.form == list:
		items := make([]ref.Val, 0, container.small)
		r.frames(container, func(start int32) bool {
			items = append(items, r.convert(p.element, start))
			return r.spend(1)
		})
		r.converted[slot] = types.NewRefValList(types.DefaultTypeAdapter, items)
	default:
		values := map[ref.Val]ref.Val{}
		r.frames(container, func(start int32) bool {
			if r.slots[start+p.element.offset].form != absent {
				values[r.convertText(r.slots[start+keySlot])] = r.convert(p.element, start)
			}
			return r.spend(1)
		})
		r.converted[slot] = types.NewRefValMap(types.DefaultTypeAdapter, values)
	}
	return r.converted[slot]
}
