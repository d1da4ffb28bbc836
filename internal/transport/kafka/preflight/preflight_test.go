package preflight

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/ledger"
	"contractgateway/internal/transport/kafka/tools"
)

// site is a broker with ACLs, on which the gateway starts with no permissions.
type site struct {
	*testing.T
	cluster Cluster
	admin   *kadm.Client
}

func newSite(t *testing.T, options ...kfake.Opt) site {
	s := site{T: t}
	broker, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.EnableSASL(), kfake.EnableACLs(),
		kfake.Superuser("PLAIN", "admin", "admin"), kfake.User("PLAIN", "gateway", "gateway"))...)
	s.must(err)
	t.Cleanup(broker.Close)
	as := func(user string) *kgo.Client {
		client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.SASL(plain.Auth{User: user, Pass: user}.AsMechanism()))
		s.must(err)
		t.Cleanup(client.Close)
		return client
	}
	s.cluster, s.admin = Cluster{Client: as("gateway"), Principal: "User:gateway", Shell: tools.Shell{Brokers: []string{"kafka:9092"}}}, kadm.NewClient(as("admin"))
	return s
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) allow(topic string, operations ...kadm.ACLOperation) {
	_, err := s.admin.CreateACLs(s.Context(),
		kadm.NewACLs().ResourcePatternType(kadm.ACLPatternLiteral).Topics(topic).Allow("User:gateway").Operations(operations...))
	s.must(err)
}

func (s site) create(topic string, settings map[string]*string) {
	_, err := s.admin.CreateTopic(s.Context(), 1, 1, settings, topic)
	s.must(err)
}

// wantProblems enforces every topic that the gateway can see under defaults.
func (s site) wantProblems(defaults contract.Policy, want ...string) []transport.Problem {
	s.Helper()
	defaults.Mode = contract.ModeEnforce
	rules, err := catalog.New(catalog.Source{Rules: config.Rules{Defaults: defaults}}, catalog.DefaultTiming, time.Now())
	s.must(err)
	problems, err := s.cluster.Check(s.Context(), rules.Snapshot())
	s.must(err)
	var got []string
	for _, problem := range problems {
		got = append(got, problem.Cause)
	}
	if !slices.Equal(got, want) {
		s.Fatalf("the problems are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return problems
}

func TestOnlyMissingPermissionsAreNamed(t *testing.T) {
	s := newSite(t)
	for _, topic := range []string{ledger.Topic, "orders", "refunds", "dead-letter.orders"} {
		s.create(topic, nil)
		s.allow(topic, kadm.OpWrite)
	}
	problems := s.wantProblems(contract.Policy{DeadLetterRetention: time.Hour},
		"User:gateway lacks Read, Delete, DescribeConfigs on _gateway.ledger",
		"User:gateway lacks Read, DescribeConfigs on orders, refunds",
		"User:gateway lacks DescribeConfigs, AlterConfigs on dead-letter.orders",
		"User:gateway lacks Write, Create, DescribeConfigs, AlterConfigs on dead-letter.refunds")
	want := "kafka-acls.sh --bootstrap-server kafka:9092 --add --allow-principal User:gateway " +
		"--operation Read --operation DescribeConfigs --topic orders --topic refunds"
	if problems[1].Remedy != want {
		t.Errorf("the remedy is %q, want %q", problems[1].Remedy, want)
	}
}

func TestHarmfulSettingsAreNamed(t *testing.T) {
	s := newSite(t)
	s.allow("*", kadm.OpAll)
	s.create(ledger.Topic, map[string]*string{"cleanup.policy": new("compact"), "retention.ms": new("1000")})
	problems := s.wantProblems(contract.Policy{}, "topic _gateway.ledger has cleanup.policy=compact and retention.ms=1000")
	if want := " --add-config cleanup.policy=delete,retention.ms=-1"; !strings.HasSuffix(problems[0].Remedy, want) {
		t.Errorf("the remedy is %q, want one that ends in %q", problems[0].Remedy, want)
	}
}

func TestCheckingCreatesNothing(t *testing.T) {
	s := newSite(t, kfake.AllowAutoTopicCreation())
	s.allow("*", kadm.OpAll)
	s.create("orders", nil)
	s.wantProblems(contract.Policy{})
	topics, err := s.admin.ListTopics(t.Context())
	s.must(err)
	if !slices.Equal(topics.Names(), []string{"orders"}) {
		t.Errorf("the topics are %q", topics.Names())
	}
}

func TestOldBrokersAreNamed(t *testing.T) {
	newSite(t, kfake.MaxVersions(kversion.V2_7_0())).wantProblems(contract.Policy{}, "the brokers do not serve DescribeProducers")
}

func TestShellReadsAPrincipalAsOneWord(t *testing.T) {
	const principal = `User:CN=gate way,O=O'Neil \+ $HOME; *`
	output, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+tools.Shell{Brokers: []string{"[::1]:9092"}}.Command("tool", principal)).Output()
	if want := "tool\n--bootstrap-server\n[::1]:9092\n" + principal + "\n"; err != nil || string(output) != want {
		t.Errorf("the shell read %q (%v), want %q", output, err, want)
	}
}

func TestPermissionsForReplayAreNamedApart(t *testing.T) {
	s := newSite(t)
	s.create("orders", nil)
	s.allow("orders", kadm.OpRead)
	rules, err := catalog.New(catalog.Source{Rules: config.Rules{Defaults: contract.Policy{Mode: contract.ModeEnforce}}}, catalog.DefaultTiming, time.Now())
	s.must(err)
	problems := func() (all []string) {
		problems, err := s.cluster.CheckReplay(t.Context(), rules.Snapshot())
		s.must(err)
		for _, problem := range problems {
			all = append(all, strings.TrimPrefix(problem.Cause, "User:gateway lacks "))
		}
		return all
	}
	want := []string{
		"Read, Write, Create on _gateway.replays", "Write on orders", "Read on dead-letter.orders",
		"Write on the transactional ids that start with contract-gateway.replay.",
	}
	if got := problems(); !slices.Equal(got, want) {
		t.Errorf("the problems are %q, want %q", got, want)
	}
	s.allow("*", kadm.OpRead, kadm.OpWrite, kadm.OpCreate)
	_, err = s.admin.CreateACLs(t.Context(), kadm.NewACLs().ResourcePatternType(kadm.ACLPatternPrefixed).
		TransactionalIDs("contract-gateway.replay.").Allow("User:gateway").Operations(kadm.OpWrite))
	s.must(err)
	if problems() != nil {
		t.Errorf("with every permission, the problems are %q", problems())
	}
}
