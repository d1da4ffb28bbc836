package jsonscan

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var numberText = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

// agreeWithRat checks every operation on two numbers against math/big.
func agreeWithRat(t rapid.TB, a, b string) {
	x, y := ParseDecimal([]byte(a)), ParseDecimal([]byte(b))
	exactX, _ := new(big.Rat).SetString(a)
	exactY, _ := new(big.Rat).SetString(b)
	if got, want := x.Compare(y), exactX.Cmp(exactY); got != want {
		t.Fatalf("%s against %s: %d, want %d", a, b, got, want)
	}
	if x.IsInteger() != exactX.IsInt() {
		t.Fatalf("%s is an integer: %v", a, x.IsInteger())
	}
	if got, ok := x.Int64(); ok != (exactX.IsInt() && exactX.Num().IsInt64()) || ok && got != exactX.Num().Int64() {
		t.Fatalf("%s as int64: %d, %v", a, got, ok)
	}
	// Billionths of a thousandth are millionths.
	scaled := new(big.Int).Quo(new(big.Int).Mul(exactX.Num(), big.NewInt(1e6)), exactX.Denom())
	wantWhole, wantPart := new(big.Int).QuoRem(scaled, big.NewInt(1e9), new(big.Int))
	if whole, part, ok := x.Split(-3); ok != wantWhole.IsInt64() || ok && (whole != wantWhole.Int64() || part != wantPart.Int64()) {
		t.Fatalf("%s splits into %d, %d, %v; want %v, %v", a, whole, part, ok, wantWhole, wantPart)
	}
}

func TestDecimalsAgreeWithRat(t *testing.T) {
	number := rapid.OneOf(
		rapid.StringMatching(`-?(0|1[01]{0,3})(\.[01]{1,4})?([eE][-+]?0?[0-4])?`),
		rapid.StringMatching(`-?(0|[1-9][0-9]{0,22})(\.[0-9]{1,22})?(e-?[0-2]?[0-9])?`),
		rapid.StringMatching(`-?(922337203685477580[6-9](\.0|\.5)?|9\.22337203685477580[6-9]e18|1844674407370955161[5-7])`),
	)
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			agreeWithRat(t, number.Draw(t, "a"), number.Draw(t, "b"))
		}
	})
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"0", "-0.0", "01", "1.", ".5", "-", "1e", "1e+", "12345678901234567890.50E-3", "100", "1\x05"} {
		f.Add(seed, "1e2")
	}
	small := regexp.MustCompile(`^[^eE]{1,200}([eE][-+]?[0-9]{1,3})?$`)
	f.Fuzz(func(t *testing.T, a, b string) {
		want := numberText.MatchString(a)
		end, plain, fault := Number([]byte(a), 0)
		if got := fault == OK && end == len(a); got != want || got && (!json.Valid([]byte(a)) || plain == strings.ContainsAny(a, ".eE")) {
			t.Fatalf("%q: %v at %d, plain %v", a, fault, end, plain)
		}
		if want && numberText.MatchString(b) && small.MatchString(a) && small.MatchString(b) {
			agreeWithRat(t, a, b)
		}
	})
}

func TestHugeNumbersAreExact(t *testing.T) {
	zeros, nines := strings.Repeat("0", 1_000_000), strings.Repeat("9", 1_000_000)
	for i, c := range []struct {
		text, other string
		order       int
		integer     bool
	}{
		{"7e40000000", "7e39999999", 1, true},
		{"1e" + nines, "1e999999999999999", 1, true},
		{"-1e" + nines, "-1", -1, true},
		{"1e-" + nines, "0", 1, false},
		{"0e" + nines, "0", 0, true},
		{"1e" + zeros + "2", "100", 0, true},
		{"1" + zeros + "e-1000000", "1", 0, true},
		{"0." + zeros + "1e1000001", "1", 0, true},
		{"1." + zeros + "1", "1", 1, false},
		{"0." + nines, "1", -1, false},
	} {
		d := ParseDecimal([]byte(c.text))
		if order := d.Compare(ParseDecimal([]byte(c.other))); order != c.order || d.IsInteger() != c.integer {
			t.Errorf("case %d: order %d, integer %v", i, order, d.IsInteger())
		}
	}
}
