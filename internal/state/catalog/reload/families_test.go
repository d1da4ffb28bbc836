package reload

import (
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
)

func TestTheFolderFollowsATypesFileOutsideIt(t *testing.T) {
	s := newSite(t)
	s.write("types.yaml", "money: integer\nnote: {type: string, max_length: 100}\n")
	s.write("contracts/orders.yaml", "topic: 'ord*'\nversion: 1\nowner: payments\ntypes: [../types.yaml]\nfields: {total: money}\n")
	loader := s.load()
	wantAfter := func(types string, want contract.Types) {
		t.Helper()
		s.write("types.yaml", types)
		loader.poll(t.Context())
		_, err := loader.catalog.Tick(time.Now().Add(time.Second))
		s.must(err)
		if got := loader.catalog.Snapshot().Topic("orders").Versions[0].Contract.Root.Fields[0].Types; got != want {
			t.Errorf("after %q, total is %s, want %s", types, got, want)
		}
	}
	loader.poll(t.Context())
	wantAfter("money: boolean\n", contract.TypeBoolean)
	wantAfter("money: [\n", contract.TypeBoolean)
	wantAfter("money:\n  type: string\n  max_length: 100\n", contract.TypeString)
	wantAfter("money:\n  type: string\n  max_length: 1", contract.TypeString)
	s.wantLogged(1, "types.yaml seems cut short")
}

func TestAFileThatOutlivesItsSunsetStaysRetired(t *testing.T) {
	s := newSite(t)
	s.write("contracts/orders.v2.yaml", strings.Replace(ordersContract, "version: 1", "version: 2", 1))
	s.write("contracts/orders.yaml", ordersContract+"sunset: 2020-01-01\n")
	s.load()
	loader := s.load()
	entries, err := loader.follower.store.AuditLog(t.Context(), "orders", 10)
	s.must(err)
	if versions := loader.catalog.Snapshot().Topic("orders").Versions; len(versions) != 1 || versions[0].Name != "2" || len(entries) != 3 {
		t.Errorf("%d versions are in force, and the audit log is %v", len(versions), entries)
	}
	s.wantLogged(2, "is retired, because its sunset has passed")
}
