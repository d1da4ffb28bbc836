package gate

// Before the gate judges a record, it reads the record's framing and finds its writer schema.

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/schema"
	"contractgateway/validate"
)

// written is what a record's framing says about it. It is empty for JSON whose id, if any, is not looked up.
type written struct {
	// framed says that the record has a schema id. payload is the value without its framing.
	framed  bool
	payload []byte
	// pending says that the id, or the id of a key that must be read, has not been looked up yet.
	pending bool
	// unchecked says that the record fell back on an opaque version because its id has not been looked up yet.
	unchecked bool
	writer    *schema.Schema
	// slot is the writer's place in the memo.
	slot int
	// chosen replaces the version that the header selects, unless it is nil.
	chosen *Version
	// plan is nil for JSON.
	plan *validate.Plan
	// fault is the violation of a record that cannot be read at all.
	fault []validate.Violation
}

// isUnread reports whether the record's value cannot be validated.
func (w *written) isUnread() bool { return w.pending || w.fault != nil }

// ReadsIDs reports whether the rules may need to look up a record's schema id.
func (r *Rules) ReadsIDs() bool {
	if len(r.Versions) == 0 {
		return r.Schemas != nil && !r.Enforced()
	}
	return slices.ContainsFunc(r.Versions, func(v Version) bool { return r.readsIDsOf(v.Contract) })
}

func (r *Rules) readsIDsOf(c *contract.Contract) bool {
	return takesIDs(c) && (r.Schemas != nil || IsBinary(c))
}

// readsFraming reports whether any of the topic's records needs findWriter.
func (r *Rules) readsFraming() bool {
	return r.ReadsIDs() || slices.ContainsFunc(r.Versions, func(v Version) bool { return v.Contract.Framing != "" })
}

// looksUp reports whether a record's schema id, if it has one, is looked up. named is the version that pick found.
func (r *Rules) looksUp(rec *Record, frame *confluent.Frame, named *Version) bool {
	switch {
	case frame.ID.IsGUID && !frame.InHeader && (len(r.Versions) == 0 || isOpaque(named)):
		return false // Nothing says that the value is framed, so its bytes must not be sent to the Schema Registry.
	case len(r.Versions) == 0:
		return r.ReadsIDs()
	case !rec.lacksVersion():
		return named != nil && r.readsIDsOf(named.Contract)
	case named != nil && !takesIDs(named.Contract) && IsBinary(named.Contract):
		return false // The default version's bare values may look like framed ones.
	case r.Schemas == nil:
		return named != nil && r.readsIDsOf(named.Contract)
	}
	return r.ReadsIDs()
}

func (r *Record) lacksVersion() bool {
	return len(r.Version) <= maxName && len(bytes.TrimSpace(r.Version)) == 0
}

// findWriter sets g.written. named is the version that pick finds for the record.
func (g *Gate) findWriter(rec *Record, named *Version) {
	w := &g.written
	*w = written{}
	if rec.Value == nil {
		return
	}
	if named != nil && IsBinary(named.Contract) && !takesIDs(named.Contract) {
		w.writer, w.slot = named.bareWriter(rec)
		w.payload = rec.Value
		if w.writer != nil {
			g.pair(named, false)
		}
		return
	}
	frame, err := confluent.Parse(rec.Value, rec.SchemaID)
	switch {
	case err == nil && g.rules.looksUp(rec, &frame, named):
		if isOpaque(named) {
			g.readOptionalFrame(&frame, named)
		} else {
			g.readFrame(rec, &frame, named)
		}
	case named == nil:
	case named.Contract.Framing == contract.FramingConfluent && err != nil:
		w.fault = framingFault(rec, validate.CodeMalformed, "no schema id", err.Error())
	case named.Contract.Framing == contract.FramingConfluent:
		w.framed, w.payload = true, frame.Payload
	case named.Contract.Framing == contract.FramingNone && (err == nil || rec.SchemaHeader):
		w.fault = unwantedID
	}
}

var unwantedID = violation(validate.CodeMalformed, "no framing", "a schema id", "the record has a schema id, but its contract says `framing: none`")

func (g *Gate) readFrame(rec *Record, frame *confluent.Frame, named *Version) {
	w := &g.written
	w.framed, w.payload = true, frame.Payload
	entry, byID := g.entryOf(frame.ID), len(g.rules.Versions) > 0 && rec.lacksVersion()
	switch {
	case entry == schema.Entry{}:
		w.pending = true
		return
	case entry.File == nil:
		w.fault = framingFault(rec, validate.CodeUnknownSchema, "an id without a usable schema", entry.Problem)
	default:
		g.selectWriter(frame, entry.File)
	}
	switch {
	case w.writer != nil:
		g.pair(named, byID)
	case byID:
		w.chosen = g.rules.lastResort()
	}
}

