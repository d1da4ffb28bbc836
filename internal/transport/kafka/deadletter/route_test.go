package deadletter

import (
	"slices"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/transport/kafka/batch"
)

func TestEachLetterFollowsItsOwnVersionsPolicy(t *testing.T) {
	c := newCluster(t, nil)
	origin := originOf("new", "old", "new")
	old := verdict
	old.Policy = &rulesFor("orders", contract.Policy{DeadLetterTopic: "restricted.{topic}", DeadLetterRetention: time.Hour}).Policy
	d := c.writer.Begin(t.Context(), origin)
	eachRecord(origin.Batch, func(r *batch.Record) {
		if string(r.Value) == "old" {
			d.Add(r, &old)
		} else {
			d.Add(r, &verdict)
		}
	})
	must(t, d.Wait())
	if got := c.values(); !slices.Equal(got, []string{"new", "new"}) {
		t.Errorf("%s holds %q", letters, got)
	}
	restricted := c.TopicInfo("restricted.orders")
	if restricted == nil || *restricted.Configs["retention.ms"] != "3600000" || c.PartitionInfo("restricted.orders", 0).HighWatermark != 1 {
		t.Errorf("the old version's topic is %+v", restricted)
	}
}
