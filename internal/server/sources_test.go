package server

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"contractgateway/contract"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/revisions"
	"contractgateway/internal/state/store"
	"contractgateway/internal/web/api"
)

var refundsContract = strings.Replace(ordersContract, "orders", "refunds", 1)

// registrySite has no contracts folder, and keeps its registry and its copy across restarts.
func registrySite(t *testing.T) *site {
	s := newSite(t)
	s.options.Contracts, s.options.Data = "", s.TempDir()
	return s
}

func (s *site) mustLoad() *Server {
	s.Helper()
	server, err := s.load()
	s.must(err)
	return server
}

// publishContracts stores contracts as another replica would, without this one's checks.
func (s *site) publishContracts(server *Server, texts ...string) {
	s.Helper()
	for _, text := range texts {
		_, err := revisions.New(server.store).Apply(s.Context(), s.parse(text), revisions.Options{Actor: "ada", Force: true})
		s.must(err)
	}
}

// catchUp reads every source, and puts the result in force.
func (s *site) catchUp(server *Server) {
	s.Helper()
	server.rules.poll(s.Context())
	_, err := server.rules.catalog.Tick(time.Now().Add(time.Second))
	s.must(err)
}

// wantOwner takes an empty owner for a topic without a contract.
func (s *site) wantOwner(server *Server, topic, want string) {
	s.Helper()
	got := ""
	for _, c := range server.rules.catalog.Snapshot().Topic(topic).Contracts() {
		got = c.Owner
	}
	if got != want {
		s.Errorf("the contract in force for %s is owned by %q, want %q", topic, got, want)
	}
}

func (s *site) wantWarning(server *Server, text string) {
	s.Helper()
	if got := strings.Join(server.rules.Warnings(), "\n"); !strings.Contains(got, text) || text == "" && got != "" {
		s.Errorf("the status warns of %q, want %q", got, text)
	}
}

func TestConfigThatIsEmptiedOrCutShortKeepsThePolicy(t *testing.T) {
	const whole = "# Settings\ndefault_owner: platform\ndefaults:\n  mode: observe\nlimits: {memory: 1GiB}\n"
	const tokens = "defaults: {mode: observe}\nhttp:\n  tokens: [{name: ci, role: admin, token: 0123456789abcdef0123456789abcdef}]\n"
	for name, c := range map[string]struct{ before, after string }{
		"emptied":                {whole, ""},
		"only a comment is left": {whole, "# Settings\n"},
		"only a byte order mark": {whole, "\ufeff\r\n---\r\n"},
		"cut inside a line":      {whole, "# Settings\ndefault_owner: plat"},
		"cut after a key":        {"default_owner: a\ndefaults:\n  mode: observe\n", "default_owner: a\ndefaults:\n"},
		"cut before the limits":  {whole, "# Settings\ndefault_owner: platform\n"},
		"cut before the tokens":  {"default_owner: a\n" + tokens, "default_owner: a\n"},
		"without its end marker": {"default_owner: a\ndefaults: {mode: observe}\n...\n", "default_owner: b\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.write("gateway.yaml", c.before)
			server := s.mustLoad()
			s.write("gateway.yaml", c.after)
			s.catchUp(server)
			s.wantRules(server.rules.catalog.Snapshot().Topic("orders"), "payments", contract.ModeObserve)
			s.wantWarning(server, "keeping the previous policy")

			s.write("gateway.yaml", "{}\n...\n")
			s.catchUp(server)
			s.wantRules(server.rules.catalog.Snapshot().Topic("orders"), "payments", contract.ModeEnforce)
			s.wantWarning(server, "")
		})
	}
}

func TestRestartWithAnEmptiedConfigIsRefused(t *testing.T) {
	s := registrySite(t)
	s.write("gateway.yaml", "defaults: {mode: observe}\n")
	s.mustLoad().Close()
	s.write("gateway.yaml", "")
	_, err := s.load()
	s.wantError(err, "is empty", "{}")
	s.write("gateway.yaml", "{}")
	s.mustLoad()
}

