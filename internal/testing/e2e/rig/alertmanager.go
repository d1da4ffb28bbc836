//go:build e2e

package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

// An Alertmanager is a single Prometheus Alertmanager process that listens on loopback.
type Alertmanager struct {
	*Server
	// URL is the base URL of the Alertmanager API.
	URL string
}

// An Alert is one entry in the response to GET /api/v2/alerts.
type Alert struct {
	Labels, Annotations map[string]string
	GeneratorURL        string
}

// StartAlertmanager starts an Alertmanager that notifies the webhook URL receiver within a second of each change
// to its alerts.
func StartAlertmanager(t testing.TB, receiver string) *Alertmanager {
	t.Helper()
	dir, addr := t.TempDir(), ReservePorts(t).Addr(0)
	config := filepath.Join(dir, "alertmanager.yml")
	writeFile(t, config, fmt.Sprintf("route: {receiver: test, group_wait: 0s, group_interval: 1s}\n"+
		"receivers: [{name: test, webhook_configs: [{url: %q}]}]\n", receiver))
	a := &Alertmanager{URL: "http://" + addr}
	a.Server = StartProgram(t, "Alertmanager at "+addr, a.URL+"/api/v2/alerts", func() *exec.Cmd {
		return Command(context.Background(), "prometheus-alertmanager", "--config.file="+config, "--storage.path="+dir,
			"--web.listen-address="+addr, "--cluster.listen-address=")
	})
	return a
}

// Firing returns the alerts that have not been resolved.
func (a *Alertmanager) Firing(ctx context.Context) (alerts []Alert, err error) {
	body, err := Get(ctx, a.URL+"/api/v2/alerts")
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal([]byte(body), &alerts)
	return alerts, err
}