// readOptionalFrame is readFrame for a record that falls back on an opaque version. Its value may only look framed,
// so no fault of its id counts against it.
func (g *Gate) readOptionalFrame(frame *confluent.Frame, opaque *Version) {
	w, entry := &g.written, g.entryOf(frame.ID)
	if entry.File != nil {
		w.framed, w.payload = true, frame.Payload
		g.selectWriter(frame, entry.File)
	}
	if w.writer != nil {
		g.pair(opaque, true)
	}
	if w.writer == nil || isOpaque(w.chosen) {
		*w = written{unchecked: entry == schema.Entry{}}
	}
}

func (g *Gate) selectWriter(frame *confluent.Frame, file *schema.File) {
	w := &g.written
	w.writer, w.payload, w.slot = g.selectSchema(frame, file)
	if w.writer == nil {
		w.fault = badIndexes
	}
}

// selectSchema finds the schema of a key or a value in its file, or returns nil. Only a Protobuf file has several.
func (g *Gate) selectSchema(frame *confluent.Frame, file *schema.File) (writer *schema.Schema, payload []byte, slot int) {
	var indexes []int
	var err error
	payload, slot = frame.Payload, slotOf(frame.ID)
	if file.Source.Format == schema.Protobuf {
		indexes, payload, err = frame.Indexes(&g.indexes)
	}
	if err != nil {
		return nil, nil, 0
	}
	for _, index := range indexes {
		slot += index
	}
	writer, _ = file.Select(indexes) // The writer is nil after an error.
	return writer, payload, slot
}

// badIndexes also covers indexes that name no message, because that is how the start of a message without any often reads.
var badIndexes = violation(validate.CodeMalformed, "the indexes of one of the schema's messages", "no such indexes", confluent.ErrIndexes.Error())

// pair finds the version and the plan for the record's writer schema. byID says that the schema decides the version.
func (g *Gate) pair(named *Version, byID bool) {
	w := &g.written
	m := g.memo.pairAt(w.slot)
	if m.writer != w.writer || m.named != named || (m.chosen != nil) != byID {
		m.writer, m.named, m.chosen, m.plan = w.writer, named, nil, nil
		version := named
		if byID {
			var isNew bool
			version, isNew = g.rules.choose(w.writer)
			m.chosen = version
			if isNew && g.StoresChoices {
				g.rules.Schemas.Chose(cmp.Or(g.rules.Family, g.rules.Topic), w.writer.Fingerprint(), version.Name)
			}
		}
		if version != nil && IsBinary(version.Contract) && formatOf(version.Contract) == w.writer.Format {
			m.plan = version.pairedWith(w.writer).plan()
		}
	}
	w.chosen, w.plan = m.chosen, m.plan
	if byID {
		named = m.chosen
	}
	switch {
	case named == nil:
	case formatOf(named.Contract) != w.writer.Format:
		wanted, found := string(formatOf(named.Contract)), string(w.writer.Format)
		w.fault = violation(validate.CodeMalformed, wanted, found,
			fmt.Sprintf("the record's schema is in the format %s, but version %s of the contract takes %s", found, named.Name, wanted))
	case w.framed && !takesIDs(named.Contract):
		w.fault = unwantedID
	}
}

// framingFault is the violation of a record without a usable schema id. It names any other framing that the record seems to have.
func framingFault(rec *Record, code validate.Code, found, cause string) []validate.Violation {
	other := confluent.OtherFraming(rec.Value, rec.SchemaHeader && rec.SchemaID == nil)
	if other != "" && rec.SchemaID == nil {
		found, cause = other, cause+"; the value looks like "+other+", but the contract takes Confluent's framing"
	}
	return violation(code, "the id of a registered schema", found, cause)
}

// pendingSchema explains a Retry. It is also the violation of a record whose producer cannot be told to retry.
var pendingSchema = violation(validate.CodeUnknownSchema, "a schema that can be looked up", "an id that could not be looked up",
	"the record's schema could not be looked up, so the record was not checked; it may be good")

// judgeUnread returns the violations of a record whose value is not validated, because it is pending or has a fault.
func (g *Gate) judgeUnread(rec *Record) []validate.Violation {
	w := &g.written
	g.result.Rewritten = nil
	switch {
	case w.pending && g.mayBlock():
		return pendingSchema
	case w.pending:
		g.verdict.Unchecked = true
		g.line.Unchecked++
	case !w.framed && formatOf(g.version.Contract) == schema.JSON:
		g.validateUnpaired(g.version, rec) // `strip` still applies to a bad record that is written.
	}
	return w.fault
}
