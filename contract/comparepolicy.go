package contract

import (
	"cmp"

	"contractgateway/internal/base/yamlfile/policyfile"
)

// ComparePolicies lists the keys that differ between two policies of a topic,
// and marks the changes that weaken it. A key that is not set counts as its
// built-in default.
func ComparePolicies(topic string, before, after Policy) []Change {
	deadLetters := func(p Policy) string {
		return policyfile.DeadLetterTopic(cmp.Or(p.DeadLetterTopic, policyfile.DefaultDeadLetterTopic), topic)
	}
	guardsFields := before.UnknownFields == UnknownStrip || before.UnknownFields == UnknownForbid
	guardsTombstones, rejects := before.Tombstones == TombstonesForbid, before.OnViolation == OnViolationReject
	keepsOrder := func(p Policy) bool { return p.OnOvertaken == OvertakenSkip || p.OnOvertaken == OvertakenHold }
	enforces := func(p Policy) bool { return cmp.Or(p.Mode, ModeEnforce) == ModeEnforce }
	weakens := map[string]bool{
		"unknown_fields":    guardsFields,
		"tombstones":        guardsTombstones,
		"on_violation":      rejects,
		"on_overtaken":      keepsOrder(before) && !keepsOrder(after),
		"dead_letter_topic": deadLetters(before) != deadLetters(after),
		// A first default_version changes nothing for a record that passes.
		"default_version": before.DefaultVersion != nil,
		"mode":            (guardsFields || guardsTombstones || rejects) && enforces(before) && !enforces(after),
	}
	unless := map[string]string{}
	for _, refuses := range []struct {
		now         bool
		key, unless string
	}{
		{after.UnknownFields == UnknownForbid, "unknown_fields", unlessUndeclared},
		{after.UnknownFields == UnknownStrip && !guardsFields, "unknown_fields", "records with a schema of their own have undeclared keys"},
		{after.Tombstones == TombstonesForbid, "tombstones", "a producer sends tombstones"},
		{after.OnStale == ReactionEnforce, "on_stale", unlessStale},
		{after.OnNullBreach == ReactionEnforce, "on_null_breach", unlessBreached},
		{enforces(after) && !enforces(before), "mode", "records break the contract"},
	} {
		if refuses.now {
			unless[refuses.key] = refuses.unless
		}
	}
	var d differ
	d.settings(ChangePolicy, printPolicy(before), printPolicy(after))
	for i := range d.changes {
		d.changes[i].Weakens, d.changes[i].Unless = weakens[d.changes[i].Key], unless[d.changes[i].Key]
	}
	return d.changes
}
