package protobuf

import (
	"maps"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/internal/format/schema"
)

// A record's JSON may have baseOutput bytes, and outputPerByte more for each byte of the record.
// Without a limit, every two bytes of a list could stand for a message with thousands of omitted fields.
const (
	baseOutput    = 8 << 20
	outputPerByte = 64
)

// AppendJSON appends a record's canonical JSON to dst. If the record is malformed, it returns dst and a *schema.Error.
func AppendJSON(dst []byte, s *schema.Schema, payload []byte) ([]byte, error) {
	return appendItems(dst, s.Root, payload, []item{{end: len(payload)}})
}

func appendItems(dst []byte, t *schema.Type, payload []byte, items []item) ([]byte, error) {
	r := renderer{
		payload: payload,
		out:     dst,
		limit:   len(dst) + MaxJSON(len(payload)),
		fields:  map[*schema.Type]map[protowire.Number]*schema.Field{},
		symbols: map[*schema.Type]map[int32]string{},
		entries: map[*schema.Type]*schema.Type{},
	}
	err := r.value(t, items, 0)
	if err != nil {
		return dst, err
	}
	return r.out, nil
}

type renderer struct {
	payload, out []byte
	// limit is the most that out may hold. Discarded output lowers it, so that it bounds the time too.
	limit int
	// discarding is set inside a value that a later one replaced, which must be well formed but may be incomplete.
	discarding bool

	// These index the types that the record has used so far.
	fields  map[*schema.Type]map[protowire.Number]*schema.Field
	symbols map[*schema.Type]map[int32]string
	entries map[*schema.Type]*schema.Type
}

// message is the merged content of all the parts of one message.
type message struct {
	offset, depth int
	items         map[*schema.Field][]item
	// unknown holds the last value of each number that the schema lacks, or that has the wrong wire type.
	unknown map[protowire.Number]item
}

// gather sorts the fields in a message's parts, and keeps only the last member of each oneof.
func (r *renderer) gather(t *schema.Type, parts []item, depth int) (message, error) {
	m := message{offset: last(parts).start, depth: depth, items: map[*schema.Field][]item{}, unknown: map[protowire.Number]item{}}
	if depth > schema.MaxDepth {
		return m, tooDeep(m.offset)
	}
	fields := r.fieldsOf(t)
	chosen := map[int]*schema.Field{}
	for _, part := range parts {
		for at := part.start; at < part.end; {
			found, next, err := readField(r.payload[:part.end], at, depth)
			if err != nil {
				return m, err
			}
			if found.wire == protowire.EndGroupType {
				return m, malformed(at, "a group ends that never began")
			}
			at = next
			f := fields[found.number]
			if f == nil || !accepts(f, found.wire) {
				m.unknown[found.number] = found
				continue
			}
			if f.Oneof != 0 {
				earlier := chosen[f.Oneof]
				chosen[f.Oneof] = f
				if earlier != nil && earlier != f {
					err = r.discard(earlier.Type, m.items[earlier], depth)
					delete(m.items, earlier)
				}
			}
			if err != nil {
				return m, err
			}
			m.items[f] = append(m.items[f], found)
		}
	}
	return m, nil
}

func (r *renderer) fieldsOf(t *schema.Type) map[protowire.Number]*schema.Field {
	if r.fields[t] == nil {
		r.fields[t] = map[protowire.Number]*schema.Field{}
		for _, f := range t.Fields {
			r.fields[t][protowire.Number(f.Number)] = f
		}
	}
	return r.fields[t]
}

func last(items []item) item {
	if len(items) == 0 {
		return item{}
	}
	return items[len(items)-1]
}

// discard checks a value without keeping its JSON.
func (r *renderer) discard(t *schema.Type, items []item, depth int) error {
	mark, before := len(r.out), r.discarding
	r.discarding = true
	err := r.value(t, items, depth)
	r.limit -= len(r.out) - mark
	r.out, r.discarding = r.out[:mark], before
	return err
}

// value writes what the occurrences of one field add up to, inside a message at the given depth.
func (r *renderer) value(t *schema.Type, items []item, depth int) (err error) {
	switch t.Kind {
	case schema.Record:
		err = r.record(t, items, depth+1)
	case schema.Array:
		err = r.list(t.Elem, items, depth)
	case schema.Map:
		err = r.mapValue(t, items, depth+1)
	default:
		err = r.lastScalar(t, items)
	}
	if err == nil && len(r.out) > r.limit {
		return malformed(last(items).start, "the record grows too large as JSON")
	}
	return err
}

