package draft

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/profile"
)

const (
	// fewRecords is the default of null_min_records: the fewest that a null rate is judged on.
	fewRecords = 100
	// fewValues is the fewest from which a limit, an enum or a range is drawn.
	fewValues = 30
	// maxEnum is the most values that are suggested as an enum.
	maxEnum = 12
)

// drafter turns nodes into fields, and notes the evidence by path.
type drafter struct {
	comments map[string]string
	// sampled is the share of the records that were examined.
	sampled float64
	// open says that some object has keys that the draft does not declare.
	open bool
	// Without withValues nothing is quoted from records. hidKeys says that a key was left out for that reason.
	withValues, hidKeys bool
}

func (d *drafter) hideDoubtfulKeys(n *profile.Node) {
	if !d.withValues && n.FoldAmbiguousKeys() {
		d.hidKeys = true
	}
}

func (d *drafter) rule(path string, n, parent *profile.Node) *contract.Field {
	f := &contract.Field{Name: n.Name, Types: cmp.Or(n.Types(), contract.TypeAny), TimeFormat: n.TimeFormat()}
	// Small values so far are no promise: ids and totals outgrow int32.
	if f.Types&contract.TypeInt32 != 0 {
		f.Types ^= contract.TypeInt32 | contract.TypeInt64
	}
	notes := []string{d.nulls(f, n, parent), mixture(&n.Counts), d.values(f, n), d.contents(path, f, n)}
	d.comments[path] = strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
	return f
}

func (d *drafter) nulls(f *contract.Field, n, parent *profile.Node) (note string) {
	nulls, chances := n.Nulls(parent), n.Chances(parent)
	if nulls == 0 {
		return ""
	}
	f.Nullable, f.Optional = true, true
	if nulls == chances {
		return "only null so far, so the type is unknown"
	}
	rate := float64(nulls) / float64(chances)
	f.MaxNull = nullLimit(rate, float64(chances)*d.sampled)
	how := "null or absent"
	switch n.Counts.Null {
	case 0:
		how = "absent"
	case nulls:
		how = "null"
	}
	if d.sampled < 1 {
		return fmt.Sprintf("%s in about %s", how, text.Percent(rate, 2))
	}
	return fmt.Sprintf("%s in %s of %s (%s)", how, text.Number(nulls), text.Number(chances), text.Percent(rate, 2))
}

// nullLimit leaves room for two kinds of chance: the true rate may be above the
// sample's (Wilson's bound at two standard errors), and a window of few records
// may be above the true rate (by three). It is nil if that leaves no useful limit.
func nullLimit(rate, sample float64) *float64 {
	const z, useless = 2, 0.75
	upper := (rate + z*z/(2*sample) + z*math.Sqrt(rate*(1-rate)/sample+z*z/(4*sample*sample))) / (1 + z*z/sample)
	upper = min(upper, 1)
	limit := math.Ceil(100 * (upper + 3*math.Sqrt(upper*(1-upper)/fewRecords)))
	if limit > 10 {
		limit = 5 * math.Ceil(limit/5)
	}
	limit /= 100
	if sample < fewValues || limit > useless {
		return nil
	}
	return &limit
}

// mixture says how a field with several types divides among them.
func mixture(c *profile.Counts) string {
	var parts []string
	for _, kind := range []struct {
		name  string
		count int64
	}{{"strings", c.Textual()}, {"numbers", c.Numeric()}, {"booleans", c.Boolean}, {"objects", c.Object}, {"arrays", c.Array}} {
		if kind.count > 0 {
			parts = append(parts, text.Percent(float64(kind.count)/float64(c.Present()), 2)+" "+kind.name)
		}
	}
	if len(parts) > 1 {
		return strings.Join(parts, ", ")
	}
	// A few stray values are what keeps such a field from a tighter type.
	for name, count := range map[string]int64{"UUIDs": c.UUID, "dates": c.Date, "timestamps with an offset": c.Timestamp, "timestamps without an offset": c.Local} {
		if count < c.Textual() && 2*count > c.Textual() {
			return text.Percent(float64(count)/float64(c.Textual()), 2) + " are " + name
		}
	}
	return ""
}

var idName = regexp.MustCompile(`(?i)(^|[^a-z])(id|number)$|(?-i:[a-z](Id|ID))$`)

// values sets a timestamp's zone, and suggests an enum or a range. Drafts go into git,
// and a small set or a range may be surnames or salaries, so it quotes them only on request.
func (d *drafter) values(f *contract.Field, n *profile.Node) (note string) {
	seen := float64(n.Counts.Present()) * d.sampled
	switch {
	case f.TimeFormat == contract.TimeRFC3339:
		f.TimeFormat = ""
		// Any other offset is likely to change with the season.
		if offsets := n.OffsetNames(); !slices.Equal(offsets, []string{profile.OffsetName(0)}) {
			return "offsets seen: " + strings.Join(offsets, ", ")
		}
		f.Zone = "utc"
	case f.TimeFormat == contract.TimeLocal:
		return "written without an offset; add the zone that it means"
	case seen < fewValues:
	case f.Types == contract.TypeString && !n.Varied && len(n.Tokens) <= maxEnum && seen >= 10*float64(len(n.Tokens)):
		if !d.withValues {
			return "could be an enum of " + text.Count(int64(len(n.Tokens)), "value")
		}
		var values []string
		for _, token := range n.Tokens {
			values = append(values, enumValue(token.Text))
		}
		slices.Sort(values)
		return "could be enum: [" + strings.Join(values, ", ") + "]"
	case d.withValues && f.TimeFormat == "" && n.Numbers != nil && !idName.MatchString(n.Name):
		if n.Numbers.Min == n.Numbers.Max {
			return "always " + number(n.Numbers.Min)
		}
		return "seen from " + number(n.Numbers.Min) + " to " + number(n.Numbers.Max)
	}
	return ""
}

// enumValue quotes a token that YAML could take for something other than text.
func enumValue(token string) string {
	word := token != "" && token[0]|0x20 >= 'a' && token[0]|0x20 <= 'z'
	if !word || slices.Contains([]string{"true", "false", "null"}, strings.ToLower(token)) {
		return strconv.Quote(token)
	}
	return token
}

func (d *drafter) contents(path string, f *contract.Field, n *profile.Node) (note string) {
	switch {
	case n.Deep:
		return "too deep or too wide to describe further"
	case n.Items != nil:
		f.Items = d.rule(fieldpath.Items(path), n.Items, n)
	case n.Counts.Array > 0:
		note = "only empty arrays so far"
	}
	if n.IsMap() {
		values := n.MapValues()
		d.hideDoubtfulKeys(values)
		f.Values = d.rule(fieldpath.Values(path), values, nil)
		return "the keys are data, not names"
	}
	for _, field := range n.Fields {
		f.Fields = append(f.Fields, d.rule(fieldpath.Key(path, field.Name), field, n))
	}
	if n.Values != nil {
		d.open = true
		return "has further keys that are data"
	}
	if n.Counts.Object > 0 && len(n.Fields) == 0 {
		return "only empty objects so far"
	}
	return note
}

func number(value float64) string {
	if size := math.Abs(value); size >= 1e15 || size < 1e-6 {
		return strconv.FormatFloat(value, 'g', 6, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}
