package server

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/web/api"
)

func TestRulesJudgeWholeRecordsInTheProxy(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("contracts/orders.yaml", `{topic: orders, version: 1, owner: payments, key: integer, policy: {on_violation: reject, default_version: 1},
  fields: {id: integer, total: decimal, prices: {type: array, items: decimal}, email: {type: string, format: email, max_null: 90%, null_values: [""]}},
  rules: {sum: value.total == sum(value.prices), keyed: key == value.id, traced: {require: 'has(headers["x-trace"])', max_failing: 90%}}}`)
	s.kafka()
	server := s.start()
	client := s.client(server)
	const good = `{"id":7,"total":0.3,"prices":[0.1,0.2],"email":""}`
	for _, c := range []struct {
		key, value string
		headers    []kgo.RecordHeader
		passes     bool
	}{
		{"7", good, nil, true},
		{"7", good, []kgo.RecordHeader{{Key: "x-trace", Value: []byte("a")}}, true},
		{"8", good, nil, false},
		{"7", strings.Replace(good, "0.3", "0.31", 1), nil, false},
		{"seven", good, nil, false},
	} {
		err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Key: []byte(c.key), Value: []byte(c.value), Headers: c.headers}).FirstErr()
		if c.passes && err != nil || !c.passes && !errors.Is(err, kerr.InvalidRecord) {
			t.Errorf("%s under the key %s: %v", c.value, c.key, err)
		}
	}
	if got := s.stored(server, "orders"); !slices.Equal(got, []string{good, good}) {
		t.Errorf("the topic holds %q", got)
	}
	s.await("the rates of the field and the rule are in the status", func() bool {
		status, err := api.GetTopicStatus.Call(t.Context(), s.apiOf(server), api.TopicRequest{Topic: "orders"})
		s.must(err)
		return len(status.RuleRates) == 1 && status.RuleRates[0].Failed > 0 && status.RuleRates[0].Total == status.RuleRates[0].Failed+1 && status.Nulls[0].Nulls > 0
	})
}
