//go:build unix

package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestDemoPrintsItsResults(t *testing.T) {
	t.Parallel()
	output, stop := launch(t, nil, "Ctrl-C", append([]string{"demo"}, freePorts...)...)
	wantMatches(t, output,
		`1000 in orders\n +0 in dead-letter.orders`,
		`\d+ diverted +owner payments +wrong_type +total must be number, found string`,
		`2 were acknowledged, and 1 failed with INVALID_RECORD`,
		`191 in rides\n +9 in dead-letter.rides\n +5 diverted .*version 1 +constraint +fare .*\n +4 diverted .*version 2 +constraint +seats `,
		`(?s)5\. A field turns null.*\| Incident \d on signups.*email was null.*Producer: signup-form.*welcome-mailer.*\| Resolved: incident \d on signups`,
		`(?s)6\. Meanwhile.*\| Incident \d on shipments.*have stopped.*Producer: warehouse.*parcel-tracking.*\| Resolved: incident \d on shipments`,
		`(?s)7\. A contract is drafted.*\| topic: "?invoices.*amount_due: number.*was renamed to amount_total.*\| Resolved: incident \d on invoices`,
		`kcat -P -b 127.0.0.1:[1-9]`)
	stop()

	readme, err := os.ReadFile("../../README.md")
	_, excerpt, _ := strings.Cut(strings.ReplaceAll(string(readme), "\r", ""), "```text\n")
	excerpt, _, _ = strings.Cut(excerpt, "```")
	if err != nil || excerpt == "" {
		t.Fatalf("the README has no excerpt of the demo: %v", err)
	}
	if !strings.Contains(output, excerpt) {
		t.Errorf("the README's excerpt is not part of:\n%s", output)
	}
}

func TestDemoStaysUp(t *testing.T) {
	t.Parallel()
	output, stop := launch(t, nil, "}", append([]string{"demo", "--json"}, freePorts...)...)
	var report demoReport
	if err := json.Unmarshal([]byte(output), &report); err != nil || len(report.Accounts) != 4 || len(report.Steps) != 16 {
		t.Fatalf("it printed %s: %v", output, err)
	}
	produceUnversioned(t, report.Listen, "orders")
	wantMatches(t, stop(), `"producer":"kgo","records":1,"code":"missing_version"`)
}
