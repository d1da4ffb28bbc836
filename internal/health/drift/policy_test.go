package drift

import (
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/config"
)

// A key that version 1 strips would reach the topic if it were adopted into that version.
func TestAdoptFollowsTheRecordsOwnVersion(t *testing.T) {
	for _, tc := range []struct {
		own, highest string
		edits        int
	}{{"strip", "adopt", 0}, {"adopt", "allow", 1}} {
		f := newFeed(t, 0, withPolicy("{unknown_fields: "+tc.own+"}"))
		highest := parse(t, strings.Replace(withPolicy("{unknown_fields: "+tc.highest+"}"), "version: 1", "version: 2", 1))
		f.terms.Contracts, f.terms.Policy = append(f.terms.Contracts, highest), config.Rules{}.Resolve("orders", highest, f.now)
		f.send(100, func(_ *feed, r record, _ int) record { return r.set("ssn", `"none"`) })
		f.want("added ssn accepted")
		if len(f.Edits) != tc.edits {
			t.Errorf("with %s in version 1 and %s in version 2, version 1 gets %d edits, want %d", tc.own, tc.highest, len(f.Edits), tc.edits)
		}
	}
}

func TestARuleRemapsWhileEnforcementIsSuspended(t *testing.T) {
	f := newFeed(t, 0, withPolicy("{unknown_fields: strip, drift_rules: [{change: renamed, to: amount_total, remap: true, action: alert}]}"))
	overridden := config.Rules{Overrides: []config.Override{{Match: "orders", Mode: contract.ModeObserve}}}
	f.terms.Policy = overridden.Resolve("orders", f.terms.Contracts[0], f.now)
	f.send(100, renameAmount)
	if len(f.Edits) != 1 {
		t.Errorf("edits %+v after %s", f.Edits, f.events())
	}
}
