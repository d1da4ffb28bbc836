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
	// fewRecords is the default of null_min_records: the fewest records on which a null rate is evaluated.
	fewRecords = 100
	// fewValues is the smallest sample from which a null limit, an enum or a range is proposed.
	fewValues = 30
	// maxEnum is the largest number of values that is suggested as an enum.
	maxEnum = 12
)

// drafter turns profile nodes into contract fields, and collects a comment with the evidence for each path.
type drafter struct {
	comments map[string]string
	// sampled is the fraction of the records that were examined.
	sampled float64
	// estimated is true if the profile's counts are not exactly those of its records.
	estimated bool
	// open is true if some object has keys that the draft does not declare.
	open bool
	// Unless withValues is set, nothing is quoted from records. hidKeys is true if a key was left out for that reason.
	withValues, hidKeys bool
	// binary is true for Avro and Protobuf. unlimited holds the paths of the Protobuf fields without presence, which are
	// never null, and so get no null SLA.
	binary    bool
	unlimited map[string]bool
}

func newDrafter(p *profile.Profile, withValues bool) *drafter {
	sampled := min(1, float64(p.Examined)/float64(p.Records))
	return &drafter{comments: map[string]string{}, sampled: sampled, estimated: sampled < 1 || p.Examined > p.Records, withValues: withValues}
}

func (d *drafter) hideAmbiguousKeys(n *profile.Node) {
	if !d.withValues && n.FoldAmbiguousKeys() {
		d.hidKeys = true
	}
}

func (d *drafter) rule(path string, n, parent *profile.Node) *contract.Field {
	f := &contract.Field{Name: n.Name, Types: cmp.Or(n.Types(), contract.TypeAny), TimeFormat: n.TimeFormat()}
	// Propose int64 even if all values were small, because IDs and totals outgrow int32.
	if f.Types&contract.TypeInt32 != 0 {
		f.Types ^= contract.TypeInt32 | contract.TypeInt64
	}
	takeColumnType(f, n)
	notes := []string{d.nulls(f, n, parent), mixture(&n.Counts), d.values(f, n), d.contents(path, f, n)}
	d.comments[path] = strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
	return f
}

func (d *drafter) nulls(f *contract.Field, n, parent *profile.Node) (note string) {
	nulls, chances := n.Nulls(parent), n.Chances(parent)
	if nulls == 0 && (n.Column == nil || !n.Column.Nullable) {
		return ""
	}
	f.Nullable, f.Optional = true, true
	switch {
	case nulls == 0:
		f.MaxNull = nullLimit(0, float64(chances)*d.sampled)
		return "never null so far"
	case nulls == chances && f.Types == contract.TypeAny:
		return "only null so far, so the type is unknown"
	case nulls == chances:
		return "only null so far"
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
	if d.estimated {
		return fmt.Sprintf("%s in about %s", how, text.Percent(rate, 2))
	}
	return fmt.Sprintf("%s in %s of %s (%s)", how, text.Number(nulls), text.Number(chances), text.Percent(rate, 2))
}

// nullLimit proposes max_null for a null rate that was seen in a sample. It adds two margins. The true rate may be
// above the sample's (Wilson's bound at two standard errors), and the rate in a small window may be above the true rate
// (by three standard errors). It returns nil if the sample is too small or the limit too high to be useful.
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

// mixture describes the proportions of the types in a field that has several.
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
	// Point out when only a few stray values keep a string field from a narrower type.
	for name, count := range map[string]int64{"UUIDs": c.UUID, "dates": c.Date, "timestamps with an offset": c.Timestamp + c.ISO8601, "timestamps without an offset": c.Local} {
		if count < c.Textual() && 2*count > c.Textual() {
			return text.Percent(float64(count)/float64(c.Textual()), 2) + " are " + name
		}
	}
	return ""
}

var idName = regexp.MustCompile(`(?i)(^|[^a-z])(id|number)$|(?-i:[a-z](Id|ID))$`)

// values sets a timestamp's zone, and suggests an enum or a range. It quotes values only on request, because drafts are
// committed to git, and an enum or a range could reveal surnames or salaries.
func (d *drafter) values(f *contract.Field, n *profile.Node) (note string) {
	seen := float64(n.Counts.Present()) * d.sampled
	switch {
	case f.TimeFormat == contract.TimeRFC3339:
		f.TimeFormat = ""
		// Only UTC is declared as the zone, because other offsets are likely to change with daylight saving time.
		if offsets := n.OffsetNames(); !slices.Equal(offsets, []string{profile.OffsetName(0)}) {
			return "offsets seen: " + strings.Join(offsets, ", ")
		}
		f.Zone = "utc"
	case f.TimeFormat == contract.TimeLocal:
		return "written without an offset; add the zone that it means"
	case f.TimeFormat == contract.TimeISO8601 && n.Counts.Local > 0:
		return "some have no offset; add the zone that they mean, unless it is UTC"
	case f.TimeFormat == contract.TimeISO8601:
		return "offsets seen: " + strings.Join(n.OffsetNames(), ", ")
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

// enumValue quotes a token if YAML could read it as something other than a string.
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
	if f.Types&contract.TypeMap != 0 {
		values := n.MapValues()
		d.hideAmbiguousKeys(values)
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
