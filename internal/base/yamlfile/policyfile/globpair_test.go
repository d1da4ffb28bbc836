package policyfile

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestOverlapGivesAShortestCommonName(t *testing.T) {
	for _, c := range [][3]string{
		{"orders.*", "*.eu", "orders.eu"},
		{"orders.*", "orders.eu.*", "orders.eu."},
		{"orders.*", "refunds.*", ""},
		{"*.eu", "*.us", ""},
		{"t-?", "t-??", ""},
		{"t-[a-m]*", "t-[n-z]*", ""},
		{"t-[a-m]*", "t-[m-z]*", "t-m"},
		{"t-[^0-9]", "t-[0-9]", ""},
		{"*", "**", "a"},
		{"?", ".*", ""},
		{"*" + strings.Repeat("a", 200) + "*", "*" + strings.Repeat("b", 200) + "*", ""},
	} {
		if got := Overlap(c[0], c[1]); got != c[2] {
			t.Errorf("%s and %s overlap in %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestOverlapAndCoversAgreeWithTryingEveryName(t *testing.T) {
	names := []string{""}
	for i := 0; len(names[i]) < 6; i++ {
		names = append(names, names[i]+"a", names[i]+"b", names[i]+"c")
	}
	random, parts := rand.New(rand.NewPCG(1, 2)), []string{"a", "b", "*", "?", "[a-b]", "[^a]"}
	glob := func() (text string) {
		for range 1 + random.IntN(3) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 500 {
		a, b := glob(), glob()
		shared, onlyB := false, false
		for _, name := range names[1:] {
			inA, inB := Matches(a, name), Matches(b, name)
			shared, onlyB = shared || inA && inB, onlyB || inB && !inA
		}
		if (Overlap(a, b) != "") != shared || Covers(a, b) && onlyB || !Covers(b, b) {
			t.Fatalf("%s and %s: Overlap is %q and Covers is %t, but shared is %t and onlyB is %t", a, b, Overlap(a, b), Covers(a, b), shared, onlyB)
		}
	}
}

func FuzzOverlap(f *testing.F) {
	f.Add("orders.*", "*.[a-z]?")
	f.Fuzz(func(t *testing.T, a, b string) {
		_, errA := ParseTopicOrGlob(a)
		_, errB := ParseTopicOrGlob(b)
		if errA != nil || errB != nil {
			return
		}
		name := Overlap(a, b)
		if name != "" && (!IsTopic(name) || !Matches(a, name) || !Matches(b, name)) || (name == "") != (Overlap(b, a) == "") {
			t.Errorf("%s and %s overlap in %q", a, b, name)
		}
		own := Overlap(b, b)
		if own != "" && Covers(a, b) && !Matches(a, own) {
			t.Errorf("%s covers %s, but not %s", a, b, own)
		}
	})
}
