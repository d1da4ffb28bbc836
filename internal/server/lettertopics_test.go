package server

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/contract"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/revisions"
)

func contractWithPolicy(topic, version, policy string) string {
	return strings.NewReplacer("orders", topic, "version: 1", "version: "+version).Replace(ordersContract) + "policy: {" + policy + "}\n"
}

func TestHarmfulDeadLetterSettingsAreRefusedAtLoad(t *testing.T) {
	const refunds = "contracts/refunds.yaml"
	for name, tc := range map[string]struct{ settings, policy, want string }{
		"none in a contract":    {"", "dead_letter_topic: none", "refunds.yaml:6:29: `dead_letter_topic` names a topic"},
		"false in the defaults": {"defaults: {dead_letter_topic: false}", "", "gateway.yaml:1:31: `dead_letter_topic` names a topic"},
		"a contract's short retention": {
			"defaults: {dead_letter_topic: dlq}", "dead_letter_retention: 1h", "`dead_letter_retention` is 1h, but dlq also takes the letters of other topics",
		},
		"a short retention in another's topic": {"", "dead_letter_topic: dead-letter.orders, dead_letter_retention: 1h", "also takes the letters of other topics"},
		"a rule's short retention": {
			"defaults: {dead_letter_topic: dlq}\ntopics: [{match: 'logs.*', dead_letter_retention: 1h}]", "", "gateway.yaml:2:51: topic dlq also takes letters that must be kept for 30d",
		},
		"a collision": {"", "dead_letter_topic: dead-letter_orders", "collide on `.` and `_`"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.options.Embedded = true
			s.write("gateway.yaml", tc.settings)
			s.write(refunds, contractWithPolicy("refunds", "1", tc.policy))
			server, err := Start(t.Context(), s.options)
			if err == nil {
				server.Close()
			}
			s.wantError(err, tc.want, "")
		})
	}
}

func TestStoredDeadLetterSettingsOpenAndHarmNobody(t *testing.T) {
	s := newSite(t)
	cluster := s.kafka()
	s.options.Data = filepath.Join(s.dir, "data")
	s.write("contracts/orders.yaml", contractWithPolicy("orders", "1", "dead_letter_topic: dlq"))
	earlier := s.start()
	// Release 1 stored these without a word.
	var stored []*contract.Contract
	for _, one := range [][3]string{
		{"clicks", "1", "dead_letter_topic: dlq, dead_letter_retention: 1h"}, {"views", "1", "dead_letter_topic: none"},
		{"carts", "1", "dead_letter_topic: orders"}, {"carts", "2", ""},
	} {
		c, _, err := contract.Parse("stored", []byte(contractWithPolicy(one[0], one[1], one[2])))
		s.must(err)
		stored = append(stored, c)
	}
	_, err := revisions.New(earlier.store).Apply(t.Context(), stored, revisions.Options{Actor: "test", Force: true})
	s.must(err)
	earlier.Close()
	for _, topic := range []string{"clicks", "views", "carts"} {
		s.must(cluster.CreateTopic(topic, 1, nil))
	}

	// Another topic's contract can still be published.
	s.write("contracts/refunds.yaml", contractWithPolicy("refunds", "1", ""))
	server := s.start()
	s.must(s.produce(s.client(server), "clicks", badOrder))
	if retention := *cluster.TopicInfo("dlq").Configs["retention.ms"]; retention != "2592000000" {
		t.Errorf("the shared topic has retention.ms=%s", retention)
	}
	s.must(s.produce(s.client(server), "orders", goodOrder))
	for _, topic := range []string{"views", "carts"} {
		if err := s.produce(s.client(server), topic, badOrder); !errors.Is(err, kerr.InvalidRecord) {
			t.Errorf("a bad record of %s got %v", topic, err)
		}
		s.must(s.produce(s.client(server), topic, goodOrder))
	}
	if cluster.TopicInfo("none") != nil || records(cluster, "orders") != 1 {
		t.Error("a letter went to a refused topic")
	}
	for _, topic := range server.ops.Load().Status().All(t.Context(), "").Topics {
		refused := topic.Topic == "views" || topic.Topic == "carts"
		if topic.HasUrgentDeadLetterProblem() != refused || refused && topic.Condition != ops.ConditionAttention ||
			(topic.DeadLetterProblems != nil) != (refused || topic.Topic == "clicks") {
			t.Errorf("%s is %s, with the problems %+v", topic.Topic, topic.Condition, topic.DeadLetterProblems)
		}
	}
}
