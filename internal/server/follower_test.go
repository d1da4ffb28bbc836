package server

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/contract"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
	"contractgateway/internal/web/api"
)

const rejecting = "policy: {on_violation: reject}\n"

// hangRegistry points the site at a PostgreSQL that never responds, and returns
// the local copy of that registry's rules.
func (s *site) hangRegistry() catalog.Copy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.Cleanup(func() { _ = listener.Close() })
	s.options.Contracts, s.options.Data = "", s.TempDir()
	s.options.Registry = "postgres://gateway:hunter2@" + listener.Addr().String() + "/rules"
	s.options.pace.query, s.options.pace.registry = 100*time.Millisecond, 100*time.Millisecond
	return catalog.Copy{Path: filepath.Join(s.options.Data, "rules.json"), Registry: "PostgreSQL at " + listener.Addr().String() + "/rules"}
}

func (s *site) parse(text string) []*contract.Contract {
	c, _, err := contract.Parse("orders.yaml", []byte(text))
	s.must(err)
	return []*contract.Contract{c}
}

func (s *site) apiOf(server *Server) *api.Client {
	client, err := api.NewClient(server.HTTPAddr(), "")
	s.must(err)
	return client
}

func (s *site) awaitMode(server *Server, want contract.Mode) {
	s.Helper()
	s.await("orders is in mode "+string(want), func() bool { return server.rules.catalog.Snapshot().Topic("orders").Policy.Mode == want })
}

func TestReplicaStartsFromItsCopyAndObeysAnOverride(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.kafka()
	s.must(s.hangRegistry().Save(catalog.Saved{Source: catalog.Source{Contracts: s.parse(ordersContract + rejecting)}}))
	server := s.start()
	if err := s.produce(s.client(server), "orders", badOrder); !errors.Is(err, kerr.InvalidRecord) {
		t.Errorf("a bad order got %v, want INVALID_RECORD", err)
	}
	s.write("gateway.yaml", observeOrders)
	s.awaitMode(server, contract.ModeObserve)
	s.must(s.produce(s.client(server), "orders", badOrder))

	status, err := api.GetTopicStatus.Call(t.Context(), s.apiOf(server), api.TopicRequest{Topic: "orders"})
	s.must(err)
	if status.Condition != ops.ConditionUnknown || !strings.Contains(status.RegistryDown, "PostgreSQL at") || status.Override.Source != "file" {
		t.Errorf("the status is %+v", status)
	}
	s.wantLogged(1, "starting from the local copy")
	s.wantLogged(1, "cannot read the registry")
	s.wantLogged(0, "hunter2")
}

func TestNoRegistryAndNoCopyIsRefused(t *testing.T) {
	for want, prepare := range map[string]func(catalog.Copy) error{
		"no such file":        func(catalog.Copy) error { return nil },
		"is damaged":          func(c catalog.Copy) error { return os.WriteFile(c.Path, []byte(`{"format":1,`), 0o600) },
		"of another registry": func(c catalog.Copy) error { return catalog.Copy{Path: c.Path, Registry: "x"}.Save(catalog.Saved{}) },
	} {
		s := newSite(t)
		s.must(prepare(s.hangRegistry()))
		_, err := s.load()
		s.wantError(err, "no local copy", "start the database")
		s.wantError(err, want, "--data")
	}
}

func TestFolderIsRefusedWithPostgreSQL(t *testing.T) {
	s := newSite(t)
	s.options.Registry = "postgres://127.0.0.1:1/rules"
	_, err := s.load()
	s.wantError(err, "cannot be used with PostgreSQL", "gateway apply")
}

func TestEmbeddedLeavesTheFilesRegistryAlone(t *testing.T) {
	s := newSite(t)
	s.write("gateway.yaml", "{registry: 'postgres://127.0.0.1:1/rules', data: real}")
	s.options.Embedded, s.options.DefaultData = true, filepath.Join(s.dir, "default")
	server, err := s.load()
	s.must(err)
	server.Close()
	for _, folder := range []string{server.data, filepath.Join(s.dir, "real"), s.options.DefaultData} {
		if _, err := os.Stat(folder); err == nil {
			t.Errorf("%s is left behind", folder)
		}
	}
}

func TestReplicasFollowOneRegistry(t *testing.T) {
	s := newSite(t)
	s.kafka()
	s.options.Contracts, s.options.Registry = "", "sqlite:"+filepath.Join(s.dir, "shared.db")
	first, second := s.start(), s.start()
	_, err := revisions.New(first.store).Apply(t.Context(), s.parse(ordersContract), revisions.Options{Actor: "ada"})
	s.must(err)
	s.awaitMode(second, contract.ModeEnforce)

	_, err = api.SetOverride.Call(t.Context(), s.apiOf(first), api.SetOverrideRequest{Body: ops.NewOverride{All: true, Mode: contract.ModeObserve, For: "2h"}})
	s.must(err)
	s.awaitMode(second, contract.ModeObserve)
	s.await("the override is on disk", func() bool {
		saved, _ := catalog.Copy{Path: filepath.Join(second.data, "rules.json"), Registry: second.store.String()}.Load()
		return len(saved.Contracts) == 1 && len(saved.Stored.Overrides) == 1
	})
	_, err = api.ClearOverride.Call(t.Context(), s.apiOf(second), api.ClearOverrideRequest{All: true})
	s.must(err)
	s.awaitMode(first, contract.ModeEnforce)
}

func TestRegistryThatLostItsDataOpensNoTopic(t *testing.T) {
	s := newSite(t)
	s.options.Data = s.TempDir()
	server, err := s.load()
	s.must(err)
	server.Close()
	s.must(os.Remove(filepath.Join(s.options.Data, "registry.db")))

	s.options.Contracts = ""
	s.wantRules(s.follow()(), "payments", contract.ModeEnforce)
	s.wantLogged(1, "the registry had lost rules")
}

func TestContractsThatClashHereDoNotBlockStoredOverrides(t *testing.T) {
	s := newSite(t)
	s.options.Data = s.TempDir()
	server, err := s.load()
	s.must(err)
	_, err = revisions.New(server.store).Apply(t.Context(), s.parse(ownedByBilling+"policy: {default_version: 2}"), revisions.Options{})
	s.must(err)
	s.must(server.store.SetOverride(t.Context(), store.Override{Topic: "orders", Mode: contract.ModeObserve, Until: time.Now().Add(time.Hour)}))
	server.Close()

	s.options.Contracts = ""
	s.wantRules(s.follow()(), "payments", contract.ModeObserve)
	s.wantLogged(1, "topic orders keeps its last known rules")
}

func TestAContractOfALaterReleaseDoesNotBlockStoredOverrides(t *testing.T) {
	s := newSite(t)
	s.options.Data = s.TempDir()
	server, err := s.load()
	s.must(err)
	s.must(server.store.AddRevision(t.Context(), store.ContractRevision{Topic: "later", Version: "1", Number: 1, Format: 1000}))
	s.must(server.store.SetOverride(t.Context(), store.Override{Topic: "orders", Mode: contract.ModeObserve, Until: time.Now().Add(time.Hour)}))
	server.Close()

	s.options.Contracts = ""
	s.wantRules(s.follow()(), "payments", contract.ModeObserve)
	s.wantLogged(1, "topic later stays without a contract")
}
