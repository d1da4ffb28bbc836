package yamlfile

import (
	"testing"
	"time"
)

func checkUnits[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q is %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range bad {
		if got, err := parse(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestDurations(t *testing.T) {
	const long = 90 * time.Minute
	checkUnits(t, ParseDuration, map[string]time.Duration{
		"90m": long, "1h30m": long, "1h 30m": long, "1.5h": long, "1 hour and 30 minutes": long, "PT1H30M": long,
		"1 Hour": time.Hour, "1\u00a0h": time.Hour, "1d": 24 * time.Hour, "6w": 1008 * time.Hour,
		"P1DT1H": 25 * time.Hour, "250ms": 250 * time.Millisecond, "0": 0, "0s": 0,
	}, "", "60", "-1h", "1h30", "1M", "P1M", "P", "PT", "1 month", "1y", "1,5h", "99999999999999999999w", "h")
}

func TestShares(t *testing.T) {
	checkUnits(t, parseShare, map[string]float64{"2%": 0.02, "2 %": 0.02, "0.07%": 0.0007, ".5%": 0.005, "0%": 0, "100%": 1, "010%": 0.1},
		"2", "0.02", "101%", "-1%", "2,5%", "%", "NaN%")
}

func TestSizes(t *testing.T) {
	checkUnits(t, parseSize, map[string]int64{"64MiB": 64 << 20, "64 Mi": 64 << 20, "1.5kb": 1500, "4096": 4096},
		"0", "64M", "-1KiB", "99999999999TiB", "MiB")
}

func FuzzUnits(f *testing.F) {
	for _, seed := range []string{"1h30m", "PT1.5H", "2 %", "64MiB"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		duration, err := ParseDuration(text)
		if standard, standardErr := time.ParseDuration(text); err == nil && standardErr == nil && (duration-standard).Abs() > time.Microsecond {
			t.Errorf("duration %v, but package time reads %v", duration, standard)
		}
		if share, _ := parseShare(text); share < 0 || share > 1 {
			t.Errorf("share %v", share)
		}
		if size, err := parseSize(text); err == nil && size <= 0 {
			t.Errorf("size %d", size)
		}
	})
}

func TestTimes(t *testing.T) {
	day := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	checkUnits(t, parseTime, map[string]time.Time{
		"2027-03-01": day, "2027/03/01": day, "1 Mar 2027": day, "March 1, 2027": day, "2027-03-01 01:00+01:00": day, "2027-03-01T00:00:00Z": day,
	}, "01/03/2027", "1.3.27", "2027-03-01T09:00:00", "2027-02-30")
}

func TestWholeNumbers(t *testing.T) {
	checkUnits(t, func(text string) (int, error) {
		file, _ := Parse("n", []byte(text))
		return file.Root.Int(0, 1000), file.Err()
	}, map[string]int{"254": 254, "254.0": 254, "1_000": 1000}, "1.000", "1,000", "2.5")
}
