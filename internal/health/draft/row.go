package draft

import (
	"fmt"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/profile"
)

// envelopeNotes says what a draft makes of the records' envelope. It also returns the number of records that the draft
// would reject because they have another envelope.
func envelopeNotes(p *profile.Profile) (notes []string, rejected int64) {
	switch p.Envelope {
	case contract.EnvelopeDebezium:
		notes = append(notes, "The records are Debezium change events, so the fields describe the row. Deletes are not counted.")
	case contract.EnvelopeConnect:
		notes = append(notes, "The records are in Kafka Connect's wrapper, so the fields describe its payload.")
	}
	if p.Envelope == contract.EnvelopeDebezium && !slices.ContainsFunc(p.Root.Fields, func(n *profile.Node) bool { return n.Column != nil }) {
		notes = append(notes, "The types come from the values, so check any decimal, date or timestamp column.")
	}
	for aside := p.Aside; aside != nil; aside = aside.Aside {
		if aside.HoldsWholeEnvelopes() {
			notes = append(notes, fmt.Sprintf("It leaves out %s from before the envelope was known.", text.Count(aside.Records, "record")))
			continue
		}
		rejected += aside.Records
	}
	if rejected > 0 {
		notes = append(notes, fmt.Sprintf("It would reject %s whose envelope is not that of the others.", text.Count(rejected, "record")))
	}
	return notes, rejected
}

// takeColumnType gives f the type that a schema declares for the values of n, provided that they all have that type.
func takeColumnType(f *contract.Field, n *profile.Node) {
	if n.Column == nil {
		return
	}
	c := &n.Counts
	fitting, isKnown := map[contract.Types]int64{
		contract.TypeBoolean: c.Boolean, contract.TypeInt32: c.Int32, contract.TypeInt64: c.Int32 + c.Int64,
		contract.TypeNumber: c.Numeric(), contract.TypeDecimal: c.Numeric(), contract.TypeString: c.Textual(), contract.TypeBytes: c.String,
		contract.TypeUUID: c.UUID, contract.TypeDate: c.Date, contract.TypeTimestamp: c.Timestamp,
		contract.TypeArray: c.Array, contract.TypeMap: c.Object,
	}[n.Column.Types]
	if !isKnown || fitting < c.Present()-c.Unavailable {
		return
	}
	f.Types = n.Column.Types
	if f.Types != contract.TypeTimestamp {
		f.TimeFormat = ""
	}
	if scale := n.Column.Scale; scale != nil && f.Types == contract.TypeDecimal {
		f.Scale = new(max(*scale, 0))
	}
}
