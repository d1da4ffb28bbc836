package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/gate"
)

const brake = "overrides: [{match: orders, mode: observe}]\n"

// load runs the steps of start-up that lead to the first rules.
func (s *site) load() (*Server, error) {
	r, err := readFiles(s.options)
	if err != nil {
		return nil, err
	}
	server := &Server{options: s.options, log: s.options.Log, settings: r.file.running, rules: r}
	s.Cleanup(server.Close)
	s.must(server.openStore(s.Context()))
	return server, server.loadRules(s.Context())
}

func (r *rules) poll(ctx context.Context) {
	r.pollSettings(ctx)
	r.pollFolder(ctx)
	r.pollRegistry(ctx)
}

// follow loads the site's rules, and returns a function that polls twice, applies
// what was announced, and returns the rules for orders.
func (s *site) follow() func() *gate.Rules {
	server, err := s.load()
	s.must(err)
	r := server.rules
	return func() *gate.Rules {
		r.poll(s.Context())
		r.file.watcher.stamp, r.folder.watcher.stamp = 0, 0 // The second poll reads files that look the same.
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

func TestUnchangedFilesChangeNothing(t *testing.T) {
	s := newSite(t)
	s.write("gateway.yaml", "defaults: {default_version: 1, unknown_fields: adopt}\noverrides: [{match: x, mode: observe, until: 2100-01-01T00:00:00+02:00}]")
	s.write("contracts/a.yaml", "{topic: a, version: 1, owner: o, fields: {n: {type: string, pattern: '^a+$'}, m: {type: number, max: 1.5}},\n"+
		" freshness: {every: 1h, active: {days: [mon], timezone: Europe/Paris}}}")
	s.write("contracts/b.yaml", "{topic: b, version: 1, owner: o, schema: {type: object, not: {required: [x]}}}")
	s.must(os.Symlink(s.options.Contracts, filepath.Join(s.options.Contracts, "loop")))
	s.follow()()
	s.wantLogged(0, "read new rules")
}

func TestBrokenContractKeepsContractsButNotTheBrake(t *testing.T) {
	for name, mistake := range map[string]string{"at load": "freshnes: {}", "at compile": "policy: {default_version: 2}"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			poll := s.follow()
			s.write("contracts/orders.yaml", ownedByBilling+mistake)
			s.wantRules(poll(), "payments", contract.ModeEnforce)
			s.write("gateway.yaml", brake)
			s.wantRules(poll(), "payments", contract.ModeObserve)
			s.wantLogged(1, "keeping the previous")
			s.wantLogged(0, "load again")

			s.write("contracts/orders.yaml", ownedByBilling)
			s.wantRules(poll(), "billing", contract.ModeObserve)
			s.wantLogged(1, "load again")
		})
	}
}

func TestBrokenConfigKeepsPolicyButNotContracts(t *testing.T) {
	for name, damage := range map[string]func(*site){
		"misspelt": func(s *site) { s.write("gateway.yaml", "overides: []") },
		"removed":  func(s *site) { s.must(os.Remove(s.options.ConfigFile)) },
		"clashing": func(s *site) { s.write("gateway.yaml", "topics: [{match: x, dead_letter_topic: orders}]") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.write("gateway.yaml", brake)
			poll := s.follow()
			damage(s)
			s.write("contracts/orders.yaml", ownedByBilling)
			s.wantRules(poll(), "billing", contract.ModeObserve)
			s.wantLogged(1, "keeping the previous")
		})
	}
}

func TestMissingFileRetiresNothing(t *testing.T) {
	s := newSite(t)
	poll := s.follow()
	s.must(os.Remove(filepath.Join(s.options.Contracts, "orders.yaml")))
	s.wantRules(poll(), "payments", contract.ModeEnforce)
	s.wantLogged(1, "stays in force until `gateway retire orders 1`")
}

func TestKeysThatNeedARestartSaySo(t *testing.T) {
	s := newSite(t)
	poll := s.follow()
	s.write("gateway.yaml", brake+"limits: {memory: 1GiB}\nhttp: {listen: '127.0.0.1:1'}")
	s.wantRules(poll(), "payments", contract.ModeObserve)
	s.wantLogged(1, "`limits` takes effect only after a restart")
	s.wantLogged(0, "http.listen") // The option beats the file.
}

func TestPollTimeline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.write("gateway.yaml", brake)
		s.write("contracts/b.yaml", "{topic: b, version: 1, owner: o, schema: ../b.json}")
		s.write("b.json", `{"type": "object"}`)
		server, err := s.load()
		s.must(err)
		r := server.rules
		r.poll(t.Context())

		// A file that is caught while it is being saved.
		s.write("gateway.yaml", "")
		go r.pollSettings(t.Context())
		synctest.Wait()
		s.write("gateway.yaml", brake)
		time.Sleep(time.Second)
		synctest.Wait()
		r.poll(t.Context())
		s.wantLogged(0, "read new rules")

		// A schema outside the folder.
		s.write("b.json", `{"type": "object", "required": ["id"]}`)
		r.poll(t.Context())
		s.wantLogged(0, "read new rules")
		time.Sleep(s.options.pace.reread)
		r.poll(t.Context())
		s.wantLogged(1, "read new rules")

		// Files that are the same are not loaded again.
		loaded := r.folder.contracts[0]
		time.Sleep(s.options.pace.reread)
		r.poll(t.Context())
		if r.folder.contracts[0] != loaded {
			t.Error("the folder was loaded again")
		}

		// An edit that keeps the file's size and time.
		path := filepath.Join(s.options.Contracts, "orders.yaml")
		before, err := os.Stat(path)
		s.must(err)
		s.write("contracts/orders.yaml", strings.Replace(ordersContract, "1h", "2h", 1))
		s.must(os.Chtimes(path, before.ModTime(), before.ModTime()))
		time.Sleep(s.options.pace.reread)
		r.poll(t.Context())
		s.wantLogged(2, "read new rules")

		// A schema that was missing, which no loaded contract refers to.
		s.write("contracts/c.yaml", "{topic: c, version: 1, owner: o, schema: ../c.json}")
		r.poll(t.Context())
		s.wantLogged(1, "keeping the previous contracts")
		s.write("c.json", `{"type": "object"}`)
		time.Sleep(s.options.pace.reread)
		r.poll(t.Context())
		s.wantLogged(3, "read new rules")
	})
}

func TestPipeIsReadOnce(t *testing.T) {
	read, write, err := os.Pipe()
	s := newSite(t)
	s.must(err)
	defer read.Close()
	s.options.ConfigFile = fmt.Sprint("/dev/fd/", read.Fd())
	if _, err := os.Stat(s.options.ConfigFile); err != nil {
		t.Skip("this system has no /dev/fd")
	}
	_, err = write.WriteString(brake)
	s.must(errors.Join(err, write.Close()))
	s.wantRules(s.follow()(), "payments", contract.ModeObserve)
}
