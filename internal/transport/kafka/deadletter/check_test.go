package deadletter

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/contract"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/tools"
)

func badRecordOf(topic string, policy contract.Policy) Origin {
	origin := originOf("bad")
	origin.Rules = rulesFor(topic, policy)
	return origin
}

// writeDirectly puts an application's record into a topic.
func (c *cluster) writeDirectly(topic string) {
	c.t.Helper()
	kafka, err := kgo.NewClient(kgo.SeedBrokers(c.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(c.t, err)
	defer kafka.Close()
	must(c.t, kafka.ProduceSync(c.t.Context(), &kgo.Record{Topic: topic, Value: []byte("{}")}).FirstErr())
}

func (c *cluster) retentionOf(topic string) string { return *c.TopicInfo(topic).Configs[retentionMs] }

func TestWhoseTopicItIs(t *testing.T) {
	own := map[string]string{cleanupPolicy: "delete", retentionMs: "604800000", retentionBytes: "-1", maxBatchBytes: "2000000"}
	for name, tc := range map[string]struct {
		setting, topic string
		configs        map[string]string
		written, taken bool
	}{
		"with records":                          {"payments", "payments", nil, true, false},
		"with records and a fitting name":       {"{topic}.dlq", "orders.dlq", nil, true, false},
		"with records and the default name":     {"", letters, nil, true, false},
		"with records and the gateway's set-up": {"payments", "payments", own, true, false},
		"empty":                                 {"orders-enriched", "orders-enriched", nil, false, false},
		"empty, with part of a fitting word":    {"newsletter.deadlines", "newsletter.deadlines", nil, false, false},
		"empty and named for its source":        {"held.{topic}", "held.orders", nil, false, true},
		"empty and named for letters":           {"team-dlq", "team-dlq", nil, false, true},
		"emptied, with the gateway's set-up":    {"held", "held", own, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, nil)
			must(t, c.CreateTopic(tc.topic, 1, tc.configs))
			if tc.written {
				c.writeDirectly(tc.topic)
			}
			before := c.PartitionInfo(tc.topic, 0).HighWatermark
			origin := badRecordOf("orders", contract.Policy{DeadLetterTopic: tc.setting, DeadLetterRetention: 1000 * time.Hour})
			nameErr := c.writer.CheckNames(t.Context(), dlq.Routes(origin.Rules))
			err := c.deliver(origin)
			reserved, reserveErr := c.writer.IsForLetters(t.Context(), tc.topic)
			must(t, reserveErr)
			retention := c.TopicInfo(tc.topic).Configs[retentionMs]
			altered, grown := retention != nil && *retention == "3600000000", c.PartitionInfo(tc.topic, 0).HighWatermark > before
			if got := []bool{nameErr == nil, !errors.Is(err, ErrUnfit), reserved, altered, grown}; slices.Contains(got, !tc.taken) {
				t.Errorf("allowed, written, reserved, altered and grown are %v, want all %t (%v)", got, tc.taken, err)
			}
		})
	}
}

func TestOnlyTheGatewaysTopicsAreReserved(t *testing.T) {
	c := newCluster(t, nil)
	must(t, c.deliver(badRecordOf("orders", contract.Policy{DeadLetterTopic: "{topic}.dlq"})))
	c.writeDirectly("orders.dlq") // One stray record changes nothing.
	for _, name := range []string{"connect.dlq", "dead-letter.app", "dead-letter.empty"} {
		must(t, c.CreateTopic(name, 1, nil))
	}
	c.writeDirectly("dead-letter.app")
	restarted := c.replica()
	for name, want := range map[string]bool{
		"orders.dlq": true, "dead-letter.empty": true, "dead-letter.future": true, "connect.dlq": false, "future.dlq": false, "dead-letter.app": false,
	} {
		if got, err := restarted.writer.IsForLetters(t.Context(), name); got != want || err != nil {
			t.Errorf("%s: got %t (%v)", name, got, err)
		}
	}
}

