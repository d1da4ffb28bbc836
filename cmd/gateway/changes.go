package main

import (
	"cmp"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/ops"
)

func writeChanges(out *output, changes []contract.Change) {
	for _, change := range changes {
		out.detail(string(change.Kind), describeChange(change))
	}
}

// describeChange says what changed in a contract, and whom the change breaks.
func describeChange(change contract.Change) string {
	what := change.Detail
	if change.Field != "" {
		what = change.Field + ": " + what
	}
	what += "; breaks " + cmp.Or(change.Breaks(), "nobody")
	switch {
	case change.Unless == "":
	case change.Breaking():
		what += ", and producers if " + change.Unless
	default:
		what += ", unless " + change.Unless
	}
	if change.Event != "" && change.Key != "events" {
		what += " (event type " + text.Quote(change.Event) + ")"
	}
	return what
}

// writeTrials says what a change would have done to each topic's recent records.
// It reports whether the change would divert over 1% of them on any topic.
func writeTrials(out *output, trials []ops.Trial) (overLimit bool) {
	for _, t := range trials {
		switch {
		case t.Diverted > 0:
			out.line("%s: %s of %s (%s) pass today and would not afterwards", t.Topic,
				text.Number(t.Diverted), text.Count(t.Records, "recent record"), text.Percent(float64(t.Diverted)/float64(t.Records), 3))
		case t.Records > 0 && t.Inconclusive:
			out.line("%s: tested on %s, which cannot tell whether the change diverts any", t.Topic, text.Count(t.Records, "recent record"))
		case t.Records > 0:
			out.line("%s: tested on %s; the change diverts none", t.Topic, text.Count(t.Records, "recent record"))
		default:
			out.line("%s: not tested on recent records: %s", t.Topic, t.Untested)
		}
		for _, cause := range t.Causes {
			out.line("  %s %s: %s", text.Number(cause.Records), cause.Code, cause.Message)
		}
		if t.Records > 0 && t.Untested != "" {
			out.line("  %s", t.Untested)
		}
		overLimit = overLimit || t.OverLimit
	}
	return overLimit
}

const overLimitAdvice = "Nothing was stored. To start diverting over 1% of a topic's records, add --force."
