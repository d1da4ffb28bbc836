package profile

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/avro"
	"contractgateway/internal/format/jsonscan"
	"contractgateway/internal/format/schema"
	"contractgateway/validate"
)

// This file says, by spelling alone, which fields and headers may be a discriminator, and which values may name a type.

// typeHeaders lists the headers in which CloudEvents, Spring, Debezium's outbox router and others name an event's type.
// The first that a record has counts.
var typeHeaders = [...]string{
	"ce_type", "ce-type", "event_type", "event-type", "eventType", "EventType", "message_type", "message-type", "messageType",
	"MessageType", "__TypeId__", "type",
}

// typeHeader returns the name and the value of the header that names a record's type. The name is empty without one.
func typeHeader(headers []validate.Header) (name string, value []byte) {
	const longest = len("message_type")
	candidates := typeHeaders[:]
	for _, h := range headers {
		if len(h.Key) > longest {
			continue
		}
		for i, candidate := range candidates {
			if string(h.Key) == candidate {
				name, value, candidates = candidate, h.Value, candidates[:i+1]
				break
			}
		}
	}
	return name, value
}

// schemaName returns the full name of a payload's Avro record or Protobuf message. It is empty for any other value.
func schemaName(writer *schema.Schema, payload []byte) string {
	t := writer.Root
	if t != nil && t.Kind == schema.Union {
		branch, _ := avro.Long(payload, 0)
		if uint64(branch) >= uint64(len(t.Branches)) {
			return ""
		}
		t = t.Branches[branch]
	}
	if t == nil || t.Kind != schema.Record {
		return ""
	}
	return t.Name
}

var (
	eventKey    = regexp.MustCompile(`^(event|(event|evt|message|msg|record|detail)(type|kind)|eventname)$`)
	genericKey  = regexp.MustCompile(`^(type|kind|action|op|operation|command)$`)
	metadataKey = regexp.MustCompile(`^(meta|metadata|header|headers|envelope|event)$`)
	// classKey matches the keys that say what sort of thing a record is about, such as payment_type and status.
	classKey = regexp.MustCompile(`(type|kind|class|category|status|event|action|operation|command|verb)$`)
	// unrelatedKey matches the keys that say who or where, or which build. If such a field changes together with the
	// records' keys, that is drift.
	unrelatedKey = regexp.MustCompile(`(?i)(^|[^a-z])(id|ids|key|ver|rev|env|by|to|from|app|pod|node|host|user|owner|login|author|token)$|(?-i:[a-z](Id|ID|Key|By|To)$)|` +
		`uuid|version|revision|release|build|environment|region|tenant|customer|account|email|phone|password|secret|producer|` +
		`(first|last|sur|given|family|middle|nick|full|display|user|host)[_-]?name`)
	versionText = regexp.MustCompile(`^[vV][0-9.]+$`)
)

// plainKey returns a key in lower case, without its punctuation.
func plainKey(key string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

// fieldKind says how far the name of a field suggests that it is a discriminator.
type fieldKind uint8

const (
	unrelatedField fieldKind = iota
	ordinaryField
	// conventionalField is named like `type` or `action`, and eventField like `event` or `event_type`.
	conventionalField
	eventField
)

// kindOf classifies the field to which the keys lead.
func kindOf(keys []string) fieldKind {
	last := len(keys) - 1
	if last < 0 || !fieldpath.IsName(keys[0]) || !fieldpath.IsName(keys[last]) {
		return unrelatedField
	}
	key, parent := plainKey(keys[last]), plainKey(keys[0])
	switch {
	case eventKey.MatchString(key), last > 0 && parent == "event" && key == "name":
		return eventField
	case genericKey.MatchString(key) && (last == 0 || metadataKey.MatchString(parent)):
		return conventionalField
	case unrelatedKey.MatchString(keys[0]) || unrelatedKey.MatchString(keys[last]):
		return unrelatedField
	}
	return ordinaryField
}

// MayHoldData reports whether the values of a discriminator that was found, not declared, must be kept out of drafts
// and pages. Any field may explain the records' keys, even one that holds people or places, so only its name can say
// that it holds the names of types.
func MayHoldData(by contract.EventType) bool {
	keys := keysOf(by.Field)
	return keys != nil && kindOf(keys) < conventionalField && !classKey.MatchString(plainKey(keys[len(keys)-1]))
}

// scalarText returns the text of a JSON string, integer or boolean. It returns nil for any other value.
func scalarText(value []byte) []byte {
	switch c := jsonscan.At(value, 0); {
	case c == '"':
		return unescaped(value[1 : len(value)-1])
	case c == 't' || c == 'f' || c == '-' || isDigit(c):
		if !bytes.ContainsAny(value, ".E") && (c >= 'f' || bytes.IndexByte(value, 'e') < 0) {
			return value
		}
	}
	return nil
}

// maxTypeName is the most bytes in the name of an event type.
const maxTypeName = 128

// isTypeName reports whether a value that no contract declares looks like the name of an event type, and so may be
// shown. Only a conventional field may have a small number, and only one that is named for events may have spaces.
func isTypeName(name string, kind fieldKind) bool {
	const mostDigits = 4
	if name != "" && len(name) <= mostDigits && jsonscan.Digits([]byte(name), 0) == len(name) {
		return kind >= conventionalField
	}
	if !isUsableName(name) || name == "true" || name == "false" || versionText.MatchString(name) {
		return false
	}
	// Long names, such as those of CloudEvents, are made of parts that look like names.
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune(".:/$", r) || r == ' ' && kind == eventField }) {
		if !fieldpath.IsName(part) && strings.Trim(part, "0123456789") != "" {
			return false
		}
	}
	return unicode.IsLetter([]rune(name)[0])
}

// isUsableName reports whether a value of a discriminator that a person has named can be an event's name in a contract.
func isUsableName(name string) bool {
	return name != "" && len(name) <= maxTypeName && utf8.ValidString(name) && !fieldpath.IsData(name) && !jsonscan.IsUUID([]byte(name)) &&
		strings.TrimSpace(name) == name && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}
