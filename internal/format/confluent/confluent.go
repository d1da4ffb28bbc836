// Package confluent knows how Confluent's serializers say which schema wrote a
// record: by a prefix before the value, or by a header.
package confluent

// prefixSize is that of a zero byte and a four-byte schema id.
const prefixSize = 5

// Payload returns a value without its prefix. A value that has none is returned
// whole. JSON never starts with a zero byte, so it cannot be taken for a prefix.
func Payload(value []byte) []byte {
	if len(value) >= prefixSize && value[0] == 0 {
		return value[prefixSize:]
	}
	return value
}

// IsSchemaHeader reports whether a header names the schema of its record's value.
// It also knows the headers of Apicurio's serializers, which work the same way.
func IsSchemaHeader(name []byte) bool {
	return string(name) == SchemaHeader || IsApicurioHeader(name)
}
