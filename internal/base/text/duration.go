package text

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var units = []struct {
	name string
	size time.Duration
}{{"d", day}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}}

// Duration writes a duration the way that contracts do, such as 30d or 1h30m.
// It leaves out what is less than a millisecond.
func Duration(d time.Duration) string {
	var written strings.Builder
	for _, unit := range units {
		if d >= unit.size {
			written.WriteString(strconv.FormatInt(int64(d/unit.size), 10) + unit.name)
			d %= unit.size
		}
	}
	return cmp.Or(written.String(), "0s")
}

// Approximate is Duration for a measured time. It rounds to seconds under a
// minute, to minutes under a day, and to hours from there on.
func Approximate(d time.Duration) string {
	d = d.Round(time.Second)
	if d >= time.Minute {
		d = d.Round(time.Minute)
	}
	if d >= day {
		d = d.Round(time.Hour)
	}
	return Duration(d)
}