func TestRetentionIsNotShortenedUnderAnotherTopicsLetters(t *testing.T) {
	for shared, setting := range map[string]string{"dlq": "dlq", letters: "dead-letter.{topic}"} {
		t.Run(shared, func(t *testing.T) {
			c := newCluster(t, nil)
			must(t, c.CreateTopic("refunds", 1, nil))
			must(t, c.deliver(badRecordOf("refunds", contract.Policy{DeadLetterTopic: shared})))
			hasty := badRecordOf("orders", contract.Policy{DeadLetterTopic: setting, DeadLetterRetention: time.Hour})
			must(t, c.deliver(hasty))
			checked := c.writer.check(t.Context(), dlq.Routes(hasty.Rules))[0]
			if c.retentionOf(shared) != "2592000000" || checked.Retention != 30*24*time.Hour || !strings.HasSuffix(checked.Problems[0].Remedy, "retention.ms=3600000") {
				t.Errorf("retention.ms is %s, and the report is %+v", c.retentionOf(shared), checked)
			}
		})
	}
}

func TestAShortRetentionThatOutlivesItsSettingIsReported(t *testing.T) {
	c := newCluster(t, nil)
	must(t, c.deliver(badRecordOf("orders", contract.Policy{DeadLetterRetention: time.Hour})))
	checked := c.writer.check(t.Context(), dlq.Routes(rulesFor("orders", contract.Policy{})))[0]
	if len(checked.Problems) != 1 || !strings.HasSuffix(checked.Problems[0].Remedy, "retention.ms=2592000000") || c.retentionOf(letters) != "3600000" {
		t.Errorf("retention.ms is %s, and the report is %+v", c.retentionOf(letters), checked)
	}
}

func TestSettingsThatCannotBeCorrectedAreReported(t *testing.T) {
	c := newCluster(t, map[string]string{maxBatchBytes: "5000000"})
	must(t, c.CreateTopic(letters, 1, nil))
	fault := c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.IncrementalAlterConfigs}, Err: kerr.PolicyViolation, Count: -1})
	routes := dlq.Routes(rulesFor("orders", contract.Policy{}))
	checked := c.writer.check(t.Context(), routes)[0]
	if len(checked.Problems) != 2 || checked.Retention != 7*24*time.Hour || !strings.HasSuffix(checked.Problems[0].Remedy, "retention.ms=2592000000") ||
		checked.Problems[1].Severity != transport.Harmful || !strings.HasSuffix(checked.Problems[1].Remedy, "max.message.bytes=5262144") {
		t.Errorf("got %+v", checked)
	}
	fault.Remove()
	checked = c.writer.check(t.Context(), routes)[0]
	if checked.Problems != nil || c.setting(retentionMs) != "2592000000" || c.setting(maxBatchBytes) != "5262144" {
		t.Errorf("with permission to alter, got %+v", checked)
	}
}

func TestATopicThatKafkaWillNotCreateIsUnfit(t *testing.T) {
	c := newCluster(t, nil)
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.PolicyViolation, Count: -1})
	if err := c.deliver(originOf("bad")); !errors.Is(err, ErrUnfit) || !strings.Contains(err.Error(), "refuses to create") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedCheckDoesNotStopATopicThatWasInOrder(t *testing.T) {
	c := newCluster(t, nil)
	must(t, c.deliver(originOf("first")))
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.UnknownServerError, Count: -1})
	for _, route := range dlq.Routes(originOf().Rules) {
		c.writer.checks.Update(route, func(entry *client.Cached[routeCheck]) { entry.At = time.Time{} })
	}
	must(t, c.deliver(originOf("second")))
}

