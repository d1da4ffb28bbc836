package samples

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestLossesAreNamed(t *testing.T) {
	decode := func(text string) (value any) {
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return value
	}
	for after, want := range map[string]string{
		`{"a":[{"b":1,"new":2}]}`: "",
		`{"a":[{"renamed":1}]}`:   "row.a[0].b was 1, and is read as <nil>",
		`{"a":[{"b":[1]}]}`:       "row.a[0].b was 1, and is read as [1]",
		`{"a":{"b":1}}`:           "row.a had 1 items, and is read with 0",
	} {
		if got := strings.Join(losses("row", decode(`{"a":[{"b":1}]}`), decode(after)), "\n"); got != want {
			t.Errorf("%s: got %q, want %q", after, got, want)
		}
	}
}