func (r *renderer) record(t *schema.Type, parts []item, depth int) error {
	m, err := r.gather(t, parts, depth)
	if err != nil {
		return err
	}
	if t.Logical != schema.Plain && !r.discarding && r.isSingleValue(t, m) {
		return r.wellKnown(t, m)
	}
	r.out = append(r.out, '{')
	for _, f := range t.Fields {
		items := m.items[f]
		r.out = append(schema.AppendString(r.out, []byte(f.Name)), ':')
		switch {
		case len(items) == 0 && f.Required && !r.discarding:
			err = malformed(m.offset, "the required field %s.%s is missing", t.Name, f.Name)
		case len(items) == 0 && f.HasPresence:
			r.out = append(r.out, "null"...)
		default:
			err = r.value(f.Type, items, depth)
		}
		if err != nil {
			return err
		}
		r.out = append(r.out, ',')
	}
	for _, number := range slices.Sorted(maps.Keys(m.unknown)) {
		r.out = strconv.AppendInt(append(r.out, `"#`...), int64(number), 10)
		r.out = append(schema.AppendBytes(append(r.out, `":`...), r.bytes(m.unknown[number])), ',')
	}
	r.end('}')
	return nil
}

// end closes an object or an array, in place of the comma after its last member.
func (r *renderer) end(bracket byte) {
	if r.out[len(r.out)-1] == ',' {
		r.out = r.out[:len(r.out)-1]
	}
	r.out = append(r.out, bracket)
}

func (r *renderer) list(t *schema.Type, items []item, depth int) error {
	r.out = append(r.out, '[')
	for i, found := range items {
		var err error
		if found.wire == protowire.BytesType && wireType(t) != protowire.BytesType {
			err = r.packed(t, found)
		} else {
			err = r.value(t, items[i:i+1], depth)
			r.out = append(r.out, ',')
		}
		if err != nil {
			return err
		}
	}
	r.end(']')
	return nil
}

func (r *renderer) packed(t *schema.Type, run item) error {
	for at := run.start; at < run.end; {
		found, err := readValue(r.payload[:run.end], at, run.number, wireType(t))
		if err != nil {
			return err
		}
		err = r.value(t, []item{found}, 0)
		if err != nil {
			return err
		}
		r.out = append(r.out, ',')
		at = found.end
	}
	return nil
}

// mapValue writes each key once, with its last value, in the order in which the keys first appear.
func (r *renderer) mapValue(t *schema.Type, items []item, depth int) error {
	var keys []string
	values := map[string][]item{}
	for i := range items {
		key, value, err := r.entry(t, items[i:i+1], depth)
		if err != nil {
			return err
		}
		earlier, repeated := values[key]
		values[key] = value
		if !repeated {
			keys = append(keys, key)
			continue
		}
		err = r.discard(t.Elem, earlier, depth)
		if err != nil {
			return err
		}
	}
	r.out = append(r.out, '{')
	for _, key := range keys {
		r.out = append(append(r.out, key...), ':')
		err := r.value(t.Elem, values[key], depth)
		if err != nil {
			return err
		}
		r.out = append(r.out, ',')
	}
	r.end('}')
	return nil
}

// entry returns a map entry's key as a JSON string, and the occurrences of its value. Decoders drop its other fields.
func (r *renderer) entry(t *schema.Type, parts []item, depth int) (string, []item, error) {
	if r.entries[t] == nil {
		r.entries[t] = &schema.Type{Fields: []*schema.Field{{Number: 1, Type: t.Key}, {Number: 2, Type: t.Elem}}}
	}
	fields := r.entries[t].Fields
	m, err := r.gather(r.entries[t], parts, depth)
	if err != nil {
		return "", nil, err
	}
	for _, f := range fields {
		stray, found := m.unknown[protowire.Number(f.Number)]
		if found {
			return "", nil, malformed(stray.start, "a map entry's key or value has the wrong wire type")
		}
	}
	mark := len(r.out)
	err = r.lastScalar(t.Key, m.items[fields[0]])
	key := string(r.out[mark:])
	r.out = r.out[:mark]
	if t.Key.Kind != schema.String {
		key = `"` + key + `"`
	}
	return key, m.items[fields[1]], err
}
