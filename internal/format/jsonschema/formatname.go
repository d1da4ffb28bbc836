package jsonschema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"contractgateway/internal/base/text"
	"contractgateway/internal/format/jsonscan"
)

// Formats names the formats that a contract checks less strictly than the standard does, and those that it does not check.
type Formats struct{ Relaxed, Ignored []string }

// Relaxable lists the formats that have a relaxed form.
var Relaxable = []string{"date-time", "duration", "time"}

const relaxedPrefix = "relaxed "

// Relaxed returns the name under which [Format] knows the relaxed form of a format.
func Relaxed(name string) string { return relaxedPrefix + name }

// checkFormat decides how the format that value names is checked.
func (b *bundler) checkFormat(value *Value) error {
	name := value.Text()
	b.usedFormats[name] = true
	switch {
	case slices.Contains(b.formats.Ignored, name):
		value.ignored, value.standIn = true, "ignored" // The library skips a format that it does not know.
	case slices.Contains(b.formats.Relaxed, name) && slices.Contains(Relaxable, name):
		value.standIn = Relaxed(name)
	case Format(name) == nil:
		accept := "list it under `schema_formats: {ignore: [...]}` in the contract"
		meant, remedy := nearestFormat(name), `add a "pattern" if it matters, or `+accept
		if meant != "" && !realFormat.MatchString(name) {
			return value.refuse(fmt.Sprintf("rename it to %q, or %s", meant, accept), "unknown format %q", name)
		}
		if name == "datetime" {
			remedy = `rename it to "date-time" to have it checked, or ` + accept
		}
		value.ignored = true
		b.warnings.add(value, remedy, fmt.Sprintf("the format %q is not checked", name))
	}
	return nil
}

// realFormat matches the formats in real use whose names are close to that of a format which can be checked.
var realFormat = regexp.MustCompile(`^(?:uuid[-_v]?\d|[cgo]uid|ulid|uid|uuids|ipv[46]s|datetime|data|mime|name|rate)$`)

// nearestFormat returns the known format that differs from name by at most one edit, ignoring case and punctuation. It
// returns "" if there is none. Names of three letters are too short to tell: url is not a typo for uri.
func nearestFormat(name string) (meant string) {
	plain := strings.ToLower(dropPunctuation.Replace(name))
	for known := range jsonschema.Formats {
		candidate := dropPunctuation.Replace(known)
		switch {
		case plain == candidate:
			return known
		case len(candidate) <= len("uri"), len(plain) > len(candidate)+1:
		case text.Distance(plain, candidate) == 1:
			meant = max(meant, known) // Map order is random, so break ties by name.
		}
	}
	return meant
}

// isRelaxedDateTime accepts a date-time that may lack its offset or its seconds.
func isRelaxedDateTime(written []byte) bool {
	const minutesEnd = len("2006-01-02T15:04")
	if len(written) == minutesEnd || len(written) > minutesEnd && written[minutesEnd] != ':' && written[minutesEnd] != '.' {
		written = slices.Concat(written[:minutesEnd], []byte(":00"), written[minutesEnd:])
	}
	var t jsonscan.Timestamp
	return t.Parse(written)
}

func isRelaxedTime(written []byte) bool {
	return isRelaxedDateTime(append([]byte("1998-12-31T"), written...))
}

var isoDuration = regexp.MustCompile(strings.ReplaceAll(`^[+-]?P(#Y)?(#M)?(#W)?(#D)?(T(#H)?(#M)?(#S)?)?$`, "#", `\d+(?:[.,]\d+)?`))

// isRelaxedDuration accepts an ISO 8601 duration, which may have a sign and fractions, and may skip any unit.
func isRelaxedDuration(written []byte) bool {
	return isoDuration.Match(written) && written[len(written)-1] != 'P' && written[len(written)-1] != 'T'
}
