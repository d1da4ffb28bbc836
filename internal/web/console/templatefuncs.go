package console

import (
	"encoding/json"
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
)

var functions = template.FuncMap{
	"topicLink":  topicLink,
	"withQuery":  withQuery,
	"number":     text.Number,
	"count":      text.Count,
	"percent":    percent,
	"abbreviate": abbreviate,
	"decimal":    decimal,
	"relative":   relative,
	"clock":      func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") },
	"date":       func(t time.Time) string { return t.UTC().Format("2 January 2006") },
	"iso":        func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"words":      func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
	"capital":    capital,
	"hint":       hint.Of,
	"prose":      prose,
	"visible":    func(text string) string { return visible(text, maxLineText) },
	"some":       text.Some,
	"isGlob":     policyfile.IsGlob,
	"inValue":    fieldpath.InValue,
	"join":       func(names []string) string { return strings.Join(names, ", ") },
}

// abbreviate writes a number in at most four digits, such as 1.5M, for an axis or an estimate.
func abbreviate(x float64) string {
	suffix := ""
	for _, next := range []string{"k", "M", "B", "T"} {
		if math.Abs(x) >= 1000 && math.Abs(x) < 1e15 {
			x, suffix = x/1000, next
		}
	}
	return strconv.FormatFloat(x, 'g', 4, 64) + suffix
}

// decimal writes a number as it would appear in a JSON record.
func decimal(x float64) string {
	text, _ := json.Marshal(x) // The number came from JSON, so it is finite.
	return string(text)
}

func percent(share float64) string { return text.Percent(share, 4) }

func relative(t time.Time) string {
	d := time.Since(t)
	switch {
	case d.Abs() < 5*time.Second:
		return "just now"
	case d < 0:
		return "in " + text.Approximate(-d)
	default:
		return text.Approximate(d) + " ago"
	}
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// phrase is a part of a message. Code is set if the part was between backticks.
type phrase struct {
	Text string
	Code bool
}

func prose(message string) (phrases []phrase) {
	if strings.Count(message, "`")%2 == 1 {
		return []phrase{{Text: message}}
	}
	for i, text := range strings.Split(message, "`") {
		phrases = append(phrases, phrase{text, i%2 == 1})
	}
	return phrases
}
