package text

import (
	"math"
	"testing"
	"time"
)

func TestCount(t *testing.T) {
	for n, want := range map[int64]string{0: "0 keys", 1: "1 key", 999: "999 keys", -100: "-100 keys", -1234567: "-1,234,567 keys"} {
		if got := Count(n, "key"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPercentNeverRoundsToNoneOrAll(t *testing.T) {
	for share, want := range map[float64]string{
		0: "0%", 1: "100%", 0.07: "7%", 1.0 / 3: "33.3%", 1e-9: "0.0000001%", 0.9994: "99.9%", 0.99996: "99.996%",
		math.Nextafter(1, 0): "99.99999999999999%",
	} {
		if got := Percent(share, 3); got != want {
			t.Errorf("%v: got %s, want %s", share, got, want)
		}
	}
}

func TestApproximate(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 59600 * time.Millisecond: "1m", 42 * time.Second: "42s", 90*time.Minute + 20*time.Second: "1h30m",
		24*time.Hour - time.Second: "1d", 50*time.Hour + 40*time.Minute: "2d3h",
	} {
		if got := Approximate(d); got != want {
			t.Errorf("Approximate(%s) = %s, want %s", d, got, want)
		}
	}
}

func TestSome(t *testing.T) {
	for limit, want := range map[int]string{1: "a and 2 more", 3: "a, b, c"} {
		if got := Some([]string{"a", "b", "c"}, limit); got != want {
			t.Errorf("Some with limit %d = %s, want %s", limit, got, want)
		}
	}
}
