package gate

import (
	"cmp"
	"fmt"

	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/schema"
	"contractgateway/validate"
)

// keyMemo caches the plan for the last key that had a writer schema.
type keyMemo struct {
	writer  *schema.Schema
	version *Version
	plan    *validate.KeyPlan
}

// hasWrittenKey reports whether a version's keys can be read only with their writer schema.
func hasWrittenKey(v *Version) bool {
	return v.Contract.Key != nil && len(v.Contract.Key.Fields) > 0 && IsBinary(v.Contract)
}

func (r *Record) keyFrame() (confluent.Frame, error) {
	return confluent.Parse(r.Key, r.Header(validate.KeySchemaHeader))
}

// keyVersions returns the versions under which a record's key may be checked. named is the version that pick found.
func (r *Rules) keyVersions(rec *Record, named *Version) []Version {
	if named == nil || rec.lacksVersion() && r.ReadsIDs() {
		return r.Versions
	}
	for i := range r.Versions {
		if &r.Versions[i] == named {
			return r.Versions[i : i+1]
		}
	}
	return nil
}

// looksUpKey reports whether the schema id of a record's key, if it has one, may be needed.
func (r *Rules) looksUpKey(rec *Record, named *Version) bool {
	if rec.Value != nil {
		// Every version that reads the ids of keys needs one in the value too.
		_, err := confluent.Parse(rec.Value, rec.SchemaID)
		if err != nil {
			return false
		}
	}
	return anyVersion(r.keyVersions(rec, named), hasWrittenKey)
}

func anyVersion(versions []Version, holds func(*Version) bool) bool {
	for i := range versions {
		if holds(&versions[i]) {
			return true
		}
	}
	return false
}

// awaitKey marks the current record as pending if the schema of its key is needed, and has not been looked up.
func (g *Gate) awaitKey(rec *Record, named *Version) {
	w := &g.written
	needed := false
	if rec.Value == nil {
		needed = g.rules.looksUpKey(rec, named)
	} else if version := cmp.Or(w.chosen, named); version != nil {
		needed = w.fault == nil && hasWrittenKey(version)
	}
	if !needed {
		return
	}
	frame, err := rec.keyFrame()
	if err == nil && g.entryOf(frame.ID) == (schema.Entry{}) {
		w.pending = true
	}
}

var (
	unframedKey = &validate.Violation{
		Code: validate.CodeMalformed, Expected: "the id of a registered schema", Found: "no schema id",
		Message: "the key has no schema id, either before it or in the header " + validate.KeySchemaHeader + "; write it with the same serializer as the value",
	}
	badKeyIndexes = &validate.Violation{
		Code: validate.CodeMalformed, Expected: badIndexes[0].Expected, Found: badIndexes[0].Found, Message: "in the key, " + badIndexes[0].Message,
	}
)

// decodeKey returns a key without its framing, and adds to e how a version must read it.
func (g *Gate) decodeKey(v *Version, rec *Record, e *validate.Encoding) []byte {
	frame, err := rec.keyFrame()
	if err != nil {
		e.KeyFault = unframedKey
		return rec.Key
	}
	entry := g.entryOf(frame.ID)
	if entry.File == nil {
		e.KeyFault = &validate.Violation{
			Code: validate.CodeUnknownSchema, Expected: "the id of a registered schema", Found: "an id without a usable schema",
			Message: "in the key, " + cmp.Or(entry.Problem, pendingSchema[0].Message),
		}
		return rec.Key
	}
	writer, payload, _ := g.selectSchema(&frame, entry.File)
	switch {
	case writer == nil:
		e.KeyFault = badKeyIndexes
		return rec.Key
	case writer.Format != formatOf(v.Contract):
		wanted, found := string(formatOf(v.Contract)), string(writer.Format)
		e.KeyFault = &validate.Violation{
			Code: validate.CodeMalformed, Expected: wanted, Found: found,
			Message: fmt.Sprintf("the key's schema is in the format %s, but version %s of the contract takes %s", found, v.Name, wanted),
		}
		return rec.Key
	case g.keyMemo.writer != writer || g.keyMemo.version != v:
		g.keyMemo = keyMemo{writer, v, v.pairedWith(writer).keyPlan()}
	}
	e.Key = g.keyMemo.plan
	return payload
}

// judgeTombstoneKey returns the violations of a tombstone's key. A tombstone has no schema id to choose a version by,
// and often no version header. Its key then passes if any version that it could belong to accepts it.
func (g *Gate) judgeTombstoneKey(rec *Record) []validate.Violation {
	versions := g.rules.keyVersions(rec, g.version)
	accepts := func(v *Version) bool {
		return v.Contract.Key == nil || g.validateWhole(v, rec, nil, validate.Encoding{})
	}
	if len(versions) == 0 || anyVersion(versions, accepts) {
		return nil
	}
	if len(versions) > 1 && g.version != nil {
		accepts(g.version)
	}
	return g.result.Violations
}

// validateWhole checks a record with its key and headers. payload is its value without any framing.
func (g *Gate) validateWhole(v *Version, rec *Record, payload []byte, e validate.Encoding) bool {
	whole := validate.Record{Key: rec.Key, Value: payload, Headers: rec.Headers}
	if rec.Key != nil && hasWrittenKey(v) {
		whole.Key = g.decodeKey(v, rec, &e)
	}
	return v.Validator.ValidateEncoded(&whole, e, &g.result)
}
