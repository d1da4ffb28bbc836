package contract

import (
	"cmp"

	"contractgateway/internal/base/yamlfile/policyfile"
)

// ComparePolicies lists the keys that differ between two policies of a topic, and marks the changes that remove a
// safeguard. When it marks them, a key that is not set counts as its built-in default.
func ComparePolicies(topic string, before, after Policy) []Change {
	deadLetters := func(p Policy) string {
		return policyfile.DeadLetterTopic(cmp.Or(p.DeadLetterTopic, policyfile.DefaultDeadLetterTopic), topic)
	}
	guardsFields := before.UnknownFields == UnknownStrip || before.UnknownFields == UnknownForbid
	guardsTombstones, rejects := before.Tombstones == TombstonesForbid, before.OnViolation == OnViolationReject
	keepsOrder := func(p Policy) bool { return p.OnOvertaken == OvertakenSkip || p.OnOvertaken == OvertakenHold }
	enforces := func(p Policy) bool { return cmp.Or(p.Mode, ModeEnforce) == ModeEnforce }
	var d differ
	d.settings(ChangePolicy, printPolicy(before), printPolicy(after))
	for i := range d.changes {
		c := &d.changes[i]
		switch c.Key {
		case "unknown_fields":
			c.Weakens = guardsFields
			c.unlessIf(after.UnknownFields == UnknownForbid, unlessUndeclared)
			c.unlessIf(after.UnknownFields == UnknownStrip && !guardsFields, "records with a schema of their own have undeclared keys")
		case "tombstones":
			c.Weakens = guardsTombstones
			c.unlessIf(after.Tombstones == TombstonesForbid, "a producer sends tombstones")
		case "on_violation":
			c.Weakens = rejects
		case "on_overtaken":
			c.Weakens = keepsOrder(before) && !keepsOrder(after)
		case "dead_letter_topic":
			c.Weakens = deadLetters(before) != deadLetters(after)
		case "default_version":
			// Setting the first default_version changes nothing for a record that already passes.
			c.Weakens = before.DefaultVersion != nil
		case "mode":
			c.Weakens = (guardsFields || guardsTombstones || rejects) && enforces(before) && !enforces(after)
			c.unlessIf(enforces(after) && !enforces(before), "records break the contract")
		case "on_stale":
			c.unlessIf(after.OnStale == ReactionEnforce, unlessStale)
		case "on_null_breach":
			c.unlessIf(after.OnNullBreach == ReactionEnforce, unlessBreached)
		}
	}
	return d.changes
}

func (c *Change) unlessIf(applies bool, unless string) {
	if applies {
		c.Unless = unless
	}
}