func TestOneBadFileInTheFolderHoldsOnlyItsTopic(t *testing.T) {
	for name, text := range map[string]string{
		"emptied":   "",
		"misspelt":  ownedByBilling + "freshnes: {}\n",
		"clashing":  ownedByBilling + "policy: {default_version: 2}\n",
		"cut short": "topic: orders\nversion: 1\nfields: {total: number}\nowner: pay",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.write("contracts/orders.yaml", "topic: orders\nversion: 1\nfields: {total: number}\nowner: payments\n")
			server := s.mustLoad()
			s.write("contracts/orders.yaml", text)
			s.write("contracts/refunds.yaml", refundsContract)
			s.catchUp(server)
			s.wantOwner(server, "orders", "payments")
			s.wantOwner(server, "refunds", "payments")
			s.wantWarning(server, "orders")
		})
	}
}

func TestLostRegistryGetsItsRulesBack(t *testing.T) {
	s := registrySite(t)
	server := s.mustLoad()
	s.publishContracts(server, ordersContract, refundsContract)
	s.catchUp(server)
	server.Close()
	s.must(os.Remove(filepath.Join(s.options.Data, "registry.db")))

	// One contract is applied before this replica has seen the loss.
	database, err := store.Open("sqlite:" + filepath.Join(s.options.Data, "registry.db"))
	s.must(err)
	s.publishContracts(&Server{store: database}, ownedByBilling)
	s.must(database.Close())
	server = s.mustLoad()
	s.wantOwner(server, "orders", "billing")
	s.wantOwner(server, "refunds", "payments")
	s.wantWarning(server, "refunds version 1")

	// A replica that has no copy gets them too.
	s.options.Registry, s.options.Data = "sqlite:"+filepath.Join(s.options.Data, "registry.db"), s.TempDir()
	s.wantOwner(s.mustLoad(), "refunds", "payments")
}

func TestOlderBackupRevertsNothing(t *testing.T) {
	s := registrySite(t)
	path, later := filepath.Join(s.options.Data, "registry.db"), time.Now().Add(time.Hour)
	server := s.mustLoad()
	s.publishContracts(server, ordersContract, refundsContract)
	s.must(server.store.SetOverride(t.Context(), store.Override{Topic: "cleared", Mode: contract.ModeOff, Set: time.Now(), Until: later}))
	server.Close()
	backup, err := os.ReadFile(path)
	s.must(err)

	server = s.mustLoad()
	s.publishContracts(server, ownedByBilling, strings.Replace(ordersContract, "orders", "signups", 1))
	_, err = revisions.New(server.store).Retire(t.Context(), "refunds", contract.Version{Major: 1}, revisions.Options{Force: true})
	s.must(err)
	s.must(server.store.ClearOverride(t.Context(), "cleared"))
	s.must(server.store.SetOverride(t.Context(), store.Override{Topic: "orders", Mode: contract.ModeObserve, Set: time.Now(), Until: later}))
	s.must(server.store.SetRollout(t.Context(), &store.Rollout{Started: time.Now(), Ends: later, Topics: []string{"signups"}}, store.AuditEntry{At: time.Now()}))
	s.catchUp(server)
	server.Close()
	s.must(os.WriteFile(path, backup, 0o600))

	server = s.mustLoad()
	snapshot := server.rules.catalog.Snapshot()
	s.wantRules(snapshot.Topic("orders"), "billing", contract.ModeObserve)
	s.wantOwner(server, "signups", "payments")
	s.wantOwner(server, "refunds", "")
	if stored := server.rules.catalog.Source().Stored; len(stored.Overrides) != 1 || stored.Rollout == nil {
		t.Errorf("the registry has the overrides %v and the rollout %v", stored.Overrides, stored.Rollout)
	}

	// Going back on purpose still works.
	s.publishContracts(server, ordersContract)
	s.must(server.store.ClearOverride(t.Context(), "orders"))
	s.catchUp(server)
	s.wantRules(server.rules.catalog.Snapshot().Topic("orders"), "payments", contract.ModeEnforce)
	s.wantLogged(1, "the registry had lost")
}

