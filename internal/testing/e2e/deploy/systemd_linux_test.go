//go:build e2e

package deploy

import (
	"strings"
	"testing"

	"contractgateway/internal/config"
	"contractgateway/internal/testing/e2e/rig"
)

func TestUnitRuns(t *testing.T) {
	t.Parallel()
	const name = "contract-gateway.service"
	unit := read(t, deployDir+"systemd/"+name)
	line := strings.Fields(lastMatch(t, unit, `ExecStart=(.*)`))
	binary, err := rig.GatewayBinary()
	rig.Must(t, err)
	// systemd-analyze exits with status 0 after warning about an unknown key or value, so the test searches its
	// output. Warnings about the machine's other units are ignored.
	report, err := tool(t, "systemd-analyze", "verify", write(t, name, strings.Replace(unit, line[0], binary, 1))).CombinedOutput()
	if err != nil || strings.Contains(string(report), name) {
		t.Errorf("systemd-analyze verify: %v\n%s", err, report)
	}

	g := manifest{
		args:  line[1:],
		files: map[string]string{"/etc/contract-gateway/gateway.yaml": read(t, deployDir+"systemd/gateway.yaml")},
		data:  "/var/lib/" + lastMatch(t, unit, `StateDirectory=(.*)`),
	}.start(t, startBrokers(t))
	g.wantServed(t, probesPort, "/metrics")
	g.produce(t, direct, "{}", 0, 1, 2)

	limits := config.Default().Limits
	checkResources(t, limits, size(t, lastMatch(t, unit, `MemoryMax=(.*)`)), duration(t, lastMatch(t, unit, `TimeoutStopSec=(\d+)`)+"s"))
	if files, needed := size(t, lastMatch(t, unit, `LimitNOFILE=(.*)`)), 6*int64(limits.MaxConnections); files < needed {
		t.Errorf("it may open %d files, and needs %d", files, needed)
	}
}
