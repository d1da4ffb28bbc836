package profile

import (
	"slices"

	"contractgateway/contract"
	"contractgateway/validate"
)

// A Sampler sorts records by their event types before it samples them, so that each type has its own novelty filter and
// its own sampling rate. Each function in this file finds a record's place in Batch.events.

// rememberedEvents is the size of a Sampler's cache of those places.
const rememberedEvents = 256

// Select says what is known about the type of the next record. event is zero, or one more than the place of the record's
// type in the contract's events.
func (s *Sampler) Select(event int, headers []validate.Header) {
	s.selected = s.untyped
	if event > 0 || len(headers) > 0 {
		s.selectType(event, headers)
	}
}

func (s *Sampler) selectType(event int, headers []validate.Header) {
	switch {
	case event > 0:
		if s.declared[event-1] == 0 {
			s.declared[event-1] = int32(placeOf(s, s.sorted, s.contract.Events[event-1].Name)) + 1
		}
		s.selected = int(s.declared[event-1]) - 1
	case s.mayFindTypes():
		if header, name := typeHeader(headers); header != "" {
			s.selected = placeOf(s, sorting{by: contract.EventType{Header: header}, envelope: s.sorted.envelope}, name)
		}
	}
}

func (s *Sampler) mayFindTypes() bool {
	return !s.sorted.declared && s.sorted.envelope != contract.EnvelopeDebezium
}

// placeOfJSON returns the place of a record that is JSON, or of a row.
func (s *Sampler) placeOfJSON(value []byte, envelope contract.Envelope) int {
	if envelope == contract.EnvelopeDebezium && !s.sorted.declared {
		return placeOf(s, sorting{envelope: envelope}, "")
	}
	if s.field != nil {
		return placeOf(s, sorting{by: s.field.By, envelope: envelope}, scalarText(valueAt(value, s.field.keys)))
	}
	if envelope == s.sorted.envelope {
		return s.selected
	}
	l := s.batch.events[s.selected].label
	l.envelope = envelope
	return placeOf(s, l.sorting, l.name)
}

// placeOf returns the place of the current key's records that have one label.
func placeOf[Name string | []byte](s *Sampler, sorted sorting, name Name) int {
	hash := len(sorted.envelope)
	if last := len(name) - 1; last >= 0 {
		hash += last*67 + int(name[0])*5 + int(name[last/2])*29 + int(name[max(last-1, 0)])*11 + int(name[last])
	} else {
		sorted = sorted.untyped()
	}
	events, slot := s.batch.events, &s.places[uint(hash)%rememberedEvents]
	if at := int(*slot); at < len(events) && events[at].name == string(name) && events[at].keyIndex == s.keyIndex && events[at].sorting == sorted {
		return at
	}
	view := s.batch.keys[s.keyIndex].view
	state := find(view.byName[string(name)], sorted)
	for at := range events {
		if e := &events[at]; e.state == state && e.keyIndex == s.keyIndex && (state != nil || e.name == string(name) && e.sorting == sorted) {
			*slot = uint16(at)
			return at
		}
	}
	isRefused := len(name) > 0 && (len(events) >= maxBatchEvents ||
		state == nil && !sorted.declared && (view.found >= maxFoundTypes || len(name) > maxTypeName || !s.accepts(sorted.by, string(name))))
	if isRefused {
		return placeOf(s, sorted, "")
	}
	// Reset has cleared the element, so that it need not be written as a whole.
	*slot, s.batch.events = uint16(len(events)), slices.Grow(events, 1)[:len(events)+1]
	added := &s.batch.events[len(events)]
	added.keyIndex, added.state, added.sorting = s.keyIndex, state, sorted
	if state == nil {
		added.name = string(name)
	} else {
		added.name = state.name
		added.filter, added.skip = state.sampling(s.now.Unix())
	}
	return len(events)
}

// accepts reports whether a value that no contract declares may name an event type.
func (s *Sampler) accepts(by contract.EventType, name string) bool {
	if by.Field != "" {
		return s.field.accepts(name)
	}
	return isTypeName(name, conventionalField)
}

// beginSorting prepares to sort the records of one key, under a contract or, if c is nil, without one.
func (s *Sampler) beginSorting(c *contract.Contract) {
	s.contract, s.sorted, s.field = c, sorting{}, nil
	if c != nil {
		s.sorted = sorting{by: c.EventType, declared: len(c.Events) > 0, envelope: c.Envelope}
		s.declared = slices.Grow(s.declared[:0], len(c.Events))[:len(c.Events)]
		clear(s.declared)
	}
	if s.mayFindTypes() {
		s.field = s.batch.keys[s.keyIndex].view.field
	}
	s.untyped = placeOf(s, s.sorted, "")
	s.selected = s.untyped
}