// unusableOrders are newer revisions of orders that this release cannot put in force.
var unusableOrders = map[string]store.ContractRevision{
	"of a later release": {Format: 1000, Source: ownedByBilling},
	"unknown key":        {Format: 1, Source: ownedByBilling + "novelty: 1\n"},
	"clashing":           {Format: 1, Source: ownedByBilling + "policy: {default_version: 2}\n"},
}

func (s *site) storeOrders(server *Server, row store.ContractRevision) {
	row.Topic, row.Version, row.Number, row.At = "orders", "1", 2, time.Now()
	s.must(server.store.AddRevision(s.Context(), row))
	s.must(server.store.RulesChanged(s.Context()))
}

func TestUnusableContractHoldsOnlyItsTopic(t *testing.T) {
	for name, row := range unusableOrders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := registrySite(t)
			s.kafka()
			server := s.mustLoad()
			s.publishContracts(server, ordersContract)
			s.catchUp(server)
			s.storeOrders(server, row)
			s.catchUp(server)
			s.wantOwner(server, "orders", "payments")
			s.wantWarning(server, "topic orders keeps its last known rules")
			server.Close()

			server = s.start()
			s.wantOwner(server, "orders", "payments")
			apply := func(text string, force bool) {
				t.Helper()
				_, err := api.Apply.Call(t.Context(), s.apiOf(server), api.ApplyRequest{Body: ops.Application{Contracts: []ops.ContractFile{{Source: text}}, Force: force}})
				s.must(err)
			}
			apply(refundsContract, false)
			s.await("refunds has its contract", func() bool { return len(server.Contracts()) == 2 })
			s.wantOwner(server, "orders", "payments")
			s.wantWarning(server, "topic orders keeps its last known rules")

			apply(ownedByBilling, true)
			s.await("orders is repaired", func() bool { return server.rules.catalog.Snapshot().Topic("orders").Policy.Owner == "billing" })
			s.wantWarning(server, "")
		})
	}
}

func TestTopicWithoutUsableRulesIsClosed(t *testing.T) {
	for name, row := range unusableOrders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := registrySite(t)
			s.kafka()
			server := s.mustLoad()
			s.publishContracts(server, ordersContract, refundsContract)
			s.storeOrders(server, row)
			server.Close()
			s.must(os.Remove(filepath.Join(s.options.Data, "rules.json")))

			s.mustLoad().Close() // The topic stays closed once there is a copy.
			server = s.start()
			s.wantOwner(server, "refunds", "payments")
			s.wantWarning(server, "topic orders has no usable rules")
			if err := s.produce(s.client(server), "orders", badOrder); !errors.Is(err, kerr.InvalidRecord) {
				t.Errorf("a bad order got %v, want INVALID_RECORD", err)
			}
			s.write("gateway.yaml", observeOrders)
			s.awaitMode(server, contract.ModeObserve)
		})
	}
}

func TestUnusableContractInTheCopyClosesOnlyItsTopic(t *testing.T) {
	for _, mistake := range []string{`novelty: 1`, `policy: {default_version: 2}`} {
		s := newSite(t)
		file := s.hangRegistry()
		text := `{"format": 1, "registry": "` + file.Registry + `", "contracts": ["` +
			strings.ReplaceAll(ordersContract+mistake+`", "`+refundsContract, "\n", `\n`) + `"]}`
		s.must(os.WriteFile(file.Path, []byte(text), 0o600))
		server := s.mustLoad()
		s.wantOwner(server, "refunds", "payments")
		s.wantWarning(server, "topic orders has no usable rules")
		if orders := server.rules.catalog.Snapshot().Topic("orders"); !orders.Enforced() || orders.Policy.OnViolation != contract.OnViolationReject {
			t.Errorf("orders has the policy %+v", orders.Policy)
		}
	}
}

func TestRestartWithAConfigThatClashesIsRefused(t *testing.T) {
	s := registrySite(t)
	server := s.mustLoad()
	s.publishContracts(server, ordersContract)
	s.catchUp(server)
	server.Close()
	s.write("gateway.yaml", "topics: [{match: x, dead_letter_topic: orders}]")
	_, err := s.load()
	s.wantError(err, "dead_letter_topic", "")
}
