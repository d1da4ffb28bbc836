package fieldpath

import (
	"strings"
	"testing"
)

func TestNamesAreToldFromData(t *testing.T) {
	for _, group := range []struct {
		name, data bool
		keys       []string
	}{
		{name: true, keys: []string{
			"x", "coupon_code", "couponCode", "content-type", "http.status", "@timestamp", "$ref", "_id", "sha256", "2fa",
			"iso_3166_1_alpha_2", "revenue_2024", "größe", "名前", "नाम",
		}},
		{keys: []string{
			"", "Jane Doe", "Unit Price ($)", "customfield_10010", "4821", "10.0.0.1", "cus_9s6XK1zN8iz3", "/home/jane", "a\nb",
			"pin=4821", strings.Repeat("k", 65),
		}},
		{data: true, keys: []string{
			"jane@example.com", "@jane@example.com", "jane%40example.com", "https://example.com/jane", "4111111111111111",
			"DE89 3704 0044 0532 0130 00", "ssn-123-45-6789", "user_1234567", "+1 (555) 010-9999", strings.Repeat("k", 129),
		}},
	} {
		for _, key := range group.keys {
			if IsName(key) != group.name || IsData(key) != group.data {
				t.Errorf("%q: IsName is %t and IsData %t, want %t and %t", key, IsName(key), IsData(key), group.name, group.data)
			}
			if shown := Undeclared("a", key) != "a{}"; shown != group.name {
				t.Errorf("%q has the path %s", key, Undeclared("a", key))
			}
		}
	}
}

func TestCutKeyUndoesKey(t *testing.T) {
	for _, parent := range []string{"", "a", "a.b[]", `["a.b"]`, "a{}"} {
		for _, key := range []string{"x", "", "jane@host", "jane@example.com", "a[", `["x"]`, "a\nb"} {
			if p, k, found := CutKey(Key(parent, key)); !found || p != parent || k != key {
				t.Errorf("%s is cut into %q and %q", Key(parent, key), p, k)
			}
		}
	}
	for _, path := range []string{"", "a[]", "a.b{}", `["a.b"][]`} {
		if _, key, found := CutKey(path); found {
			t.Errorf("%s ends in the key %q", path, key)
		}
	}
}
