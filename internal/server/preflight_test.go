package server

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestLackIsLoggedOnceAndSoIsItsEnd(t *testing.T) {
	const lack, content = "topic dead-letter.orders has cleanup.policy=compact", "Kafka has the permissions and settings"
	s := newSite(t)
	s.must(s.kafka().CreateTopic("dead-letter.orders", 1, map[string]string{"cleanup.policy": "compact"}))
	server := s.start()
	s.wantLogged(1, lack)
	s.wantLogged(0, content)

	direct, err := kgo.NewClient(kgo.SeedBrokers(server.Brokers()...))
	s.must(err)
	defer direct.Close()
	_, err = kadm.NewClient(direct).DeleteTopic(t.Context(), "dead-letter.orders")
	s.must(err)
	// A change of rules makes the running check look again.
	s.write("gateway.yaml", "default_owner: platform")
	s.await("the check is content", func() bool { return strings.Contains(s.log.String(), content) })
}