func TestACLGaps(t *testing.T) {
	deny := func(principal, host, resource string) acl {
		name, prefixed := strings.CutSuffix(resource, "...")
		return acl{principal: principal, host: host, resource: name, prefixed: prefixed, operation: kmsg.ACLOperationRead}
	}
	eve := deny("User:eve", "*", "sal...")
	const add, onLetters = "kafka-acls.sh --bootstrap-server k:9092 --add ", " --operation Read --topic dead-letter.salaries"
	const closeForEve = add + "--deny-principal User:eve" + onLetters
	for name, tc := range map[string]struct {
		denials []acl
		remedy  string
	}{
		"by prefix":                {[]acl{eve}, closeForEve},
		"by name, twice":           {[]acl{eve, deny("User:eve", "*", "salaries")}, closeForEve},
		"on another topic":         {[]acl{deny("User:eve", "*", "sal"), deny("User:eve", "*", "salaries.v2...")}, ""},
		"on every topic":           {[]acl{deny("User:eve", "*", "*")}, ""},
		"closed by prefix":         {[]acl{eve, deny("User:eve", "*", "dead-letter.sal...")}, ""},
		"closed for everyone":      {[]acl{eve, deny("User:*", "*", "dead-letter.salaries")}, ""},
		"closed for another user":  {[]acl{eve, deny("User:bob", "*", "dead-letter.salaries")}, closeForEve},
		"closed for one host only": {[]acl{eve, deny("User:eve", "192.0.2.1", "dead-letter.salaries")}, closeForEve},
		"closed for Describe only": {[]acl{eve, {"User:eve", "*", "dead-letter.salaries", false, kmsg.ACLOperationDescribe, false}}, closeForEve},
		"closed for Write only":    {[]acl{eve, {"User:eve", "*", "dead-letter.salaries", false, kmsg.ACLOperationWrite, false}}, closeForEve},
		"allowed, not denied":      {[]acl{eve, {"User:eve", "*", "dead-letter.salaries", false, kmsg.ACLOperationRead, true}}, closeForEve},
		"only writing is denied":   {[]acl{{"User:eve", "*", "salaries", false, kmsg.ACLOperationWrite, false}}, ""},
		"from two hosts": {
			[]acl{eve, deny("User:*", "192.0.2.1", "salaries")},
			closeForEve + " && " + add + "--deny-principal 'User:*' --deny-host 192.0.2.1" + onLetters,
		},
	} {
		topics, remedy := Topics{Shell: tools.Shell{Brokers: []string{"k:9092"}}}, ""
		if gap := topics.aclGap(dlq.Route{Source: "salaries", Topic: "dead-letter.salaries"}, tc.denials); gap != nil {
			remedy = gap.Remedy
		}
		if remedy != tc.remedy {
			t.Errorf("%s: the remedy is %q, want %q", name, remedy, tc.remedy)
		}
	}
}

func TestADeadLetterTopicThatIsOpenToEveryone(t *testing.T) {
	const some, all = 1 << kmsg.ACLOperationRead, 1<<16 - 1
	allow := func(principal, name string) acl {
		return acl{principal: principal, host: "*", resource: name, operation: kmsg.ACLOperationRead, allow: true}
	}
	protected := allow("User:payroll", "salaries")
	for name, tc := range map[string]struct {
		onSource, onLetters int32
		acls                []acl
		open                bool
	}{
		"only the source has an ACL":   {some, all, []acl{protected}, true},
		"both have one":                {some, all, []acl{protected, allow("User:gateway", "dead-letter.salaries")}, false},
		"everyone may read the source": {some, all, []acl{protected, allow(everyone, "salaries")}, false},
		"another authorizer decides":   {some, all, nil, false},
		"the gateway is a super user":  {all, all, []acl{protected}, false},
		"no ACL means no permission":   {some, 0, []acl{protected}, false},
		"the broker does not say":      {some, -1, []acl{protected}, false},
	} {
		checked := routeCheck{
			RouteStatus: transport.RouteStatus{Route: dlq.Route{Source: "salaries", Topic: "dead-letter.salaries"}},
			source:      &topic{Topic: client.Topic{Operations: tc.onSource}}, target: &topic{Topic: client.Topic{Operations: tc.onLetters}},
		}
		if problem := new(Topics).openToEveryone(&checked, tc.acls); (problem != nil) != tc.open {
			t.Errorf("%s: got %+v", name, problem)
		}
	}
}
