package contract

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // A zone must mean the same in an image that has no zone files.

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
)

var (
	offsetText = regexp.MustCompile(`^[+-]([01]\d|2[0-3]):[0-5]\d$`)
	hoursText  = regexp.MustCompile(`^(\d\d?)(?::([0-5]\d))? *[-–] *(\d\d?)(?::([0-5]\d))?$`)
)

func (f *Field) unixTime() bool { return strings.HasPrefix(string(f.TimeFormat), "unix_") }

// stringFormats are the formats that a string can have under `fields`. They mean what they do in JSON Schema.
var stringFormats = []string{"email", "uri", "uri-reference", "hostname", "ipv4", "ipv6", "duration", "time"}

// readFormat reads `format` and `zone`. A field that may be a timestamp takes the formats of timestamps.
func (f *Field) readFormat(n fieldText) {
	if f.Types&TypeTimestamp == 0 {
		f.StringFormat = yamlfile.Choice(n.Get("format"), stringFormats...)
		return
	}
	f.TimeFormat = yamlfile.Choice(n.Get("format"), TimeRFC3339, TimeLocal, TimeISO8601, TimeUnixS, TimeUnixMs, TimeUnixUs, TimeUnixNs)
	f.Zone = yamlfile.As(n.Get("zone"), "a zone", f.parseZone)
}

func (f *Field) parseZone(zone string) (string, error) {
	switch {
	case f.unixTime():
		return "", errors.New("a Unix time has no zone, so remove the key")
	case slices.Contains([]string{"utc", "z", "+00:00", "-00:00"}, strings.ToLower(zone)):
		return "utc", nil
	case offsetText.MatchString(zone):
		return zone, nil
	case f.TimeFormat != TimeLocal && f.TimeFormat != TimeISO8601:
		return "", errors.New("write `utc` or an offset such as `+02:00`; a name such as `Europe/Berlin` needs `format: local`")
	}
	_, err := parseLocation(zone)
	return zone, err
}

func parseLocation(name string) (*time.Location, error) {
	if strings.EqualFold(name, "utc") {
		return time.UTC, nil
	}
	location, err := time.LoadLocation(name)
	// The empty name is no zone at all, and "Local" and "localtime" would depend on the gateway's host.
	if err != nil || name == "" || name == "Local" || name == "localtime" {
		return nil, errors.New("write `utc` or an IANA name such as `Europe/Berlin`")
	}
	return location, nil
}

func (r *reader) freshness(n *yamlfile.Node) *Freshness {
	if n == nil {
		return nil
	}
	n.Only("every", "grace", "active", "max_age", "time_field")
	f := &Freshness{
		Every:     n.Get("every").Duration(),
		MaxAge:    n.Get("max_age").Duration(),
		TimeField: r.timeField(n.Get("time_field")),
		Active:    readCalendar(n.Get("active")),
	}
	f.Grace = f.Every / 2
	if grace := n.Get("grace"); grace != nil {
		f.Grace = grace.DurationOrZero()
	}
	if n.Get("max_age") == nil {
		n.Require("every", "promise a cadence, as in `every: 1h`, or an age, as in `max_age: 15m`")
		if !r.c.HasMaxAge() {
			n.Get("time_field").Warn("`time_field` does nothing without `max_age`")
		}
	} else if hasAny(n, "grace", "active") {
		n.Require("every", "`grace` and `active` qualify a cadence, so add one or remove them")
	}
	return f
}

