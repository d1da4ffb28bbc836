package jsonschema

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

func TestEveryUsualEmailPassesTheLibrary(t *testing.T) {
	pieces := []string{"a", "a", "B7", "x", ".", ".", "-", "@", "+", "=?", "?=", "_", "é", " ", `"`, "(", "[", strings.Repeat("a", 31), "!#$%&'*/^`{|}~"}
	random, usual := rand.New(rand.NewPCG(1, 0)), 0
	some := func() (text string) {
		for range random.IntN(6) {
			text += pieces[random.IntN(1+random.IntN(len(pieces)))]
		}
		return text
	}
	for range 50_000 {
		address := some() + "@" + some()
		if !isUsualEmail([]byte(address)) {
			continue
		}
		usual++
		if !jsonschema.Formats["email"](address) {
			t.Fatalf("the library refuses %q", address)
		}
	}
	if usual < 2000 || !isEmail([]byte(`"a b"@example.com`)) || isEmail([]byte("a@b@")) {
		t.Errorf("%d addresses were usual, or an unusual one has the wrong verdict", usual)
	}
}
