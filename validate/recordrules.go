package validate

import (
	"fmt"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/jsonscan"
	recordrule "contractgateway/internal/format/rule"
)

// recordRules is the compiled form of a contract's `rules`.
type recordRules struct {
	set   *recordrule.Set
	rules []recordRule
	// key is nil unless a rule reads the key. headers holds the headers that rules read.
	key     *node
	headers []*node
}

type recordRule struct {
	*recordrule.Program
	name, condition string
	maxFailing      *float64
	// counter counts the records that the rule applies to, and those that pass it. Both are dummies without maxFailing.
	counter nullCounter
}

// compileRecordRules returns nil for a contract without rules.
func compileRecordRules(c *contract.Contract) (*recordRules, error) {
	if len(c.Rules) == 0 {
		return nil, nil
	}
	set, err := recordrule.NewSet(c.RuleScope())
	if err != nil {
		return nil, err
	}
	compiled := &recordRules{set: set}
	for _, r := range c.Rules {
		program, err := set.Add(r.Require)
		if err != nil {
			return nil, fmt.Errorf("the rule %s cannot be enforced: %w", r.Name, err)
		}
		compiled.rules = append(compiled.rules, recordRule{Program: program, name: r.Name, condition: oneLine(r.Require), maxFailing: r.MaxFailing})
	}
	return compiled, compiled.compileParts(c)
}

// oneLine shortens a condition for a violation.
func oneLine(condition string) string {
	condition = strings.Join(strings.Fields(condition), " ")
	if len(condition) > maxQuotedRule {
		return strings.ToValidUTF8(condition[:maxQuotedRule], "") + "..."
	}
	return condition
}

// compileParts builds the nodes through which the rules get the key and the headers. Their violations are found elsewhere.
func (rules *recordRules) compileParts(c *contract.Contract) error {
	b := builder{validator: &Validator{}, rules: map[*contract.Field]*rule{}, uncounted: true}
	if slices.ContainsFunc(rules.rules, recordRule.readsKey) {
		key := c.Key
		if key == nil {
			key = &contract.Field{Types: contract.TypeString}
		}
		rules.key = &node{}
		if err := b.build(rules.key, key, rules.set.Key); err != nil {
			return fmt.Errorf("key: %w", err)
		}
	}
	for name, place := range rules.set.Headers.Fields() {
		header, f := &node{}, &contract.Field{Name: name, Types: contract.TypeString}
		declared := slices.IndexFunc(c.Headers, func(f *contract.Field) bool { return f.Name == name })
		if declared >= 0 {
			f = c.Headers[declared]
		}
		if err := b.build(header, f, place); err != nil {
			return fmt.Errorf("the header %s: %w", name, err)
		}
		rules.headers = append(rules.headers, header)
	}
	return nil
}

func (r recordRule) readsKey() bool {
	return slices.ContainsFunc(r.Reads, func(path string) bool { return fieldpath.Within(path, fieldpath.RecordKey) })
}

// valuePlace returns the place of the record's value. It is nil if there are no rules.
func (rules *recordRules) valuePlace() *recordrule.Place {
	if rules == nil {
		return nil
	}
	return rules.set.Value
}

// countFailures adds each rule with max_failing to v's NullFields.
func (v *Validator) countFailures() {
	if v.rules == nil {
		return
	}
	for i := range v.rules.rules {
		r := &v.rules.rules[i]
		if r.maxFailing != nil {
			r.counter = nullCounter{total: int32(v.counters), present: int32(v.counters + 1)}
			v.counters += 2
			v.nullFields = append(v.nullFields, NullField{Path: fieldpath.Rule(r.name), MaxNull: r.maxFailing})
			v.nullCounters = append(v.nullCounters, r.counter)
		}
	}
}

// rulesNeedingParts names the rules that read the key or a header, and so do not apply to a value on its own.
func (v *Validator) rulesNeedingParts() (names []string) {
	if v.rules == nil {
		return nil
	}
	for _, r := range v.rules.rules {
		if r.ReadsParts {
			names = append(names, r.name)
		}
	}
	return names
}

// conclude applies v's rules to a record that was read to its end without violations, and reports whether the record is good.
func (r *Result) conclude(v *Validator) bool {
	return len(r.Violations) == 0 && (v.rules == nil || r.applyRules(v.rules))
}

func (r *Result) applyRules(rules *recordRules) bool {
	if r.withoutRules {
		return true
	}
	if r.hasParts {
		r.captureParts(rules)
	}
	for _, column := range r.unavailable {
		r.captured.SetUnknown(rules.set.Value.Field(column))
	}
	r.captured.Finish()
	for i := range rules.rules {
		rule := &rules.rules[i]
		if rule.ReadsParts && !r.hasParts {
			continue
		}
		switch outcome := rule.Evaluate(&r.captured); {
		case outcome == recordrule.Passed:
			r.counts[rule.counter.total]++
			r.counts[rule.counter.present]++
		case outcome == recordrule.Skipped:
		case outcome == recordrule.TooCostly:
			r.ruleViolation(rule, outcome)
			return false
		case rule.maxFailing != nil:
			r.counts[rule.counter.total]++
		default:
			r.ruleViolation(rule, outcome)
		}
	}
	return len(r.Violations) == 0
}

func (r *Result) ruleViolation(rule *recordRule, outcome recordrule.Outcome) {
	if r.full() {
		return
	}
	v := Violation{Code: CodeRule, Field: fieldpath.Rule(rule.name), Expected: rule.condition, Found: "false"}
	v.Message = "the record fails the rule " + rule.name + ": " + rule.condition
	switch outcome {
	case recordrule.TooCostly:
		v.Code, v.Expected, v.Found = CodeLimit, "a record that the rules can check within their cost limit", "a record beyond it"
		v.Message = "the record passes the cost limit of rules in the rule " + rule.name + "; send shorter lists and texts, or avoid a loop inside a loop and a long pattern"
	case recordrule.Faulted:
		v.Found = "no result"
		v.Message += "; it has no result, as after a division by zero, an overflow or a failed conversion"
	default:
	}
	r.Violations = append(r.Violations, v)
}

// captureParts gives the rules the key and the headers that they read. Of several headers with one name, the last counts.
func (r *Result) captureParts(rules *recordRules) {
	switch {
	case rules.key == nil || r.recordKey == nil:
	case len(rules.key.fields) == 0:
		r.capturePlainText(rules.key.watch, r.recordKey)
	default:
		shape, unknown, validator := r.shape, r.Unknown, r.validator
		r.enclosing = rules.key
		r.value(rules.key, slices.Clip(r.recordKey), 0, 0)
		r.shape, r.Unknown, r.validator, r.Violations = shape, unknown, validator, r.Violations[:0]
	}
	for _, n := range rules.headers {
		text, _ := r.header(n.field.Name)
		r.capturePlainText(n.watch, text)
	}
}

// capturePlainText gives the rules a header, or a key without fields. Such text can also be a number or a boolean.
func (r *Result) capturePlainText(w *watch, text []byte) {
	text = slices.Clip(text)
	isNumber := jsonscan.IsNumber(text)
	switch {
	case text == nil, w.isNullText(text), isNumber && w.isNullNumber(text):
	case w.place.Kind == recordrule.Bytes:
		r.captured.SetBytes(w.place, text)
	case isNumber && w.plain.allowed&kindNumber != 0:
		r.captureNumber(w, text)
	case w.plain.allowed&kindBoolean != 0 && (string(text) == "true" || string(text) == "false"):
		r.captured.SetBool(w.place, text[0] == 't')
	default:
		r.captureString(w, text)
	}
}
