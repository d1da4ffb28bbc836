package dlq

import "testing"

func FuzzPosition(f *testing.F) {
	for _, seed := range []string{
		"", "null", "{}", `{"log_end":7,"ahead":2,"same_key":1}`, `{"log_end":7,"ahead":1,"same_key":2}`, `{"log_end":9223372036854775807,"ahead":1}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, header []byte) {
		p := parsePosition(header)
		if p == nil {
			return
		}
		again := parsePosition(p.header())
		if again == nil || *again != *p || p.LogEnd < 0 || p.Offset() < p.LogEnd+p.SameKey {
			t.Errorf("%q is read as %+v, and then as %+v", header, p, again)
		}
	})
}
