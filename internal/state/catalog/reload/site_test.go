package reload

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store/storetest"
	"contractgateway/internal/testing/logtest"
)

const ordersContract = "topic: orders\nversion: 1\nowner: payments\nfields: {total: number}\nfreshness: {every: 1h}\n"

const observeOrders = "overrides: [{match: orders, mode: observe}]\n"

// site is a folder with gateway.yaml and one contract.
type site struct {
	*testing.T
	dir, contracts string
	options        Options
	log            logtest.Buffer
}

func newSite(t *testing.T) *site {
	s := &site{T: t, dir: t.TempDir()}
	s.contracts = filepath.Join(s.dir, "contracts")
	s.write("gateway.yaml", "")
	s.write("contracts/orders.yaml", ordersContract)
	s.options = Options{
		ConfigFile: filepath.Join(s.dir, "gateway.yaml"), ReadSettings: s.readSettings,
		Timing: catalog.Timing{Delay: time.Millisecond}, Log: slog.New(slog.NewTextHandler(&s.log, nil)),
		RegistryTimeout: time.Minute, QueryTimeout: time.Minute, QuietPeriod: time.Millisecond, RereadInterval: 30 * time.Second,
	}
	return s
}

func (s *site) readSettings() (*config.Config, []contract.Warning, error) {
	settings, warnings, err := config.Load(s.options.ConfigFile)
	if err == nil {
		settings.Contracts = s.contracts
	}
	return settings, warnings, err
}

func (s *site) load() *Loader {
	settings, warnings, err := s.readSettings()
	s.must(err)
	loader, err := New(settings, warnings, s.options)
	s.must(err)
	// A contracts folder works only with SQLite.
	_, err = loader.Load(s.Context(), storetest.OpenAt(s, "sqlite:"+filepath.Join(s.dir, "registry.db")), s.dir)
	s.must(err)
	return loader
}

func (r *Loader) poll(ctx context.Context) {
	r.PollSettings(ctx)
	r.PollFolder(ctx)
	r.PollRegistry(ctx)
}

// follow loads the site's rules, and returns a function that polls twice, applies
// the scheduled changes, and returns the rules for orders.
func (s *site) follow() func() *gate.Rules {
	r := s.load()
	return func() *gate.Rules {
		r.poll(s.Context())
		r.file.watcher.stamp, r.folder.watcher.stamp = 0, 0 // The second poll reads the same content again.
		r.poll(s.Context())
		_, err := r.catalog.Tick(time.Now().Add(time.Second))
		s.must(err)
		return r.catalog.Snapshot().Topic("orders")
	}
}

var ownedByBilling = strings.Replace(ordersContract, "payments", "billing", 1)

func (s *site) wantRules(got *gate.Rules, owner string, mode contract.Mode) {
	s.Helper()
	if got.Policy.Owner != owner || got.Policy.Mode != mode {
		s.Errorf("orders has owner %s and mode %s, want %s and %s", got.Policy.Owner, got.Policy.Mode, owner, mode)
	}
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) write(name, text string) {
	path := filepath.Join(s.dir, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(text), 0o600))
}

func (s *site) wantLogged(times int, text string) {
	s.Helper()
	if got := strings.Count(s.log.String(), text); got != times {
		s.Errorf("%q is logged %d times, want %d", text, got, times)
	}
}
