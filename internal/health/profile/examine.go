package profile

import (
	"math"
	"slices"
	"strconv"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/connect"
	"contractgateway/internal/format/jsonscan"
	"contractgateway/validate"
)

// examiner adds a record's values to a profile.
type examiner struct {
	profile *Profile
	arrival time.Time
	// weight is the number of records that this sampled record represents.
	weight int64
	// grew is true if the record added a field to the profile.
	grew   bool
	text   []byte
	result validate.Result

	// scalars and parts are the possible discriminators of the record at hand, and the profiles of its types.
	scalars []scalar
	parts   []typedPart
	// alone describes only the record at hand. It and rows are nil until they are needed.
	alone *Profile
	rows  *rowReader
}

// describe adds a record's values to p.Root. It assumes valid JSON, so anyJSON must check the record first.
func (e *examiner) describe(p *Profile, r *sample) {
	if p.paths == 0 {
		p.enforceLimits()
	}
	e.profile, e.arrival, e.weight, e.grew = p, r.arrival, r.weight, false
	e.value(&p.Root, r.value, 0, 0)
	e.profile = nil
	if r.columns != nil {
		p.Root.addColumns(r.columns)
	}
	if e.grew {
		p.enforceLimits()
	}
}

// value adds the JSON value at b[i] to n, and returns the index of the next token.
func (e *examiner) value(n *Node, b []byte, i, depth int) int {
	i = jsonscan.Space(b, i)
	end := i + len("null")
	switch b[i] {
	case 'n':
		n.Counts.Null += e.weight
	case 't':
		n.Counts.Boolean += e.weight
	case 'f':
		n.Counts.Boolean += e.weight
		end++
	case '"':
		var text []byte
		text, end = e.string(b, i)
		e.addText(n, text)
	case '{':
		n.Counts.Object += e.weight
		end = e.object(n, b, i, depth)
	case '[':
		n.Counts.Array += e.weight
		end = e.array(n, b, i, depth)
	default:
		var plain bool
		end, plain, _ = jsonscan.Number(b, i)
		e.addNumber(n, b[i:end], plain)
	}
	return jsonscan.Space(b, end)
}

// string returns the unescaped text of the JSON string at b[i]. The text is valid until the next call.
func (e *examiner) string(b []byte, i int) (text []byte, end int) {
	end, escaped, _ := jsonscan.String(b, i)
	if !escaped {
		return b[i+1 : end-1], end
	}
	e.text = jsonscan.Unescape(e.text[:0], b[i+1:end-1])
	return e.text, end
}

// enters reports whether the limits allow profiling the contents of an object or array at n. If not, it sets n.Deep.
func (e *examiner) enters(n *Node, depth int) bool {
	n.Deep = n.Deep || depth == MaxDepth || n.children() == 0 && e.profile.paths >= maxPaths
	return !n.Deep
}

// element returns the node for an array's items or a map's values, and creates it if necessary.
func (e *examiner) element(n **Node) *Node {
	if *n == nil {
		e.profile.paths++
	}
	return ensure(n)
}

func (e *examiner) array(n *Node, b []byte, i, depth int) int {
	if !e.enters(n, depth) {
		return valueEnd(b, i)
	}
	for i = jsonscan.Space(b, i+1); b[i] != ']'; {
		i = e.value(e.element(&n.Items), b, i, depth+1)
		if b[i] == ',' {
			i++
		}
	}
	return i + 1
}

func (e *examiner) object(n *Node, b []byte, i, depth int) int {
	if !e.enters(n, depth) {
		return valueEnd(b, i)
	}
	next, ordered := 0, true
	for i = jsonscan.Space(b, i+1); b[i] != '}'; {
		key, end := e.string(b, i)
		var member *Node
		if at := e.field(n, key, next); at < 0 {
			member = e.element(&n.Values)
		} else {
			member, ordered, next = n.Fields[at], ordered && at >= next, at+1
		}
		i = e.value(member, b, jsonscan.Space(b, end)+1, depth+1)
		if b[i] == ',' {
			i = jsonscan.Space(b, i+1)
		}
	}
	if !ordered {
		n.Reordered += e.weight
	}
	return i + 1
}

// field returns the index of key in n.Fields, or -1 if the key is data. It adds a field for a new key. The search
// starts at next, because keys usually keep their order.
func (e *examiner) field(n *Node, key []byte, next int) int {
	for _, from := range [...]int{next, 0} {
		for at := from; at < len(n.Fields); at++ {
			if n.Fields[at].Name == string(key) {
				return at
			}
		}
	}
	if n.Churn.covers(key) {
		return -1
	}
	if len(n.Fields) >= maxFields || e.profile.paths >= maxPaths {
		n.Churn = AllKeys
		return -1
	}
	n.Fields = slices.Insert(n.Fields, next, &Node{Name: string(key)})
	e.profile.paths++
	e.grew = true
	return next
}

func (e *examiner) addText(n *Node, text []byte) {
	var t jsonscan.Timestamp
	switch {
	case string(text) == connect.Placeholder && e.profile.Envelope == contract.EnvelopeDebezium:
		n.Counts.Unavailable += e.weight
		return
	case jsonscan.IsUUID(text):
		n.Counts.UUID += e.weight
	case jsonscan.IsDate(text):
		n.Counts.Date += e.weight
	case t.Parse(text):
		if offset, written := t.Offset(); written {
			n.Counts.Timestamp += e.weight
			ensure(&n.Times).addOffset(offset, e.weight)
		} else {
			n.Counts.Local += e.weight
		}
		e.addTime(n, t.Time(time.UTC))
	case t.ParseISO8601(text):
		offset, _ := t.Offset()
		n.Counts.ISO8601 += e.weight
		ensure(&n.Times).addOffset(offset, e.weight)
		e.addTime(n, t.Time(time.UTC))
	default:
		n.Counts.String += e.weight
	}
	n.addToken(text, e.weight)
}

// A number counts as a possible Unix time if it falls between the years 2000 and 2100.
const firstUnix, lastUnix = 946_684_800, 4_102_444_800

var unixUnits = [...]struct {
	format    contract.TimeFormat
	perSecond float64
}{{contract.TimeUnixS, 1}, {contract.TimeUnixMs, 1e3}, {contract.TimeUnixUs, 1e6}, {contract.TimeUnixNs, 1e9}}

func (e *examiner) addNumber(n *Node, text []byte, plain bool) {
	whole, fits := int64(0), false
	if plain {
		whole, fits = jsonscan.ParseDecimal(text).Int64()
	}
	value := float64(whole)
	switch {
	case fits && whole >= math.MinInt32 && whole <= math.MaxInt32:
		n.Counts.Int32 += e.weight
	case fits:
		n.Counts.Int64 += e.weight
	case plain:
		n.Counts.Integer += e.weight
	default:
		n.Counts.Number += e.weight
	}
	if !fits {
		value, _ = strconv.ParseFloat(string(text), 64) // Overflow gives an infinity, which the histogram clamps.
	}
	ensure(&n.Numbers).add(value, e.weight)
	for _, unit := range unixUnits {
		if seconds := value / unit.perSecond; seconds >= firstUnix && seconds < lastUnix {
			increase(&ensure(&n.Times).Units, unit.format, e.weight)
			e.addTime(n, time.UnixMilli(int64(math.Round(seconds*1e3))))
		}
	}
}

func (e *examiner) addTime(n *Node, at time.Time) {
	times := ensure(&n.Times)
	if e.arrival.IsZero() {
		times.Instants.add(at, maxInstants)
	} else {
		times.Lag.add(e.arrival.Sub(at), e.weight)
	}
}
