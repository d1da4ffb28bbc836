package contract

import (
	"slices"
	"testing"
)

func TestVersionSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"1": "1", "v1": "1", "V1.0.0": "1", "01": "1", "1.10": "1.10", "1.0.3": "1.0.3", "4294967295": "4294967295",
	} {
		var v Version
		if err := v.UnmarshalText([]byte(text)); err != nil {
			t.Errorf("%q: %v", text, err)
		}
		if got, _ := v.MarshalText(); string(got) != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{"", "v", "1.", ".1", "1..2", "1.2.3.4", "-1", "+1", " 1", "1.0-beta", "4294967296", "١"} {
		if v, err := ParseVersion(text); err == nil {
			t.Errorf("%q was read as %v", text, v)
		}
	}
}

func TestVersionOrder(t *testing.T) {
	got := []Version{{2, 0, 0}, {1, 10, 0}, {1, 2, 1}, {1, 2, 0}}
	slices.SortFunc(got, Version.Compare)
	if want := []Version{{1, 2, 0}, {1, 2, 1}, {1, 10, 0}, {2, 0, 0}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestVersionFromAHeaderDoesNotAllocate(t *testing.T) {
	for _, header := range [][]byte{[]byte("v1.10.3"), []byte("junk")} {
		if n := testing.AllocsPerRun(10, func() { _, _ = ParseVersion(string(header)) }); n != 0 {
			t.Errorf("%s: %v allocations", header, n)
		}
	}
}

func FuzzParseVersion(f *testing.F) {
	f.Add("v1.10.0")
	f.Fuzz(func(t *testing.T, text string) {
		v, _ := ParseVersion(text)
		if again, err := ParseVersion(v.String()); err != nil || again != v {
			t.Errorf("%v came back as %v, %v", v, again, err)
		}
	})
}
