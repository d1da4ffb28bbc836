package yamlfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// scalar returns a single value as it was written, so 1.10 stays 1.10.
func (n *Node) scalar() (text string, ok bool) {
	switch n.Kind() {
	case KindAbsent:
	case KindNull:
		n.Fail(n.label+" has no value", "give it one, or remove it")
	case KindList, KindMap:
		n.Fail(n.label+" must be a single value, not "+n.kind.String(), "put text that starts with `{` or `[` in quotes")
	default:
		return n.text, true
	}
	return "", false
}

// Text returns any scalar as text. Its errors never show the value, so it is safe for secrets.
func (n *Node) Text() string {
	text, _ := n.scalar()
	return text
}

// Name is like Text, but trims the value and requires it to be one line that is not blank.
func (n *Node) Name() string {
	text, ok := n.scalar()
	text = strings.TrimSpace(text)
	switch {
	case !ok:
	case text == "":
		n.Fail(n.label+" is empty", "give it a value, or remove it")
	case strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }):
		n.Fail(n.label+" holds a line break or an invisible character", "remove it")
	}
	return text
}

// As reads a scalar with parse. If parse fails, As records the error "KEY must be WANTED, not VALUE", with the text of
// parse's error as the remedy. That text should not repeat the value.
func As[T any](n *Node, wanted string, parse func(string) (T, error)) T {
	var zero T
	text, ok := n.scalar()
	if !ok {
		return zero
	}
	value, err := parse(strings.TrimSpace(text))
	if err != nil {
		n.Invalid(wanted, err.Error())
		return zero
	}
	return value
}

// Choice reads one of a fixed set of words, ignoring case.
func Choice[T ~string](n *Node, choices ...T) T {
	text, ok := n.scalar()
	if !ok {
		return ""
	}
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
		if strings.EqualFold(words[i], text) {
			return choice
		}
	}
	n.failUnknown(n.label+" cannot be "+n.Shown(), words)
	return ""
}

// Bool reads true or false. It also accepts YAML 1.1's yes, no, on and off.
func (n *Node) Bool() bool {
	return As(n, "true or false", func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, errors.New("write `true` or `false`")
	})
}

// Int reads a whole number from least to most.
func (n *Node) Int(least, most int) int {
	return As(n, "a whole number", func(text string) (int, error) {
		// Tools that store numbers as floats write 5.0. 5.000 is rejected, because in some locales it means five
		// thousand.
		value, err := strconv.Atoi(strings.ReplaceAll(strings.TrimSuffix(text, ".0"), "_", ""))
		if err != nil || value < least || value > most {
			return 0, fmt.Errorf("write one from %d to %d", least, most)
		}
		return value, nil
	})
}

// Count reads a whole number that is at least 1.
func (n *Node) Count() int { return n.Int(1, math.MaxInt32) }

var decimal = regexp.MustCompile(`^(?:\+|(-))?(?:(\d+)(?:\.(\d*))?|\.(\d+))([eE][-+]?\d+)?$`)

// Number reads a decimal number without rounding, and returns it in JSON's syntax.
func (n *Node) Number() json.Number {
	return As(n, "a decimal number", func(text string) (json.Number, error) {
		parts := decimal.FindStringSubmatch(strings.ReplaceAll(text, "_", ""))
		if parts == nil {
			return "", errors.New("write it like `1200.5`")
		}
		sign, whole, fraction, exponent := parts[1], cmp.Or(parts[2], "0"), parts[3]+parts[4], parts[5]
		if len(whole) > 1 && whole[0] == '0' {
			return "", errors.New("drop the leading zero, which some YAML readers take for octal, or put text in quotes")
		}
		if fraction != "" {
			fraction = "." + fraction
		}
		return json.Number(sign + whole + fraction + exponent), nil
	})
}

// Time reads a time with an offset, or a date, which means midnight UTC.
func (n *Node) Time() time.Time { return As(n, "a date or a time", parseTime) }

var (
	timeLayouts = []string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04Z07:00",
		"2006-1-2", "2006/1/2", "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006",
	}
	yearLast = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d{2,4}$`)
)

func parseTime(text string) (time.Time, error) {
	for _, layout := range timeLayouts {
		if moment, err := time.Parse(layout, text); err == nil && !moment.IsZero() {
			return moment.UTC(), nil
		}
	}
	if yearLast.MatchString(text) {
		return time.Time{}, errors.New("either the day or the month could come first, so start with the year, as in `2027-03-01`")
	}
	return time.Time{}, errors.New("write `2027-03-01`, or `2027-03-01T09:00:00Z` with its offset")
}
