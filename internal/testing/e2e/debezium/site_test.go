//go:build e2e

package debezium

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"contractgateway/internal/state/store/storetest"
	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/watch/pager/fakes"
)

const (
	connector = "shop"
	topic     = "shop.public.orders"
	owner     = "payments"
)

// site is PostgreSQL, Connect, the gateway and Kafka in a row, with a webhook for the owner's pages.
type site struct {
	postgres *storetest.Postgres
	db       *pgx.Conn
	connect  *rig.Connect
	gateway  *rig.Gateway
	kafka    *rig.Cluster
	pagers   *fakes.Services
}

func startSite(t *testing.T) *site {
	s := &site{postgres: storetest.StartPostgres(t), kafka: rig.StartCluster(t, rig.ClusterOptions{})}
	url := s.postgres.Database(t)
	s.open(t, url)
	s.exec(t, "ALTER SYSTEM SET wal_level = logical")
	s.postgres.Stop(t)
	s.postgres.Start(t)
	s.open(t, url)

	var err error
	s.pagers, err = fakes.Start()
	rig.Must(t, err)
	t.Cleanup(s.pagers.Close)
	s.kafka.CreateTopic(t, topic, 3, nil)
	// A general on_violation must not make the gateway divert change events.
	config := fmt.Sprintf("default_owner: %s\nowners:\n  %[1]s:\n    - %s\ndefaults: {null_window: 12s, on_violation: dead_letter}\n", owner, s.pagers.Route(fakes.Webhook, owner))
	s.gateway = s.kafka.StartGateway(t, rig.GatewayOptions{Config: config, Args: []string{"--contracts="}})
	s.connect = rig.StartConnect(t, s.gateway.Addr)
	return s
}

func (s *site) open(t *testing.T, url string) {
	db, err := pgx.Connect(t.Context(), url)
	rig.Must(t, err)
	t.Cleanup(func() { db.Close(context.Background()) })
	s.db = db
}

// exec runs its statements in one transaction.
func (s *site) exec(t *testing.T, statements string) {
	t.Helper()
	_, err := s.db.Exec(t.Context(), statements)
	rig.Must(t, err)
}

func (s *site) startConnector(t *testing.T) {
	host, port, err := net.SplitHostPort(s.postgres.Addr())
	rig.Must(t, err)
	s.connect.Create(t, connector, map[string]string{
		"connector.class":   "io.debezium.connector.postgresql.PostgresConnector",
		"plugin.name":       "pgoutput",
		"database.hostname": host, "database.port": port, "database.user": s.db.Config().User, "database.dbname": s.db.Config().Database,
		"topic.prefix":          "shop",
		"heartbeat.interval.ms": "1000", "provide.transaction.metadata": "true",
		"value.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter.replace.null.with.default": "false",
	})
	s.connect.AwaitTask(t, connector, "RUNNING")
}

// command runs a gateway command, and returns its standard output even if it fails.
func (s *site) command(ctx context.Context, args ...string) (string, error) {
	binary, err := rig.GatewayBinary()
	if err != nil {
		return "", err
	}
	var stderr strings.Builder
	cmd := rig.Command(ctx, binary, append(args, "--server", s.gateway.URL)...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("gateway %s: %w\n%s%s", strings.Join(args, " "), err, stdout, stderr.String())
	}
	return string(stdout), err
}

// apply publishes a contract, and waits until it is in force.
func (s *site) apply(t *testing.T, text string, flags ...string) {
	t.Helper()
	const inForce = "new rules are in force"
	path, changes := filepath.Join(t.TempDir(), "orders.yaml"), strings.Count(s.gateway.Log(), inForce)
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
	_, err := s.command(t.Context(), append([]string{"apply", path}, flags...)...)
	rig.Must(t, err)
	rig.Eventually(t, "the contract", func(context.Context) error {
		if strings.Count(s.gateway.Log(), inForce) == changes {
			return fmt.Errorf("the log does not say %q", inForce)
		}
		return nil
	})
}

func (s *site) awaitStatus(t *testing.T, texts ...string) {
	t.Helper()
	rig.Eventually(t, "the status", func(ctx context.Context) error {
		status, err := s.command(ctx, "status", topic, "--json")
		if err == nil && slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(status, text) }) {
			return fmt.Errorf("it lacks one of %q:\n%s", texts, status)
		}
		return err
	})
}

// awaitCounted waits until the lease holder has seen each of the topic's records.
func (s *site) awaitCounted(t *testing.T) {
	t.Helper()
	s.awaitStatus(t, fmt.Sprintf(`"accepted": %d,`, len(s.kafka.Read(t, topic))))
}

// wantPages waits for as many pages as there are actions, requires exactly those, and returns the pages' bodies.
func (s *site) wantPages(t *testing.T, actions ...string) (bodies string) {
	t.Helper()
	var got []string
	rig.Eventually(t, "the pages", func(context.Context) error {
		got, bodies = nil, ""
		for _, page := range s.pagers.Calls(fakes.Webhook, owner) {
			got, bodies = append(got, strings.TrimPrefix(page.Action, "incident.")), bodies+string(page.Body)
		}
		if len(got) < len(actions) {
			return fmt.Errorf("there are only %q", got)
		}
		return nil
	})
	if !slices.Equal(got, actions) {
		t.Fatalf("the pages are %q, want %q:\n%s", got, actions, bodies)
	}
	return bodies
}
