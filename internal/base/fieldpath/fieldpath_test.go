package fieldpath

import "testing"

func TestSpelling(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Key("", "id"), "id"},
		{Key("customer", "größe"), "customer.größe"},
		{Key(Items("items"), "sku"), "items[].sku"},
		{Values("labels"), "labels{}"},
		{Key("", "a.b"), `["a.b"]`},
		{Key("a", "b c"), `a["b c"]`},
		{Key("a", ""), `a[""]`},
		{Key("", "items[]"), `["items[]"]`},
		{Key("", `"\`), `["\"\\"]`},
		{Key("", "\x1b[2J\n"), `["\u001b[2J\u000a"]`},
		{Key("", "\xff\U000e0001"), `["\ufffd\udb40\udc01"]`},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}
