//go:build e2e

package deploy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/testing/e2e/rig"
)

const (
	alertsFile = deployDir + "prometheus/alerts.yaml"
	casesFile  = deployDir + "prometheus/alerts_test.yaml"
)

type alert struct{ Alert, Expr string }

func alerts(t *testing.T) []alert {
	t.Helper()
	var file struct{ Groups []struct{ Rules []alert } }
	rig.Must(t, yaml.Unmarshal([]byte(read(t, alertsFile)), &file))
	return file.Groups[0].Rules
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	run(t, "promtool", "check", "rules", alertsFile)
	run(t, "promtool", "test", "rules", casesFile)
	for _, a := range alerts(t) {
		if !strings.Contains(read(t, casesFile), a.Alert) {
			t.Errorf("%s has no case", a.Alert)
		}
	}
}

// dashboardQueries maps each dashboard query, with Grafana's variables filled in, to the labels that its legend or
// variable needs.
func dashboardQueries(t *testing.T) map[string][]string {
	t.Helper()
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	rig.Must(t, json.Unmarshal([]byte(read(t, deployDir+"grafana/dashboard.json")), &dashboard))
	variables := strings.NewReplacer("$job", "gateway", "$topic", ".*", "$__rate_interval", "5m")
	queries := map[string][]string{}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			var labels []string
			for _, match := range regexp.MustCompile(`\{\{(\w+)\}\}`).FindAllStringSubmatch(target.LegendFormat, -1) {
				labels = append(labels, match[1])
			}
			queries[variables.Replace(target.Expr)] = labels
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			selector := lastMatch(t, variable.Query, `label_values\((.*), \w+\)`)
			queries[variables.Replace(selector)] = []string{lastMatch(t, variable.Query, `.*, (\w+)\)`)}
		}
	}
	return queries
}

var (
	grouping = regexp.MustCompile(`\b(by|without|on|ignoring) ?\([^)]*\)`)
	// The pattern includes a following "(", so that the caller can tell a function from a metric.
	selectorOrFunction = regexp.MustCompile(`\b[a-z]+_\w+(\{[^}]*\}|\()?`)
)

// selectors returns the series selectors in a PromQL expression.
func selectors(expr string) []string {
	found := selectorOrFunction.FindAllString(grouping.ReplaceAllString(expr, ""), -1)
	return slices.DeleteFunc(found, func(name string) bool { return strings.HasSuffix(name, "(") })
}

// A real Prometheus scrapes a real gateway. Every dashboard query must return data, and every series that the
// dashboard or an alert reads must exist.
func TestQueriesFindTheirMetrics(t *testing.T) {
	t.Parallel()
	tool(t, "prometheus")
	g := manifest{
		args:  []string{"serve", "--listen", "0.0.0.0:9192", "--contracts", "/etc/contracts", "--data", "/var/data"},
		files: map[string]string{"/etc/contracts/orders.yaml": "{topic: orders, version: 1, owner: payments, fields: {id: integer}}"},
		data:  "/var/data",
	}.start(t, startBrokers(t))
	address, storage := rig.ReservePorts(t).Addr(0), t.TempDir()
	config := write(t, "prometheus.yaml", fmt.Sprintf(
		"scrape_configs: [{job_name: gateway, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", g.addr(httpPort)))
	rig.StartProgram(t, "Prometheus", "http://"+address+"/-/ready", func() *exec.Cmd {
		return rig.Command(context.Background(), "prometheus", "--config.file", config, "--storage.tsdb.path", storage, "--web.listen-address", address)
	})

	queries := dashboardQueries(t)
	var series []string
	for expr := range queries {
		series = append(series, selectors(expr)...)
	}
	for _, a := range alerts(t) {
		if len(selectors(a.Expr)) == 0 {
			t.Errorf("no metric was found in %s", a.Alert)
		}
		series = append(series, selectors(a.Expr)...)
	}
	for _, selector := range series {
		queries[selector] = append(queries[selector], "instance")
	}
	t.Logf("%d queries", len(queries))
	rig.Eventually(t, "a result for every query", func(ctx context.Context) error {
		g.produce(t, direct, "a bad record, so that rates rise", 0)
		for query, labels := range queries {
			if err := checkQuery(ctx, address, query, labels); err != nil {
				return fmt.Errorf("%s: %w", query, err)
			}
			delete(queries, query)
		}
		return nil
	})
}

func checkQuery(ctx context.Context, prometheus, query string, labels []string) error {
	body, err := rig.Get(ctx, "http://"+prometheus+"/api/v1/query?query="+url.QueryEscape(query))
	if err != nil {
		return err
	}
	var response struct {
		Data struct {
			Result []struct{ Metric map[string]string }
		}
	}
	if err := json.Unmarshal([]byte(body), &response); err != nil {
		return err
	}
	if len(response.Data.Result) == 0 {
		return errors.New("it has no series")
	}
	for _, label := range labels {
		if response.Data.Result[0].Metric[label] == "" {
			return fmt.Errorf("it has no label %s", label)
		}
	}
	return nil
}
