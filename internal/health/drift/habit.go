package drift

// habit is how one producer has sent an optional field while the baseline is still being
// learnt. It lets a contract's field be missed long before the baseline has settled.
type habit struct {
	// Sent and Chances end with the last records that had the field.
	Sent    int64 `json:"Sent"`
	Chances int64 `json:"Chances"`
	// Irregular says that the field has come back after a lapse, so that another means nothing.
	Irregular bool `json:"Irregular,omitempty"`
}

// noteHabits must run before advance, which forgets the lapses that have ended.
// Once the baseline has settled, it keeps only the habits of fields that are still missing.
func (t *trial) noteHabits(settled bool) {
	habits := map[string]habit{}
	for path, e := range t.expected {
		if !t.declared || !e.Key || !e.rule.Optional {
			continue
		}
		h, lapse := t.trail.Habits[path], t.trail.Lapses[path][present]
		if count, of := t.latest.tally(path, e.place, present); count > 0 && settled {
			continue
		} else if count > 0 {
			h.Irregular = h.Irregular || lapse*h.Sent >= leastLapse*max(h.Chances, 1)
			h.Sent, h.Chances = h.Sent+t.latest.examined(count), h.Chances+lapse+t.latest.examined(of)
		}
		if h.Sent > 0 && len(habits) < maxNorms {
			habits[path] = h
		}
	}
	t.trail.Habits = habits
}

// expectHabits stands in for the baseline where that does not say how often a field is sent.
// A field that most records lack may come in bursts, so it has to wait for the baseline.
func (t *trial) expectHabits() {
	for path, h := range t.trail.Habits {
		e, known := t.expected[path]
		if !known || h.Irregular || h.Sent < leastMissed || 2*h.Sent < h.Chances || e.usual.Least[present] > 0 {
			continue
		}
		usual := *e.usual
		usual.Samples, usual.Least = h.Sent, map[facet]float64{present: float64(h.Sent) / float64(h.Chances)}
		e.usual = &usual
		t.expected[path] = e
	}
}
