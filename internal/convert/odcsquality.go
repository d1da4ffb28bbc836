package convert

import (
	"go.yaml.in/yaml/v3"

	"cmp"
	"math/big"
	"slices"
	"strings"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
)

var (
	operators = strings.Fields(`mustBe mustNotBe mustBeLessThan mustBeLessOrEqualTo mustBeGreaterThan mustBeGreaterOrEqualTo
		mustBeBetween mustNotBeBetween`)
	// mildSeverities are the severities that do not fail a run of datacontract-cli.
	mildSeverities = []string{"info", "warning", "low", "minor", "trivial"}
)

// qualityRule is an entry of `quality`.
type qualityRule struct {
	*yamlfile.Node
	metric, operator string
	limit            *yamlfile.Node
	percent, mild    bool
}

func readQualityRule(n *yamlfile.Node) qualityRule {
	rule := qualityRule{
		Node:    n,
		metric:  cmp.Or(textOf(n.Get("metric")), textOf(n.Get("rule"))),
		percent: slices.Contains([]string{"percent", "percentage", "%"}, word(n.Get("unit"))),
		mild:    slices.Contains(mildSeverities, word(n.Get("severity"))),
	}
	kind := word(n.Get("type"))
	if kind != "" && kind != "library" || rule.metric == "" {
		rule.metric = cmp.Or(kind, "text")
	}
	for _, operator := range operators {
		limit := get(n, operator)
		if limit != nil {
			rule.operator, rule.limit = strings.TrimSpace(rule.operator+" "+operator), limit
		}
	}
	return rule
}

// allowsNone reports whether the rule's limit is zero failing records.
func (r qualityRule) allowsNone() bool {
	limit := exact(textOf(r.limit))
	return limit != nil && limit.Sign() == 0 && (r.operator == "mustBe" || r.operator == "mustBeLessOrEqualTo")
}

// forbids reports whether a single failing record breaks the rule, and is to be refused.
func (r qualityRule) forbids() bool {
	return r.allowsNone() && !r.mild && (r.operator == "mustBe" || !r.percent)
}

func (r qualityRule) missingValues() []*yamlfile.Node {
	return r.Get("arguments").Get("missingValues").List()
}

func (r qualityRule) countsNull() bool {
	return len(r.missingValues()) == 0 || slices.ContainsFunc(r.missingValues(), func(value *yamlfile.Node) bool { return value.Kind() == yamlfile.KindNull })
}

// readNullValues sets `null_values` once the field's rule for nulls is known. A contract treats the two alike, so
// only the values that ODCS treats like null can be kept.
func (f *field) readNullValues() {
	var values []*yaml.Node
	for _, rule := range f.missing {
		likeNull := f.required && rule.forbids() || !f.required && f.maxNull != "" && rule.countsNull()
		for _, value := range rule.missingValues() {
			kind := value.Kind()
			switch {
			case kind == yamlfile.KindNull:
			case likeNull && (kind == yamlfile.KindText || kind == yamlfile.KindNumber):
				values = append(values, copied(value))
			default:
				f.warn(value, f.name+": "+value.Shown()+" does not count as missing, since `null_values` holds only strings and numbers that share the limit of null")
			}
		}
	}
	f.set("null_values", list(values...))
}

func (im *importer) warnQuality(n *yamlfile.Node, name string) {
	im.warn(n, name+": this "+text.Quote(readQualityRule(n).metric)+" rule cannot be enforced on a stream, one record at a time")
}

func (f *field) quality(n *yamlfile.Node) {
	rule := readQualityRule(n)
	switch rule.metric {
	case "nullValues":
		f.warnUnknownParts(rule)
		f.nullRule(rule)
	case "missingValues":
		f.warnUnknownParts(rule, "missingValues")
		f.missing = append(f.missing, rule)
		if rule.countsNull() {
			f.nullRule(rule)
		}
	case "invalidValues", "validValues":
		f.warnUnknownParts(rule, "validValues", "pattern")
		f.valuesRule(rule)
	default:
		f.warnQuality(n, f.name)
	}
}

// warnUnknownParts warns about a rule's unknown keys, and about arguments that are
// not listed, because they may change the rule's meaning.
func (f *field) warnUnknownParts(rule qualityRule, arguments ...string) {
	f.warnUnknownKeys(rule.Node, qualityKeys)
	for _, argument := range get(rule.Node, "arguments").Entries() {
		key := argument.Key()
		if !slices.Contains(arguments, key.Text()) {
			f.warn(argument, f.name+": the argument "+key.Shown()+" is dropped, since "+text.Quote(rule.metric)+" has no such argument")
		}
	}
}

func (f *field) nullRule(rule qualityRule) {
	limit, remark := rule.limit, ""
	switch {
	case rule.forbids():
		f.required = true
		return
	case rule.allowsNone(): // With max_null 0%, a null pages the owner, but the record is still written.
	case !rule.percent:
		f.warn(rule.Node, f.name+": a limit on the number of null rows means nothing on a stream; give it `unit: percent`")
		return
	case rule.operator == "mustBeLessOrEqualTo":
	case rule.operator == "mustBeLessThan":
		remark = "`max_null` is inclusive, so a rate of exactly " + limit.Shown() + " percent passes too"
	case rule.operator == "mustBeBetween" && len(limit.List()) == 2:
		limit = limit.List()[1]
		remark = "only the upper bound is kept, and a rate of exactly " + limit.Shown() + " percent passes too"
	default:
		f.warn(rule.Node, f.name+": this null rule is not enforced, since `max_null` is one upper bound")
		return
	}
	percent := string(limit.Number())
	value := exact(percent)
	if value == nil || value.Sign() < 0 || value.Cmp(big.NewRat(100, 1)) > 0 {
		limit.Invalid("a percentage", "write one from 0 to 100")
		return
	}
	if remark != "" {
		f.warn(rule.limit, f.name+": "+remark)
	}
	f.maxNull = tighter(strings.TrimSuffix(f.maxNull, "%"), value.FloatString(20), -1) + "%"
}

func (f *field) valuesRule(rule qualityRule) {
	arguments := rule.Get("arguments")
	values, pattern := cmp.Or(get(arguments, "validValues"), get(rule.Node, "validValues")), get(arguments, "pattern")
	switch {
	case rule.mild:
		f.warn(rule.Node, f.name+": this rule only warns, and a contract would refuse the record, so it is dropped")
	case !rule.allowsNone() && rule.limit != nil:
		f.warn(rule.Node, f.name+": this rule tolerates some invalid values, and a contract would refuse each, so it is dropped")
	case values == nil && pattern == nil:
		f.warnQuality(rule.Node, f.name)
	default:
		f.offerEnum(values)
		kind := f.values["type"].Value
		if pattern != nil && f.values["pattern"] == nil && (kind == "string" || kind == "uuid") {
			f.readPattern(pattern)
		} else {
			f.warn(pattern, f.name+": this pattern is dropped, since only a string has one, and only one")
		}
	}
}
