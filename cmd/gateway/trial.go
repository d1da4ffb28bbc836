package main

import (
	"contractgateway/internal/base/text"
	"contractgateway/internal/ops"
)

// addTrials says what a change would have done to recent records. It reports whether any is over the limit.
func (l *lines) addTrials(trials []ops.Trial) (over bool) {
	for _, t := range trials {
		switch {
		case t.Diverted > 0:
			l.add("%s: %s of %s (%s) pass today and would not afterwards", t.Topic,
				text.Number(t.Diverted), text.Count(t.Records, "recent record"), text.Percent(float64(t.Diverted)/float64(t.Records), 3))
		case t.Records > 0 && t.Inconclusive:
			l.add("%s: tested on %s, which cannot tell whether the change diverts any", t.Topic, text.Count(t.Records, "recent record"))
		case t.Records > 0:
			l.add("%s: tested on %s; the change diverts none", t.Topic, text.Count(t.Records, "recent record"))
		default:
			l.add("%s: not tested on recent records: %s", t.Topic, t.Untested)
		}
		for _, cause := range t.Causes {
			l.add("  %s %s: %s", text.Number(cause.Records), cause.Code, cause.Message)
		}
		if t.Records > 0 && t.Untested != "" {
			l.add("  %s", t.Untested)
		}
		over = over || t.OverLimit
	}
	return over
}

const overLimitAdvice = "Nothing was stored. To start diverting over 1% of a topic's records, add --force."
