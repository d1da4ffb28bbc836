package reload

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"contractgateway/contract"
)

func TestUnchangedFilesChangeNothing(t *testing.T) {
	s := newSite(t)
	s.write("gateway.yaml", "defaults: {default_version: 1, unknown_fields: adopt}\noverrides: [{match: x, mode: observe, until: 2100-01-01T00:00:00+02:00}]")
	s.write("contracts/a.yaml", "{topic: a, version: 1, owner: o, fields: {n: {type: string, pattern: '^a+$'}, m: {type: number, max: 1.5}},\n"+
		" freshness: {every: 1h, active: {days: [mon], timezone: Europe/Paris}}}")
	s.write("contracts/b.yaml", "{topic: b, version: 1, owner: o, schema: {type: object, not: {required: [x]}}}")
	s.must(os.Symlink(s.contracts, filepath.Join(s.contracts, "loop")))
	s.follow()()
	s.wantLogged(0, "read new rules")
}

func TestBrokenContractKeepsContractsButNotAnOverride(t *testing.T) {
	for name, mistake := range map[string]string{"at load": "freshnes: {}", "at compile": "policy: {default_version: 2}"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			poll := s.follow()
			s.write("contracts/orders.yaml", ownedByBilling+mistake)
			s.wantRules(poll(), "payments", contract.ModeEnforce)
			s.write("gateway.yaml", observeOrders)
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
			s.write("gateway.yaml", observeOrders)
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
	s.must(os.Remove(filepath.Join(s.contracts, "orders.yaml")))
	s.wantRules(poll(), "payments", contract.ModeEnforce)
	s.wantLogged(1, "stays in force until `gateway retire orders 1`")
}

func TestPollTimeline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.write("gateway.yaml", observeOrders)
		s.write("contracts/b.yaml", "{topic: b, version: 1, owner: o, schema: ../b.json}")
		s.write("b.json", `{"type": "object"}`)
		r := s.load()
		r.poll(t.Context())

		// A file that is caught while it is being saved.
		s.write("gateway.yaml", "")
		go r.PollSettings(t.Context())
		synctest.Wait()
		s.write("gateway.yaml", observeOrders)
		time.Sleep(time.Second)
		synctest.Wait()
		r.poll(t.Context())
		s.wantLogged(0, "read new rules")

		// A schema outside the folder.
		s.write("b.json", `{"type": "object", "required": ["id"]}`)
		r.poll(t.Context())
		s.wantLogged(0, "read new rules")
		time.Sleep(s.options.RereadInterval)
		r.poll(t.Context())
		s.wantLogged(1, "read new rules")

		// Files that are the same are not loaded again.
		loaded := r.folder.contracts[0]
		time.Sleep(s.options.RereadInterval)
		r.poll(t.Context())
		if r.folder.contracts[0] != loaded {
			t.Error("the folder was loaded again")
		}

		// An edit that keeps the file's size and time.
		path := filepath.Join(s.contracts, "orders.yaml")
		before, err := os.Stat(path)
		s.must(err)
		s.write("contracts/orders.yaml", strings.Replace(ordersContract, "1h", "2h", 1))
		s.must(os.Chtimes(path, before.ModTime(), before.ModTime()))
		time.Sleep(s.options.RereadInterval)
		r.poll(t.Context())
		s.wantLogged(2, "read new rules")

		// A schema that was missing, which no loaded contract refers to.
		s.write("contracts/c.yaml", "{topic: c, version: 1, owner: o, schema: ../c.json}")
		r.poll(t.Context())
		s.wantLogged(1, "keeping the previous contracts")
		s.write("c.json", `{"type": "object"}`)
		time.Sleep(s.options.RereadInterval)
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
	_, err = write.WriteString(observeOrders)
	s.must(errors.Join(err, write.Close()))
	s.wantRules(s.follow()(), "payments", contract.ModeObserve)
}

func TestDeletingTheLastRuleOfTheConfigAppliesUnlessItSetTheMode(t *testing.T) {
	const start = "default_owner: platform\n"
	s := newSite(t)
	s.write("gateway.yaml", start+observeOrders+"defaults: {null_window: 1m}\n")
	poll := s.follow()
	s.write("gateway.yaml", start+observeOrders)
	s.wantRules(poll(), "payments", contract.ModeObserve)
	s.wantLogged(1, "its last lines are gone")

	s.write("gateway.yaml", start)
	s.wantRules(poll(), "payments", contract.ModeObserve)
	s.wantLogged(1, "it has lost its end with `mode`")
	s.write("gateway.yaml", start+"# Enforced.\n")
	s.wantRules(poll(), "payments", contract.ModeEnforce)

	s.write("gateway.yaml", start+"# Enforced.\n"+observeOrders)
	s.wantRules(poll(), "payments", contract.ModeObserve)
	s.write("gateway.yaml", start+"# Enforced.\n") // This only undoes the last edit.
	s.wantRules(poll(), "payments", contract.ModeEnforce)
}

func TestAContractThatLosesItsLastLinesKeepsItsSafeguard(t *testing.T) {
	s := newSite(t)
	s.write("contracts/orders.yaml", ordersContract+"policy:\n  unknown_fields: strip\n")
	poll := s.follow()
	s.write("contracts/orders.yaml", ordersContract)
	if policy := poll().Policy; policy.UnknownFields != contract.UnknownStrip {
		t.Errorf("unknown_fields is now %s", policy.UnknownFields)
	}
}

func TestAFolderThatWeakensAPolicyIsLogged(t *testing.T) {
	const warning = "has weakened a topic's policy"
	s := newSite(t)
	s.write("gateway.yaml", "defaults: {unknown_fields: strip}\n")
	poll := s.follow()
	s.wantLogged(0, warning)

	s.write("contracts/orders.yaml", ordersContract+"policy: {unknown_fields: allow}\n")
	poll()
	poll()
	s.wantLogged(1, warning)
	s.wantLogged(1, "unknown_fields was `strip`, now `allow`")
}

func TestAChangedSchemaFileIsReloaded(t *testing.T) {
	s := newSite(t)
	s.write("contracts/a.yaml", "{topic: a, version: 1, owner: o, format: protobuf, framing: none, schema: a.proto}")
	s.write("contracts/a.proto", `syntax = "proto3"; message A { string a = 1; }`)
	poll := s.follow()
	before := poll()
	s.write("contracts/a.proto", `syntax = "proto3"; message A { string a = 1; optional string b = 2; }`)
	if poll() == before {
		t.Error("the rules are still the old ones")
	}
}

func TestAChangeBesideTheSchemaIsPublished(t *testing.T) {
	for _, tc := range []struct{ rest, before, after string }{
		{`format: protobuf, framing: none, schema: 'syntax = "proto3"; message A { string a = 1; } message B { string a = 1; }'`, "message: A", "message: B"},
		{`schema: {type: object, properties: {a: {type: string, format: email}, b: {type: string, format: uri}}}`, "schema_formats: {ignore: [email]}", "schema_formats: {ignore: [uri]}"},
	} {
		s := newSite(t)
		write := func(key string) {
			s.write("contracts/a.yaml", "{topic: a, version: 1, owner: o, "+tc.rest+", "+key+"}")
		}
		write(tc.before)
		poll := s.follow()
		before := poll()
		write(tc.after)
		poll()
		if poll() == before {
			t.Errorf("%s was not published", tc.after)
		}
	}
}
