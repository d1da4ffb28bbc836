//go:build e2e && record

package record

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	_ "modernc.org/sqlite"

	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/testing/samples"
	"contractgateway/internal/watch/pager/fakes"
)

var into = flag.String("into", "", "the release's folder, from the module's root")

func TestMain(m *testing.M) { rig.Main(m) }

// A recorder holds the Kafka cluster, the gateway and the registry database from which the samples are taken.
type recorder struct {
	*testing.T
	kafka   *rig.Cluster
	gateway *rig.Gateway
	db      *sql.DB
}

func TestRecord(t *testing.T) {
	s, dir, data := &recorder{T: t}, filepath.Join(rig.Root(t), *into), t.TempDir()
	_, noInputs := os.Stat(filepath.Join(dir, "contracts"))
	if _, unrecorded := os.Stat(filepath.Join(dir, "data")); noInputs != nil || unrecorded == nil {
		t.Fatalf("-into must name a folder that has contracts/ and no data/ yet; %s is not one", dir)
	}
	pagers, err := fakes.Start()
	rig.Must(s, err)
	defer pagers.Close()
	// Delay Kafka's retention task, so that it does not delete the dead letters that expire during the recording.
	s.kafka = rig.StartCluster(t, rig.ClusterOptions{Properties: map[string]string{"log.initial.task.delay.ms": "3600000"}})
	s.kafka.CreateTopic(t, "orders", 2, map[string]*string{"cleanup.policy": new("compact")})
	for _, topic := range []string{"signups", "invoices"} {
		s.kafka.CreateTopic(t, topic, 1, nil)
	}
	s.gateway = s.kafka.StartGateway(t, rig.GatewayOptions{
		Contracts: contracts, Args: []string{"--data", data},
		Config: "owners: {payments: [" + pagers.Route(fakes.Slack, "payments") + "]}",
	})
	s.db, err = sql.Open("sqlite", "file:"+filepath.Join(data, "registry.db")+"?_pragma=busy_timeout(10000)")
	rig.Must(s, err)

	s.story(filepath.Join(dir, "contracts"))

	s.wantRowsInEveryTable()
	for _, topic := range []string{"dead-letter.orders", "_gateway.replays", "_gateway.ledger"} {
		samples.SaveTopic(t, dir, topic, s.kafka.Read(t, topic))
	}
	rig.Must(s, s.db.Close()) // Closing the last connection merges SQLite's write-ahead log into the file.
	registry, err := os.ReadFile(filepath.Join(data, "registry.db"))
	rig.Must(s, err)
	rules, err := os.ReadFile(filepath.Join(data, "rules.json"))
	rig.Must(s, err)
	rig.Must(s, errors.Join(
		os.Mkdir(filepath.Join(dir, "data"), 0o755),
		os.WriteFile(filepath.Join(dir, "data", "registry.db"), registry, 0o644),
		os.WriteFile(filepath.Join(dir, "data", "rules.json"), bytes.ReplaceAll(rules, []byte(data), []byte("/var/lib/gateway")), 0o644)))
}

// command repeats a gateway command until it exits with the given status.
func (s *recorder) command(status int, args ...string) {
	s.Helper()
	binary, err := rig.GatewayBinary()
	rig.Must(s, err)
	rig.Eventually(s, "gateway "+strings.Join(args, " "), func(ctx context.Context) error {
		cmd := rig.Command(ctx, binary, args...)
		cmd.Env = []string{"GATEWAY_SERVER=" + s.gateway.URL}
		if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status {
			return errors.Join(fmt.Errorf("it printed %s", out), err)
		}
		return nil
	})
}

func (s *recorder) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(s.gateway.Addr), kgo.ClientID("checkout"), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	rig.Must(s, err)
	s.Cleanup(client.Close)
	return client
}

func (s *recorder) hasRows(from string) (found bool) {
	rig.Must(s, s.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM `+from+`)`).Scan(&found))
	return found
}

func (s *recorder) awaitRows(from string) {
	s.Helper()
	rig.Eventually(s, "a row in "+from, func(context.Context) error {
		if !s.hasRows(from) {
			return errors.New("there is none")
		}
		return nil
	})
}

func (s *recorder) wantRowsInEveryTable() {
	var tables string
	rig.Must(s, s.db.QueryRow(`SELECT group_concat(name, ' ') FROM sqlite_schema WHERE type = 'table'`).Scan(&tables))
	for table := range strings.FieldsSeq(tables) {
		if !s.hasRows(table) {
			s.Fatalf("the story leaves the table %s empty", table)
		}
	}
}
