package ledger

import (
	"testing"

	"contractgateway/internal/testing/samples"
)

func TestReleasedLedgersStillRenumber(t *testing.T) {
	samples.Each(t, func(t *testing.T, dir string) {
		c := newCluster(t)
		for _, r := range samples.Topic(t, dir, "_gateway.ledger") {
			decoded, err := decodeRecord(r.Value)
			must(t, err)
			samples.WantKept(t, "the record", r.Value, decoded)
			c.appendRaw(r.Value)
		}
		var renumbered []int32
		for stream, h := range streamsOf(t, c.replica()) {
			if next, ok := h.upstream(5); ok && h.Renumbered && stream.Topic == "orders" && stream.Partition == 1 {
				renumbered = append(renumbered, next)
			}
		}
		// One producer sent five orders, of which four were diverted.
		if len(renumbered) != 1 || renumbered[0] != 1 {
			t.Errorf("the sixth order gets the sequence numbers %v, want 1", renumbered)
		}
	})
}
