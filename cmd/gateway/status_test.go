package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"contractgateway/internal/server"
)

func TestOverride(t *testing.T) {
	runScript(t, "testdata/override.txtar", startEmbedded(t, server.Options{}).HTTPAddr(), nil)
}

func TestStatus(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	files := map[string]string{
		"gateway.yaml": "defaults: {null_window: 5m}\ntopics: [{match: 't1', on_violation: reject}]\noverrides: [{match: t1, mode: observe}]",
		"c/quiet.yaml": "{topic: zz-quiet, version: 1, owner: audit, format: opaque, freshness: {every: 1s}}",
	}
	for i := range 40 {
		files[fmt.Sprintf("c/t%d.yaml", i)] = fmt.Sprintf("{topic: t%d, version: 1, owner: payments, freshness: {every: 1h},\n"+
			" fields: {email: {type: string, max_null: 2%%}}, policy: {on_null_breach: enforce}}", i)
	}
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	address := startEmbedded(t, server.Options{ConfigFile: filepath.Join(dir, "gateway.yaml"), Contracts: filepath.Join(dir, "c")}).HTTPAddr()
	status := func(args ...string) (int, string) {
		var output strings.Builder
		exit := run(t.Context(), append([]string{"status", "--server", address}, args...), nil, &output, &output)
		return exit, output.String()
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if exit, _ := status("zz-quiet"); exit != 0 {
			break
		}
	}

	for _, test := range []struct {
		args []string
		exit int
		want []string
	}{
		{nil, 1, []string{
			`^zz-quiet: incident 1, warning, for audit`, `LAST RECORD\nzz-quiet +attention .*\nt0 +ok +enforce +payments +1 +0 +0 +never`,
			`t1 +ok +observe \(override\)`, `and 11 more, which --all lists`, `Topics: 41  Need attention: 1  Under an override: 1`,
		}},
		{[]string{"--owner", "payments", "--all"}, 0, []string{`\nt9 .*\n\nTopics: 40  Need attention: 0`}},
		{[]string{"zz-quiet"}, 1, []string{`Cadence +every 1s, grace 500ms: never seen`}},
		{[]string{"zz-quiet", "--json"}, 1, []string{`"condition": "attention"`, `"flow": "never_seen"`}},
		{[]string{"t1"}, 0, []string{
			`Mode +observe, by an override in gateway.yaml`, `email +1 +2% +- +too few records`, `email in version 1: it has 0 of the 100 records`,
			`silence: no record has come yet`, `mode +observe +override`, `on_violation +reject +topics`, `null_window +5m +defaults`,
			`on_null_breach +enforce +contract`, `dead_letter_retention +30d +built-in`,
		}},
	} {
		exit, output := status(test.args...)
		for _, pattern := range test.want {
			if exit != test.exit || !regexp.MustCompile(pattern).MatchString(output) {
				t.Errorf("status %v: want exit status %d and %s, got %d and:\n%s", test.args, test.exit, pattern, exit, output)
			}
		}
	}
}

func TestStatusOfAFamilyOfEventTypes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const family = `{topic: "shop.*", version: 1, owner: payments, key: uuid, fields: {type: string}, event_type: {field: type},
 events: {placed: {fields: {total: integer}, freshness: {every: 1h}, rules: {positive: {require: value.total > 0, max_failing: 1%}}}}}`
	if err := os.WriteFile(filepath.Join(dir, "shop.yaml"), []byte(family), 0o600); err != nil {
		t.Fatal(err)
	}
	address := startEmbedded(t, server.Options{Contracts: dir}).HTTPAddr()
	for _, test := range []struct {
		args []string
		exit int
		want string
	}{
		{nil, 0, `shop\.\* \(0 topics\) +unknown`},
		{[]string{"shop.*"}, 2, `(?s)Key +uuid.*placed +0 +0 +never +every 1h.*positive +placed +1% +value.total > 0.*so health is unknown`},
		{[]string{"shop.*", "--json"}, 2, `"event_type": {\s+"field": "type"`},
		{[]string{"shop.typo"}, 2, `there is no topic shop.typo in Kafka\n`},
		{[]string{"shoq.*"}, 2, `matches no topic`},
		{[]string{"shop.["}, 2, `neither a topic's name nor a glob`},
	} {
		var output strings.Builder
		exit := run(t.Context(), append([]string{"status", "--server", address}, test.args...), nil, &output, &output)
		if exit != test.exit || !regexp.MustCompile(test.want).MatchString(output.String()) {
			t.Errorf("status %v: want exit status %d and %s, got %d and:\n%s", test.args, test.exit, test.want, exit, &output)
		}
	}
}
