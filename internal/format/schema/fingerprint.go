package schema

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
)

// Fingerprint is the same for two schemas that differ only in layout, comments and defaults,
// or in the way they are divided among files. It is stored, so it must never change.
func (s *Schema) Fingerprint() string {
	s.once.Do(func() {
		hash := sha256.New()
		fmt.Fprintln(hash, s.Format)
		if s.Root != nil {
			s.Root.writeCanonical(hash, map[*Type]int{})
		} else {
			hash.Write(sortKeys(s.Document))
		}
		s.fingerprint = hex.EncodeToString(hash.Sum(nil)[:16])
	})
	return s.fingerprint
}

// writeCanonical writes a named type in full the first time, and after that by its position in seen.
func (t *Type) writeCanonical(w io.Writer, seen map[*Type]int) {
	if at, repeated := seen[t]; repeated {
		fmt.Fprintf(w, "#%d", at)
		return
	}
	if t.Name != "" {
		seen[t] = len(seen)
	}
	fmt.Fprintf(w, "(%d %d %q %d %d %d %d %d %t", t.Kind, t.Logical, t.Name, t.Size, t.Precision, t.Scale, t.Unit, t.Encoding, t.Open)
	if t.Name == "" && t.ConnectName != "" { // Only this tells Debezium's milliseconds from its microseconds.
		fmt.Fprintf(w, " %q", t.ConnectName)
	}
	for _, symbol := range t.Symbols {
		fmt.Fprintf(w, " %q=%d", symbol.Name, symbol.Number)
	}
	for _, f := range t.Fields {
		fmt.Fprintf(w, " %q %q %d %t %t %d %t", f.Name, f.Aliases, f.Number, f.HasPresence, f.Required, f.Oneof, f.Group)
		f.Type.writeCanonical(w, seen)
	}
	for _, inner := range append([]*Type{t.Key, t.Elem}, t.Branches...) {
		if inner != nil {
			inner.writeCanonical(w, seen)
		}
	}
	fmt.Fprint(w, ")")
}

// sortKeys returns a JSON document in compact form, with each object's keys in order.
func sortKeys(document []byte) []byte {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return document
	}
	sorted, _ := json.Marshal(value) // What was decoded always encodes.
	return sorted
}
