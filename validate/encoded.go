package validate

import (
	"encoding/json"
	"strconv"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonscan"
)

// checkEncoded checks a string that can only be a decimal or bytes, if it has one of n's types at all.
func (r *Result) checkEncoded(n *node, text []byte) {
	switch {
	case n.types&contract.TypeDecimal != 0 && jsonscan.IsNumber(text):
		r.checkNumber(n, text)
		if n.boundsLength() {
			r.checkLength(n, len(text), "string", "character")
		}
	case n.types&contract.TypeBytes != 0:
		length, ok := jsonscan.Base64Length(text)
		if !ok {
			r.wrongStringType(n)
			return
		}
		if n.enum != nil && n.enum.strings.find(text) < 0 {
			r.notInEnum(n, "bytes")
		}
		r.checkLength(n, length, "bytes", "byte")
	default:
		r.wrongStringType(n)
		return
	}
	if n.pattern != nil {
		r.checkPattern(n, text)
	}
}

func (r *Result) checkLength(n *node, length int, found, unit string) {
	if length < n.minLength || length > n.maxLength {
		r.wrongLength(n, length, found, unit)
	}
}

func (r *Result) wrongScale(n *node) {
	if !r.full() {
		r.constraint(n, "a decimal with a scale of at most "+strconv.Itoa(*n.field.Scale), "number")
	}
}

// addBase64Spellings makes an enum of bytes match each of its values with and without padding.
func (r *rule) addBase64Spellings() {
	if r.enum == nil || r.types&(contract.TypeBytes|contract.TypeString) != contract.TypeBytes {
		return
	}
	r.enum.strings = newNameTable(2 * len(r.field.Enum))
	for _, value := range r.field.Enum {
		var text string
		if json.Unmarshal(value, &text) != nil {
			continue
		}
		_, isBase64 := jsonscan.Base64Length([]byte(text))
		if isBase64 {
			text = strings.TrimRight(text, "=")
			r.enum.strings.add(text+strings.Repeat("=", (4-len(text)%4)%4), 0)
		}
		r.enum.strings.add(text, 0)
	}
}
