package validate

import (
	"cmp"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/connect"
	"contractgateway/internal/format/schema"
)

// KeySchemaHeader is the header in which Confluent's serializers can name the schema of a record's key.
const KeySchemaHeader = "__key_schema_id"

// keyCheck checks a record's key.
type keyCheck struct {
	validator *Validator
	// binary says that a key with fields is Avro or Protobuf.
	binary bool
	// enveloped says that Kafka Connect wrote the key. expected then says how its values are read.
	enveloped bool
	expected  *connect.Expected
	// forRules says that rules may read the key, so that they need it as JSON.
	forRules bool
}

func compileKey(c *contract.Contract, opts Options, forRules bool) (*keyCheck, error) {
	// A key decides its record's partition, so it is never stripped.
	if cmp.Or(opts.UnknownFields, c.Policy.UnknownFields) == contract.UnknownForbid {
		opts.UnknownFields = contract.UnknownForbid
	} else {
		opts.UnknownFields = contract.UnknownAllow
	}
	v, err := compilePart(fieldpath.RecordKey, *c.Key, opts)
	k := &keyCheck{validator: v, binary: c.Format.Binary(), enveloped: c.Envelope != "", forRules: forRules}
	if k.enveloped {
		k.expected = expectedOf(c.Key)
	}
	return k, err
}

// KeyPlan checks the keys of one Avro or Protobuf writer schema.
// It is for the gateway's own packages, and is not part of the stable API.
type KeyPlan struct{ plan *Plan }

// KeyPlan compiles the plan for framed keys of a writer schema. The contract must have a key with fields.
// It is for the gateway's own packages, and is not part of the stable API.
func (v *Validator) KeyPlan(writer *schema.Schema) *KeyPlan {
	return &KeyPlan{v.parts.key.validator.Plan(writer, true)}
}

// check leaves the key's violations in part. It returns the key as rules read it, or nil if the key is null or bad.
func (k *keyCheck) check(rec *Record, e *Encoding, part *partState) []byte {
	n, key := k.validator.root, rec.Key
	switch {
	case key == nil || len(n.fields) == 0:
		part.reset(k.validator, len(key))
		k.checkScalar(rec, &part.Result)
	case k.binary:
		key = k.checkBinary(key, e, part)
	default:
		key = k.checkJSON(confluent.Payload(key), part)
	}
	if len(part.Violations) == 0 {
		return key
	}
	for i := range part.Violations {
		v := &part.Violations[i]
		v.Field = cmp.Or(v.Field, fieldpath.RecordKey)
		rest, isAboutRecord := strings.CutPrefix(v.Message, "the record ")
		if isAboutRecord {
			v.Message = "the key " + strings.Replace(rest, ", in "+fieldpath.RecordKey+":", ":", 1)
		}
	}
	return nil
}

func (k *keyCheck) checkScalar(rec *Record, r *Result) {
	n := k.validator.root
	_, hasID := LastHeader(rec.Headers, KeySchemaHeader)
	if rec.Key != nil && n.types&contract.TypeBytes == 0 && (hasID || len(confluent.Payload(rec.Key)) < len(rec.Key)) {
		r.wrongTypeBecause(n, "binary data", " that seems to have a schema id, or to be a binary number; "+
			"send the key as plain text, as StringSerializer does, or declare it with `fields` or as `bytes`")
		return
	}
	r.checkText(n, rec.Key)
}

func (k *keyCheck) checkJSON(key []byte, part *partState) []byte {
	if k.enveloped {
		key = part.keep(part.reader.ReadKey(key, k.expected))
	}
	k.validator.validate(key, registeredSchema, &part.Result)
	return key
}

func (k *keyCheck) checkBinary(key []byte, e *Encoding, part *partState) []byte {
	switch {
	case e.KeyFault != nil:
		part.Fail(*e.KeyFault)
	case e.Key == nil:
		part.Fail(Violation{
			Code: CodeUnknownSchema, Expected: "a writer schema", Found: "none",
			Message: "the key cannot be read without the schema that wrote it, which is in a Schema Registry",
		})
	case k.enveloped:
		rendered, err := part.reader.ReadWrittenKey(e.Key.plan.writer, key, true, k.expected)
		rendered = part.keep(rendered)
		if err != nil {
			part.Fail(Violation{Code: CodeMalformed, Expected: string(e.Key.plan.writer.Format), Found: "malformed bytes", Message: err.Error()})
			return nil
		}
		k.validator.validate(rendered, writerSchema, &part.Result)
		return rendered
	case e.Key.plan.Validate(key, &part.Result) && k.forRules:
		part.rendered, _ = format.AppendJSON(part.rendered[:0], e.Key.plan.writer, key, true) // The walk has read it to its end.
		return part.rendered
	}
	return nil
}

// keep copies a key that the reader has returned, and drops the reader's references to the record.
func (part *partState) keep(key []byte) []byte {
	part.rendered = append(part.rendered[:0], key...)
	part.reader.Detach()
	return part.rendered
}
