package validate

import "slices"

// NullField is a field that may be null or absent.
type NullField struct {
	Path string
	// MaxNull is the highest allowed null rate, from 0 to 1, or nil if there is no limit.
	MaxNull *float64
	// Event is the event type among whose records the rate is measured. It is empty if the contract has none.
	Event string
}

// NullCount gives a field's null rate. Nulls is how often the field was null or
// absent, and Total is how often its parent was present.
type NullCount struct{ Nulls, Total int64 }

// nullCounter holds two indexes into Result.counts: how often a field could have
// had a value, and how often it had a non-null value.
type nullCounter struct{ total, present int32 }

// NullFields lists the fields that may be null or absent, in the contract's order.
// A field that several event types have is listed once for each of them.
func (v *Validator) NullFields() []NullField { return slices.Clone(v.nullFields) }

// NullFieldsOf lists the fields that may be null or absent in the records of one event type.
// The empty name stands for the records that have none.
func (v *Validator) NullFieldsOf(event string) []NullField {
	if v.events == nil {
		return v.NullFields()
	}
	index := v.events.names.find([]byte(event))
	if index < 0 {
		return v.events.untyped.NullFields()
	}
	return v.events.validators[index].NullFields()
}

// AddNulls adds the last record's null counts to counts, which has one entry for each
// of the Validator's NullFields, in the same order. It panics if counts is shorter.
func (r *Result) AddNulls(counts []NullCount) {
	if r.validator != nil && !r.validator.event.unlisted {
		r.AddEventNulls(counts[r.validator.event.firstNull:])
	}
}

// AddEventNulls is AddNulls for counts that has one entry for each of the NullFieldsOf the last record's event type.
func (r *Result) AddEventNulls(counts []NullCount) {
	if r.validator == nil {
		return
	}
	for i, counter := range r.validator.nullCounters {
		total := r.counts[counter.total]
		counts[i].Total += total
		counts[i].Nulls += total - r.counts[counter.present]
	}
}
