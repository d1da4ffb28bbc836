package sample

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonschema"
)

// Every address and name here is one that is reserved for examples, or made up.
var (
	nouns      = strings.Fields("amber birch cedar delta ember fjord grove harbor island juniper kestrel lagoon meadow north orchard prairie quartz river summit tundra")
	firstNames = strings.Fields("Ada Bruno Chen Dara Elif Farid Greta Hugo Imani Jonas")
	lastNames  = strings.Fields("Alvarez Berg Costa Dubois Eze Fischer Gupta Haddad Ito Jensen")
)

// usualTexts holds what is plausible for the fields whose names match: a format, or else a pattern.
var usualTexts = []struct {
	names           *regexp.Regexp
	format, pattern string
}{
	{regexp.MustCompile(`e_?mail(_address)?$`), "email", ""},
	{regexp.MustCompile(`(^|_)(url|uri|link|href|website|source)$`), "uri", ""},
	{regexp.MustCompile(`(^|_)(host|hostname|domain)$`), "hostname", ""},
	{regexp.MustCompile(`(^|_)ip(_address)?$`), "ipv4", ""},
	{regexp.MustCompile(`(^|_)(uuid|guid)$`), "uuid", ""},
	{regexp.MustCompile(`(_at|(^|_)(time|timestamp))$`), "date-time", ""},
	{regexp.MustCompile(`(^|_)date$`), "date", ""},
	{regexp.MustCompile(`^traceparent$`), "", `00-[0-9a-f]{32}-[0-9a-f]{16}-01`},
	{regexp.MustCompile(`(^|_)(id|key|token|hash|sha)$`), "", `[0-9a-f]{12}`},
	{regexp.MustCompile(`(^|_)currency(_code)?$`), "", `EUR|USD|GBP|JPY`},
	{regexp.MustCompile(`(^|_)country(_code)?$`), "", `DE|US|BR|IN|JP`},
	{regexp.MustCompile(`(^|_)(sku|code|coupon)$`), "", `[A-Z]{3}-[0-9]{4}`},
	{regexp.MustCompile(`(^|_)city$`), "", `Lisbon|Nairobi|Osaka|Toronto|Lima`},
	{regexp.MustCompile(`(^|_)(zip|postcode)$`), "", `[1-9][0-9]{4}`},
	{regexp.MustCompile(`(^|_)(phone|mobile)(_number)?$`), "", `\+120255501[0-9]{2}`},
	{regexp.MustCompile(`(^|_)(first|given)_name$`), "", strings.Join(firstNames, "|")},
	{regexp.MustCompile(`(^|_)(last|family)_name$`), "", strings.Join(lastNames, "|")},
	{regexp.MustCompile(`^((full|customer|user|display)_)?name$`), "", "(" + strings.Join(firstNames, "|") + ") (" + strings.Join(lastNames, "|") + ")"},
}

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	prose     = regexp.MustCompile(`(^|_)(description|title|body|text|message|comment|notes?|reason|summary)$`)
)

func snakeCase(name string) string {
	return strings.ToLower(strings.ReplaceAll(wordStart.ReplaceAllString(name, "${1}_$2"), "-", "_"))
}

// text returns a string for f. If it finds none that meets all of f's rules, the validator will say which it breaks.
func (d *drawer) text(name string, f *contract.Field) (text string) {
	const tries = 60
	format := f.StringFormat
	if f.Types == contract.TypeUUID {
		format = "uuid"
	}
	inFormat, p := jsonschema.Format(format), d.pattern(f.Pattern)
	for try := 0; try < tries && d.room > 0; try++ {
		switch {
		case format != "" && (f.Pattern == "" || try%3 == 0):
			text = d.formatted(format, f, try)
		case try == 0:
			text = d.usualText(snakeCase(name), f)
		case format != "" && try%6 == 4:
			text = d.words(1) + d.matching(p, &contract.Field{})
		case format != "" && try%3 == 1:
			text = overlay(d.formatted(format, f, try), d.matching(p, &contract.Field{}), d.chance(0.5))
		default:
			text = d.fitted(d.matching(p, f), f)
		}
		length := utf8.RuneCountInString(text)
		d.spend(length / 8)
		if length >= f.MinLength && length <= *cmp.Or(f.MaxLength, &length) && p.matches(text) && (inFormat == nil || inFormat([]byte(text))) {
			break
		}
	}
	return text
}

// overlay replaces the start or the end of text with part.
func overlay(text, part string, atStart bool) string {
	switch {
	case len(part) >= len(text):
		return part
	case atStart:
		return part + text[len(part):]
	}
	return text[:len(text)-len(part)] + part
}

func (d *drawer) usualText(name string, f *contract.Field) string {
	for _, usual := range usualTexts {
		switch {
		case !usual.names.MatchString(name) || d.varied && d.chance(0.5):
		case usual.format != "":
			return d.fitted(d.formatted(usual.format, f, 0), f)
		default:
			return d.fitted(d.matching(d.pattern(usual.pattern), &contract.Field{}), f)
		}
	}
	if prose.MatchString(name) {
		return d.fitted(d.words(d.between(3, 6)), f)
	}
	return d.fitted(fmt.Sprintf("%s-%d", d.words(1), d.between(1, 999)), f)
}

func (d *drawer) words(count int) string {
	words := make([]string, count)
	for i := range words {
		words[i] = pick(d, nouns)
	}
	return strings.Join(words, " ")
}

// fitted pads or cuts text to f's lengths.
func (d *drawer) fitted(text string, f *contract.Field) string {
	runes := []rune(text)
	for len(runes) < min(f.MinLength, 8*d.room) {
		runes = append(runes, []rune(pick(d, nouns))...)
	}
	return string(runes[:min(len(runes), *cmp.Or(f.MaxLength, new(len(runes))))])
}

// formatted returns a string in one of JSON Schema's formats. After the first try, it aims at f's lengths.
func (d *drawer) formatted(format string, f *contract.Field, try int) string {
	noun, domain := pick(d, nouns), "example.com"
	if try > 0 {
		noun = d.fitted("", &contract.Field{MinLength: max(1, f.MinLength-d.between(0, 24))})
	}
	if try > 0 && f.MaxLength != nil && d.chance(0.5) {
		noun, domain = noun[:1], "a.test"
	}
	moment := d.now.Add(-time.Duration(d.rand.Int64N(int64(d.window) + 1))).UTC()
	switch strings.TrimPrefix(format, jsonschema.Relaxed("")) {
	case "uuid":
		return d.matching(d.pattern(`[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`), &contract.Field{})
	case "date":
		return moment.Format(time.DateOnly)
	case "date-time":
		return moment.Format(time.RFC3339)
	case "time":
		return moment.Format("15:04:05Z")
	case "duration":
		return fmt.Sprintf("PT%dM", d.between(1, 59))
	case "email":
		if try == 0 {
			noun = strings.ToLower(pick(d, firstNames) + "." + pick(d, lastNames))
		}
		return noun + "@" + domain
	case "hostname":
		return noun + "." + domain
	case "ipv4":
		return fmt.Sprintf("192.0.2.%d", d.between(1, 254))
	case "ipv6":
		return fmt.Sprintf("2001:db8::%x", d.between(1, 0xffff))
	case "uri", "uri-reference", "uri-template", "iri", "iri-reference":
		return "https://" + domain + "/" + noun
	case "json-pointer":
		return "/" + noun
	case "relative-json-pointer":
		return "0/" + noun
	}
	return noun
}
