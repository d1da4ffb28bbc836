// Package publish writes records under the gateway's own identity, through the
// same gate and into the same tallies as those that pass the proxy.
package publish

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
)

// Judge is the gate for records that are held whole. The zero Judge is ready.
type Judge struct {
	gate gate.Gate
	// Tally counts the records since its last Reset.
	Tally tally.Batch
}

// Verdict judges a record that arrived at a time. Sender names its producer if
// no header does. The next call overwrites the result.
func (j *Judge) Verdict(rules *gate.Rules, sender string, arrival time.Time, r *kgo.Record) *gate.Verdict {
	return j.into(&j.Tally, rules, sender, arrival, r)
}

func (j *Judge) into(counts *tally.Batch, rules *gate.Rules, sender string, arrival time.Time, r *kgo.Record) *gate.Verdict {
	j.gate.Begin(rules, sender, arrival, counts)
	judged := Judged(r)
	return j.gate.Judge(&judged)
}

// Judged is what the gate needs to know of a record.
func Judged(r *kgo.Record) gate.Record {
	judged := gate.Record{Value: r.Value, Timestamp: r.Timestamp.UnixMilli()}
	for _, h := range r.Headers {
		judged.SetHeader([]byte(h.Key), h.Value)
	}
	return judged
}