func (r *reader) timeField(n *yamlfile.Node) string {
	if r.c.Format == FormatOpaque {
		failIfOpaque(n)
	}
	common := r.c.Root.Lookup(n.Name())
	if n != nil && len(r.c.Events) > 0 && (common == nil || r.c.EventsFromSchema && common.Types != TypeTimestamp) {
		// The field is not common, or has lost its format where the branches were merged, so each event must declare it.
		for name, one := range r.c.ByEvent() {
			if one.Root.Lookup(n.Name()) == nil {
				n.Fail("the event type "+text.Quote(name)+" has no field "+n.Shown(), "declare it there, or move `max_age` and `time_field` under the events that have it")
				break
			}
			(&reader{file: r.file, c: one}).timeField(n)
		}
		return n.Name()
	}
	f := r.single(n, "ages", "name a timestamp that occurs once")
	if f == nil {
		return ""
	}
	for _, e := range r.c.Events {
		if r.c.isUntimed(e, n.Name()) {
			n.Warn("the event type " + text.Quote(e.Name) + " has no timestamp " + n.Shown() + ", so this `max_age` does not apply to it; give it a `max_age` of its own under `events`")
		}
	}
	switch {
	case f.Types == 0: // The field's invalid type has been reported already.
	case f.Types != TypeTimestamp:
		n.Fail(n.Shown()+" is "+f.Types.String()+", not a timestamp", "give it `type: timestamp`, or in a JSON Schema `format: date-time`")
	case f.TimeFormat == TimeLocal && f.Zone == "":
		n.Fail(n.Shown()+" is a local time without a zone, so its age is unknown", "give the field a `zone`")
	}
	return n.Name()
}

func readCalendar(n *yamlfile.Node) *Calendar {
	if n == nil {
		return nil
	}
	if n.Only("days", "hours", "timezone").Get("days") == nil {
		n.Require("hours", "give `days`, `hours` or both")
	}
	hours := yamlfile.As(n.Get("hours"), "a range of hours", parseHours)
	calendar := &Calendar{
		From:     hours[0],
		To:       hours[1],
		Location: cmp.Or(yamlfile.As(n.Get("timezone"), "a time zone", parseLocation), time.UTC),
	}
	for _, days := range n.Get("days").List() {
		calendar.Days = append(calendar.Days, yamlfile.As(days, "days of the week", parseDays)...)
	}
	if len(n.Get("days").List()) == 0 {
		n.Get("days").Fail("`days` lists no day", "list some, as in `mon-fri`, or remove it")
	}
	slices.Sort(calendar.Days)
	calendar.Days = slices.Compact(calendar.Days)
	return calendar
}

// parseHours reads 09:00-17:00 as the times of day at which it starts and ends.
func parseHours(text string) (hours [2]time.Duration, err error) {
	const day = 24 * time.Hour
	if parts := hoursText.FindStringSubmatch(text); parts != nil {
		from, to := timeOfDay(parts[1], parts[2]), timeOfDay(parts[3], parts[4])
		if from < day && to <= day && from != to {
			return [2]time.Duration{from, to % day}, nil
		}
	}
	return hours, errors.New("write two different times of a 24-hour clock, as in `09:00-17:00`")
}

func timeOfDay(hour, minute string) time.Duration {
	h, _ := strconv.Atoi(hour)
	m, _ := strconv.Atoi(minute) // Omitted minutes parse as zero.
	return time.Duration(h)*time.Hour + time.Duration(m)*time.Minute
}

// parseDays reads days and ranges of days, with commas between them.
func parseDays(text string) ([]time.Weekday, error) {
	var days []time.Weekday
	for span := range strings.SplitSeq(strings.ReplaceAll(text, "–", "-"), ",") {
		from, to, ranged := strings.Cut(span, "-")
		if !ranged {
			to = from
		}
		first, last := weekday(from), weekday(to)
		if first < 0 || last < 0 {
			return nil, errors.New("write them like `mon-fri` or `[sat, sun]`")
		}
		for day := first; day != last; day = (day + 1) % 7 {
			days = append(days, day)
		}
		days = append(days, last)
	}
	return days, nil
}

// weekday parses a day's name, or its first three or more letters. It returns -1 for anything else.
func weekday(name string) time.Weekday {
	name = strings.ToLower(strings.TrimSpace(name))
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), name) {
			return day
		}
	}
	return -1
}
