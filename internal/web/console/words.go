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

	"contractgateway/internal/base/text"
)

var functions = template.FuncMap{
	"topicLink": topicLink,
	"withQuery": withQuery,
	"number":    text.Number,
	"count":     text.Count,
	"percent":   percent,
	"figure":    figure,
	"decimal":   decimal,
	"relative":  func(t time.Time) string { return relative(t, time.Now()) },
	"clock":     func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") },
	"date":      func(t time.Time) string { return t.UTC().Format("2 January 2006") },
	"iso":       func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"words":     func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
	"capital":   capital,
	"prose":     prose,
	"visible":   func(text string) string { return visible(text, maxLineText) },
	"join":      func(names []string) string { return strings.Join(names, ", ") },
}

// figure is a number in three or four digits, for an axis or an estimate.
func figure(x float64) string {
	suffix := ""
	for _, next := range []string{"k", "M", "B", "T"} {
		if math.Abs(x) >= 1000 && math.Abs(x) < 1e15 {
			x, suffix = x/1000, next
		}
	}
	return strconv.FormatFloat(x, 'g', 4, 64) + suffix
}

// decimal is a number as a record would spell it.
func decimal(x float64) string {
	text, _ := json.Marshal(x) // It came from JSON.
	return string(text)
}

func percent(share float64) string { return text.Percent(share, 4) }

func relative(t, now time.Time) string {
	switch d := now.Sub(t); {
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

// phrase is a part of a message: words, or what stood between backticks.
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
