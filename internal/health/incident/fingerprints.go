package incident

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

// fingerprintKey is the key of streak.Rules for a path in the records of one event type, or of none if event is empty.
// A path has spaces only between quotes, so no two keys are equal.
func fingerprintKey(event, path string) string {
	if event == "" {
		return path
	}
	return fieldpath.Key("", event) + " " + path
}

// fingerprint identifies what a version demands at one path of an event type's records, as far as the causes at that
// path depend on it. It is zero for an undeclared path, and where a JSON Schema has rules that its fields do not express.
func (t TopicRules) fingerprint(version, event, path string, causes []tally.Cause) uint64 {
	c := t.Contract(version)
	if version == "" || c == nil || event != "" && c.Event(event) == nil {
		return 0
	}
	hash, policy := fnv.New64a(), t.Policy.OfVersion(c)
	demands := demandsAt(c, c.Event(event), path)
	for _, cause := range causes {
		// A policy key counts only for the kind of violation that it can end.
		switch {
		case cause.Field != path:
		case cause.Code == validate.CodeUnknownEvent:
			demands += declaredEvents(c)
		case cause.Code == validate.CodeStale:
			fmt.Fprint(hash, policy.OnStale, t.ageLimit(version, event).MaxAge)
		case cause.Code == validate.CodeUnsafeRewrite, cause.Code == validate.CodeUnknownField:
			fmt.Fprint(hash, policy.UnknownFields)
		case cause.Code == validate.CodeRequired && path == "":
			fmt.Fprint(hash, policy.Tombstones)
		}
	}
	if demands == "" {
		return 0
	}
	fmt.Fprint(hash, demands, c.Envelope)
	return hash.Sum64()
}

// demandsAt describes the rule, key, header or field that a path stands for, or returns "". e may be nil.
func demandsAt(c *contract.Contract, e *contract.Event, path string) string {
	root, schema, rules := c.Root, c.Schema, c.Rules
	if e != nil {
		one := c.ForEvent(e)
		root, schema, rules = one.Root, one.Schema, one.Rules
	}
	parent, name, _ := fieldpath.CutKey(path)
	_, isRule := fieldpath.RuleName(path)
	switch {
	case isRule:
		at := slices.IndexFunc(rules, func(rule contract.Rule) bool { return rule.Name == name })
		if at < 0 || rules[at].MaxFailing != nil {
			return ""
		}
		return rules[at].Require
	case parent == fieldpath.Headers:
		return describeField((&contract.Field{Fields: c.Headers}).Lookup(fieldpath.Key("", name)))
	case fieldpath.Within(path, fieldpath.RecordKey):
		return describeField(c.Key.Lookup(strings.TrimPrefix(path[len(fieldpath.RecordKey):], ".")))
	case schema != nil && !schema.Lowered:
		return ""
	}
	return describeField(root.Lookup(path))
}

// describeField returns a field's own rules without those of its children, or "" for nil.
func describeField(f *contract.Field) string {
	if f == nil {
		return ""
	}
	own := *f
	own.Description, own.MaxNull, own.Discovered, own.Fields, own.Items, own.Values = "", nil, false, nil, nil, nil
	rule, _ := json.Marshal(own) // A field is plain data, which always encodes.
	return string(rule)
}

func declaredEvents(c *contract.Contract) string {
	if len(c.Events) == 0 {
		return ""
	}
	var names []string
	for _, e := range c.Events {
		names = append(names, e.Name)
	}
	slices.Sort(names)
	return fmt.Sprintf("%s %q", c.EventType, names)
}

// noteRules stores the fingerprints for the causes of an entry that has just been added to the streak.
func (r *streak) noteRules(rules TopicRules, event string, added []tally.Cause) {
	for _, c := range added {
		key := fingerprintKey(event, c.Field)
		_, known := r.Rules[key]
		if !known && len(r.Rules) >= maxStreakEvents {
			continue
		}
		sum := rules.fingerprint(r.Version, event, c.Field, r.Causes)
		if sum == 0 {
			continue
		}
		if r.Rules == nil {
			r.Rules = map[string]uint64{}
		}
		r.Rules[key] = sum
	}
}

// stillFailing reduces a streak from an earlier revision to the causes whose rules have not changed since.
func (r streak) stillFailing(rules TopicRules) streak {
	causes, records := r.Causes, r.Records
	r.Causes = slices.DeleteFunc(slices.Clone(causes), func(c tally.Cause) bool {
		return !slices.ContainsFunc(append(r.eventsAt(c.Field), ""), func(event string) bool {
			earlier := r.Rules[fingerprintKey(event, c.Field)]
			return earlier != 0 && earlier == rules.fingerprint(r.Version, event, c.Field, causes)
		})
	})
	r.Records = 0
	for _, c := range r.Causes {
		r.Records = min(r.Records+c.Records, records)
	}
	return r
}
