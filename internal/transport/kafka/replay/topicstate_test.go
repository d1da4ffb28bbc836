package replay

import (
	"testing"

	"contractgateway/internal/gate/dlq"
)

// Neither the topic's records nor the dead letter look like change events, as in Avro they would not.
func TestAContractsEnvelopeMakesATopicOneOfState(t *testing.T) {
	s := newSite(t, nil)
	s.govern(head + "version: 1\nenvelope: debezium\nfields: {n: integer}")
	s.write("k")
	s.divert(bad{key: "k", value: value(1), position: at(0, 0, 0)})
	request := s.request()
	request.DryRun = true
	report, err := s.Replay(t.Context(), request)
	s.must(err)
	if report.TopicOfState != dlq.ChangeEvents {
		t.Errorf("the report is %+v", report)
	}
}
