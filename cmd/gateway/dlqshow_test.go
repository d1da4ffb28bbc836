package main

import (
	"strings"
	"testing"

	"contractgateway/internal/ops"
	"contractgateway/validate"
)

func TestBinaryDeadLetterIsShownAsMarkedJSON(t *testing.T) {
	letter := ops.LetterDetail{Record: &ops.RecordContent{Value: &ops.Bytes{Text: "AAAAAAH4Cg==", Base64: true, JSON: `{"total":700}`}}}
	letter.Violations = []validate.Violation{{Code: validate.CodeConstraint, Field: "total", Message: "total must be at most 50"}}
	var out output
	writeLetter(&out, letter)
	for _, want := range []string{"(base64) AAAAAAH4Cg==", `"total": 700  <-- total must be at most 50`} {
		if !strings.Contains(out.text.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, out.text.String())
		}
	}
}
