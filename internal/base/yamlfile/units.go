package yamlfile

import (
	"errors"
	"math/big"
	"regexp"
	"strings"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// amount matches a decimal number. Its digits are limited so that exact arithmetic stays cheap.
	amount = `(\d{1,20}(?:\.\d{1,20})?|\.\d{1,20})`
)

var (
	durationTerm = regexp.MustCompile(`^` + amount + `[\s\p{Zs}]*([a-zµ]+)(?:,? and |, |[\s\p{Zs}]*)`)
	isoDuration  = regexp.MustCompile(`^p((?:[\d.]+[wd])*)(?:t((?:[\d.]+[hms])+))?$`)
	monthLike    = regexp.MustCompile(`^[\d.]+ ?M$`)
	quantity     = regexp.MustCompile(`^` + amount + `[\s\p{Zs}]*([a-z%]*)$`)

	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond, "millisecond": time.Millisecond, "milliseconds": time.Millisecond,
		"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": week, "week": week, "weeks": week,
	}
	sizeUnits = map[string]int64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
		"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	}
)

// Duration reads a length of time that is more than zero.
func (n *Node) Duration() time.Duration {
	duration := n.DurationOrZero()
	if duration == 0 {
		n.Invalid("longer than zero", "write a length such as `15m`, or remove the key")
	}
	return duration
}

// DurationOrZero reads a length of time such as 90m, 1h30m, 1 hour, 6w or PT1H.
func (n *Node) DurationOrZero() time.Duration { return As(n, "a duration", ParseDuration) }

// ParseDuration parses the forms that DurationOrZero reads. Its error says what to write instead.
func ParseDuration(text string) (time.Duration, error) {
	advice := errors.New("write a number and a unit (ms, s, m, h, d or w), as in `90s`, `1h30m` or `30d`")
	if monthLike.MatchString(text) {
		return 0, errors.New("`M` could be minutes or months, so write `m` for minutes or `30d` for a month")
	}
	text = strings.ToLower(text)
	if iso := isoDuration.FindStringSubmatch(text); iso != nil {
		text = iso[1] + iso[2]
	}
	if text == "0" {
		return 0, nil
	}
	if text == "" {
		return 0, advice
	}
	total := new(big.Int)
	for text != "" {
		term := durationTerm.FindStringSubmatch(text)
		if term == nil || durationUnits[term[2]] == 0 {
			return 0, advice
		}
		total.Add(total, scale(term[1], int64(durationUnits[term[2]])))
		text = text[len(term[0]):]
	}
	if total.Cmp(big.NewInt(int64(100*365*day))) > 0 {
		return 0, errors.New("keep it under 100 years")
	}
	return time.Duration(total.Int64()), nil
}

// Share reads a percentage, as a share from 0 to 1.
func (n *Node) Share() float64 { return As(n, "a percentage", parseShare) }

func parseShare(text string) (float64, error) {
	parts := quantity.FindStringSubmatch(text)
	if parts != nil && parts[2] == "" {
		return 0, errors.New("a bare number could be a share or a percentage, so add the sign, as in `2%`")
	}
	if parts != nil && parts[2] == "%" {
		percent, _ := new(big.Rat).SetString(parts[1])
		if share, _ := percent.Quo(percent, big.NewRat(100, 1)).Float64(); share <= 1 {
			return share, nil
		}
	}
	return 0, errors.New("write one from `0%` to `100%`, such as `2.5%`")
}

// Size reads a number of bytes that is more than zero, such as 64MiB or 100MB.
func (n *Node) Size() int64 { return As(n, "a size", parseSize) }

func parseSize(text string) (int64, error) {
	if parts := quantity.FindStringSubmatch(strings.ToLower(text)); parts != nil {
		if size := scale(parts[1], sizeUnits[parts[2]]); size.IsInt64() && size.Sign() > 0 {
			return size.Int64(), nil
		}
	}
	return 0, errors.New("write a number above zero and a unit, as in `512KiB`, `64MiB` or `1GB`")
}

// scale multiplies a number, which must match the pattern amount, by a unit. It rounds down.
func scale(number string, unit int64) *big.Int {
	exact, _ := new(big.Rat).SetString(number)
	exact.Mul(exact, big.NewRat(unit, 1))
	return new(big.Int).Quo(exact.Num(), exact.Denom())
}
