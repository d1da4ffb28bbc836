package sample

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/format/schema"
)

type kind uint8

const (
	absent kind = iota
	null
	boolean
	numeric
	// An instant and a day are numbers of seconds since 1970.
	instant
	day
	characters
	octets
	array
	object
	// verbatim is JSON text.
	verbatim
)

// shape is what a value is drawn from, and where in the record it is.
type shape struct {
	field *contract.Field
	// guides are the JSON Schemas that the value must meet beyond field. typ is its Avro or Protobuf type, or nil.
	guides []*jsonschema.Value
	typ    *schema.Type
	// name is the value's key, or that of the array which holds it. location is path with its array indexes.
	name, path, location string
	depth                int
	// isMember says that the value has a key, so that it can be absent.
	isMember bool
}

// node is one value of a record. It keeps its shape, so that it can be drawn again.
type node struct {
	shape
	// rules is field, narrowed to the type and the branches that the value was drawn from.
	rules *contract.Field
	// step is what a number must be a multiple of, or nil. branch is typ, or the chosen branch of that union.
	step   *big.Rat
	branch *schema.Type

	kind     kind
	truth    bool
	number   *big.Rat
	text     string
	children []*node
}

var anyValue = &contract.Field{Types: contract.TypeAny, Nullable: true, Optional: true}

func (n *node) isMissing() bool { return n.kind == absent || n.kind == null }
func (n *node) isNumber() bool  { return n != nil && n.kind >= numeric && n.kind <= day }
func (n *node) isText() bool    { return n != nil && (n.kind == characters || n.kind == octets) }

// clear makes the value null or absent, and reports whether its field allows either.
func (n *node) clear() bool {
	switch {
	case n.field.Nullable:
		n.kind = null
	case n.field.Optional && n.isMember:
		n.kind = absent
	default:
		return false
	}
	n.children = nil
	return true
}

func (n *node) member(name string) *node {
	for _, child := range n.children {
		if child.name == name {
			return child
		}
	}
	return nil
}

// addMember adds an absent value under a key.
func (n *node) addMember(name string, s shape) *node {
	s.name, s.path, s.location, s.isMember = name, fieldpath.Key(n.path, name), fieldpath.Key(n.location, name), true
	return n.add(s)
}

// addEntry is addMember for a key that is data, which violations do not name.
func (n *node) addEntry(name string, s shape) *node {
	s.name, s.path, s.location = name, fieldpath.Values(n.path), fieldpath.Values(n.location)
	return n.add(s)
}

func (n *node) addItem(s shape) *node {
	s.name, s.path, s.location = n.name, fieldpath.Items(n.path), n.location+"["+strconv.Itoa(len(n.children))+"]"
	return n.add(s)
}

func (n *node) add(s shape) *node {
	s.field, s.depth = cmp.Or(s.field, anyValue), n.depth+1
	child := &node{shape: s}
	n.children = append(n.children, child)
	return child
}

// setJSON gives n a value from an enum.
func (n *node) setJSON(value json.RawMessage) {
	n.children = nil
	number, isNumber := new(big.Rat).SetString(string(value))
	switch {
	case isNumber:
		n.kind, n.number = numeric, number
	case string(value) == "null":
		n.kind = null
	case json.Unmarshal(value, &n.truth) == nil:
		n.kind = boolean
	case json.Unmarshal(value, &n.text) != nil:
		n.kind, n.text = verbatim, string(value)
	case n.rules.Types == contract.TypeBytes:
		decoded, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(n.text, "=")) // The contract's loader has checked it.
		n.kind, n.text = octets, string(decoded)
	default:
		n.kind = characters
	}
}

func (n *node) appendJSON(b []byte) []byte {
	switch n.kind {
	case absent, null:
		return append(b, "null"...)
	case octets:
		return schema.AppendBytes(b, []byte(n.text))
	case array, object:
		return n.appendChildren(b)
	}
	written, quoted := n.scalar()
	if quoted {
		return append(b, text.JSON(written)...)
	}
	return append(b, written...)
}

func (n *node) appendChildren(b []byte) []byte {
	brackets := "[]"
	if n.kind == object {
		brackets = "{}"
	}
	b = append(b, brackets[0])
	start := len(b)
	for _, child := range n.children {
		if child.kind == absent && n.kind == object {
			continue
		}
		if len(b) > start {
			b = append(b, ',')
		}
		if n.kind == object {
			b = append(append(b, text.JSON(child.name)...), ':')
		}
		b = child.appendJSON(b)
	}
	return append(b, brackets[1])
}

// plainText returns the value as a key or a header has it, or nil if it is missing.
func (n *node) plainText() []byte {
	switch n.kind {
	case absent, null:
		return nil
	case array, object:
		return n.appendJSON(nil)
	}
	written, _ := n.scalar()
	return append([]byte{}, written...)
}

var ticksPerSecond = map[contract.TimeFormat]int64{contract.TimeUnixS: 1, contract.TimeUnixMs: 1e3, contract.TimeUnixUs: 1e6, contract.TimeUnixNs: 1e9}

// scalar returns a value's text, and whether JSON puts it in quotes.
func (n *node) scalar() (written string, quoted bool) {
	switch n.kind {
	case boolean:
		return strconv.FormatBool(n.truth), false
	case numeric:
		return decimalText(n.number), false
	case day:
		return n.time().Format(time.DateOnly), true
	case instant:
		unit := ticksPerSecond[n.rules.TimeFormat]
		if unit != 0 {
			return n.ticks(unit).String(), false
		}
		layout := time.RFC3339Nano
		if n.rules.TimeFormat == contract.TimeLocal {
			layout = "2006-01-02T15:04:05.999999999"
		}
		return n.time().In(locationOf(n.rules.Zone)).Format(layout), true
	}
	return n.text, n.kind != verbatim
}

func decimalText(number *big.Rat) string {
	digits, _ := number.FloatPrec()
	return number.FloatString(digits)
}

// ticks returns the number times unit, rounded down.
func (n *node) ticks(unit int64) *big.Int { return floor(product(n.number, whole(unit))) }

func (n *node) time() time.Time {
	seconds := floor(n.number)
	nanos := floor(product(difference(n.number, new(big.Rat).SetInt(seconds)), whole(1e9)))
	return time.Unix(seconds.Int64(), nanos.Int64()).UTC()
}

func secondsOf(t time.Time) *big.Rat {
	return sum(whole(t.Unix()), big.NewRat(int64(t.Nanosecond()), 1e9))
}

func locationOf(zone string) *time.Location {
	minutes, isOffset := jsonscan.ParseOffset([]byte(zone))
	if isOffset {
		return time.FixedZone(zone, int(minutes)*60)
	}
	location, err := time.LoadLocation(zone)
	if err != nil {
		return time.UTC // The zone is `utc`, since the contract's loader has checked it.
	}
	return location
}
