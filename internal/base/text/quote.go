package text

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// Quote puts a user's text in backquotes. It shortens long text, and escapes
// the characters that a terminal would act on.
func Quote(text string) string {
	const longest = 80
	var quoted strings.Builder
	for i, r := range text {
		if i >= longest {
			quoted.WriteString("...")
			break
		}
		if strconv.IsPrint(r) {
			quoted.WriteRune(r)
		} else {
			quoted.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return "`" + quoted.String() + "`"
}

// Some lists the first limit names, and says how many more there are.
func Some(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:limit], ", ") + " and " + Number(int64(len(names)-limit)) + " more"
}

// JSON encodes a string, number, boolean or nil. Unlike json.Marshal, it does not escape <, > and &.
func JSON(scalar any) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(scalar) // Encoding a scalar into memory cannot fail.
	return bytes.TrimSpace(encoded.Bytes())
}
