package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
)

const password = "hunter2: #x and more"

func parseText(text string) (*Config, []contract.Warning, error) {
	return parse("/etc/g.yaml", []byte(text), func(name string) (string, bool) {
		value, set := map[string]string{"SECRET": password + "\n", "BROKERS": "b:2, [::1]:3", "SPAN": "10"}[name]
		return value, set
	})
}

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, _, err := parseText(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const everyKey = `
kafka:
  brokers: [a:1, ${BROKERS}]
  tls: {ca_file: ca.pem, cert_file: /c.pem, key_file: ../k.pem, server_name: kafka}
  sasl: {mechanism: scram-sha-512, username: gateway, password: ${SECRET}}
proxy:
  listen: :9000
  advertised_host: b{node}.example.com
  advertised_port: 30000+{node}
  port_span: ${SPAN}
  routing: sni
  tls: {cert_file: /p.crt, key_file: /p.key, client_ca_file: /clients.pem}
  borrow_gateway_identity: [sasl, certificate]
limits: {max_request: 1MiB, max_request_before_auth: 2KiB, max_decompressed: 3MiB, memory: 4GiB,
  max_connections: 5, idle_timeout: 6m, drain_timeout: 7s}
http:
  listen: 0.0.0.0:80
  public_url: https://example.com/
  tokens: [{name: ci, role: publish, topics: [orders], token: ${SECRET}}]
registry: postgres://u:hunter2@db/gateway
data: state
contracts: contracts
default_owner: platform
owners:
  payments:
    - pagerduty: ${SECRET}
    - {webhook: "https://example.com/hunter2", secret: whsec_aHVudGVyMg==, min_severity: warning}
defaults: {unknown_fields: strip}
topics: [{match: "payments.*", owner: payments, mode: false}]
overrides: [{match: "*", mode: observe, until: "2027-01-01T02:00:00+02:00"}]
`

func TestEveryKeyIsRead(t *testing.T) {
	want := &Config{
		Kafka: Kafka{
			[]string{"a:1", "b:2", "[::1]:3"},
			&KafkaTLS{"/etc/ca.pem", "/c.pem", "/k.pem", "kafka"},
			&SASL{MechanismScramSHA512, "gateway", password},
		},
		Proxy: Proxy{
			":9000", "b{node}.example.com", AdvertisedPort{30000, true}, 10, RoutingSNI,
			&ProxyTLS{"/p.crt", "/p.key", "/clients.pem", ClientAuthRequired}, Borrow{true, true},
		},
		Limits:   Limits{1 << 20, 2 << 10, 3 << 20, 4 << 30, 5, 6 * time.Minute, 7 * time.Second},
		HTTP:     HTTP{"0.0.0.0:80", "", "https://example.com", []Token{{"ci", "publish", []string{"orders"}, password}}},
		Registry: "postgres://u:hunter2@db/gateway", Data: "/etc/state", Contracts: "/etc/contracts",
		Owners: map[string][]Route{"payments": {
			{Channel: "pagerduty", URL: "https://events.pagerduty.com", Secret: password, MinSeverity: "critical"},
			{Channel: "webhook", URL: "https://example.com/hunter2", Secret: "hunter2", MinSeverity: "warning"},
		}},
		Rules: Rules{
			"platform", contract.Policy{UnknownFields: contract.UnknownStrip},
			[]TopicRule{{"payments.*", "payments", contract.Policy{Mode: contract.ModeOff}}},
			[]Override{{Match: "*", Mode: contract.ModeObserve, Until: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}},
			nil,
		},
	}
	if got := mustParse(t, everyKey); !reflect.DeepEqual(got, want) {
		t.Errorf(" got %+v\nwant %+v", got, want)
	}
	if got := mustParse(t, "# nothing\n"); !reflect.DeepEqual(got, Default()) {
		t.Errorf("an empty file gives %+v", got)
	}
}

func TestSecretsNeverPrint(t *testing.T) {
	c := mustParse(t, everyKey)
	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%q", "%d"} {
		fmt.Fprintf(&out, verb+verb, *c, *c.Kafka.SASL)
	}
	if err := json.NewEncoder(&out).Encode(c); err != nil {
		t.Fatal(err)
	}
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "config", c, "registry", c.Registry)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "config", c, "registry", c.Registry)
	if text := out.String(); strings.Contains(text, "hunter2") || !strings.Contains(text, "[redacted]") {
		t.Error(text)
	}
}

func TestKafkaTLSIsOnUnlessTurnedOff(t *testing.T) {
	for value, want := range map[string]bool{"{}": true, "": true, "true": true, "false": false} {
		if got := mustParse(t, "kafka:\n  tls: "+value).Kafka.TLS != nil; got != want {
			t.Errorf("tls: %s gives %v", value, got)
		}
	}
}

func TestAdvertisedPort(t *testing.T) {
	for text, want := range map[string]int{`"{port}"`: 9195, "443": 443, "30000 + {node}": 30002} {
		if got := mustParse(t, "proxy:\n  advertised_port: "+text).Proxy.AdvertisedPort.For(2, 9195); got != want {
			t.Errorf("%s gives %d, want %d", text, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"kafak: {}", "/etc/g.yaml:1:1: unknown key `kafak`; did you mean `kafka`?"},
		{"registry: ${UNSET}", "g.yaml:1:11: the variable `UNSET` is not set"},
		{"kafka: {brokers: [kafka]}", "must be HOST:PORT"},
		{"kafka: {brokers: ['SSL://kafka:9092']}", "no scheme"},
		{"kafka: {brokers: ${SECRET}}", "not `${SECRET}`"},
		{"kafka: {tls: {cert_file: a}}", "has no `key_file`"},
		{"kafka: {sasl: hunter2}", "must be a mapping"},
		{"kafka: {sasl: {mechanism: PLAIN, username: u}}", "has no `password`"},
		{"kafka: {sasl: {mechanism: PLAIN, username: u, password:hunter2}}", "no space follows `password:`"},
		{"kafka: {sasl: {mechanism: PLAIN, username: u, password: {hunter2}}}", "must be a single value"},
		{"kafka: {sasl: {mechanism: GSSAPI, username: u, password: hunter2}}", "use one of `PLAIN`"},
		{"proxy: {listen: 9192}", "must be HOST:PORT"},
		{"proxy: {listen: ':65500'}", "would pass 65535"},
		{"proxy: {advertised_host: 0.0.0.0}", "clients cannot connect"},
		{"proxy: {advertised_host: 'a:1'}", "with no port"},
		{"proxy: {advertised_port: {port}}", "put it in quotes"},
		{"proxy: {advertised_port: 70000}", "up to 65535"},
		{"proxy: {routing: sni, advertised_host: 'b{node}'}", "set `proxy.tls`"},
		{"proxy: {routing: sni, tls: {cert_file: a, key_file: b}}", "put `{node}`"},
		{"proxy: {tls: {cert_file: a, key_file: b, client_auth: required}}", "has no `client_ca_file`"},
		{"proxy: {borrow_gateway_identity: [sasl]}", "set `kafka.sasl`"},
		{"proxy: {borrow_gateway_identity: [certificate]}", "no certificate to lend"},
		{"limits: {max_request: 100}", "at least 1KiB"},
		{"limits: {max_request: 1GiB}", "under four times `max_request`"},
		{"limits: {max_request: 1MiB, max_request_before_auth: 2MiB}", "is above `max_request`"},
		{"limits: {max_connections: 0}", "from 1 to"},
		{"http: {tokens: [{name: a, role: admin, token: hunter2}, {name: b, role: read, token: hunter2}]}", "same name or value"},
		{"owners: {a: [{slack: hunter2}]}", "`slack` is not a URL"},
		{"owners: {a: [{pagerduty: hunter2, teams: 'https://a'}]}", "one channel"},
		{"owners: {a: [{pagerduty: hunter2, secret: hunter2}]}", "only a `webhook`"},
		{"owners: {a: [{min_severity: info}]}", "has no channel"},
		{"defaults: {owner: a}", "unknown key `owner`"},
		{"topics: [{mode: observe}]", "has no `match`"},
		{"topics: [{match: '^orders$'}]", "not a regular expression"},
		{"topics: [{match: a, dead_letter_topic: a}]", "the topic itself"},
		{"overrides: [{match: a}]", "has no `mode`"},
		{"overrides: [{match: a, mode: observe, until: 2027-01-01 09:00}]", "with its offset"},
	} {
		_, _, err := parseText(c.text)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"topics: [{match: 'a*'}, {match: 'a.*'}]": "never applies, because `a*` matches first",
		"topics: [{match: '.*'}]":                 "start with a dot",
		"proxy: {advertised_port: 443}":           "a single broker only",
	} {
		if _, warnings, err := parseText(text); len(warnings) != 1 || !strings.Contains(warnings[0].String(), want) {
			t.Errorf("%.60s\n got %v, %v\nwant %s", text, warnings, err, want)
		}
	}
}

var now = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func TestBuiltInPolicy(t *testing.T) {
	got := Rules{}.Resolve("orders", nil, now)
	for field, level := range reflect.ValueOf(got.From).Fields() {
		if level.String() != string(LevelBuiltIn) {
			t.Errorf("%s comes from %q", field.Name, level)
		}
	}
	want := Effective{Owner: "unowned", DeadLetterPerTopic: true, From: got.From, Policy: contract.Policy{
		Mode: "observe", OnViolation: "reject", UnknownFields: "allow", Tombstones: "allow",
		NullWindow: 10 * time.Minute, NullMinRecords: 100, OnNullBreach: "page", OnStale: "page",
		DeadLetterTopic: "dead-letter.orders", DeadLetterRetention: 720 * time.Hour, LogEveryBatch: new(false), DriftRules: []contract.DriftRule{},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf(" got %+v\nwant %+v", got, want)
	}
}

func TestLaterLevelWins(t *testing.T) {
	rules := mustParse(t, `
default_owner: platform
defaults: {tombstones: forbid, on_violation: reject, unknown_fields: strip, log_every_batch: true, dead_letter_topic: dlq}
topics:
  - {match: "pay.*", owner: payments, on_violation: dead_letter, unknown_fields: forbid, dead_letter_topic: "{topic}.bad"}
  - {match: "*", tombstones: allow, dead_letter_topic: dlq}
`).Rules
	c := &contract.Contract{Owner: "cards", Policy: contract.Policy{UnknownFields: "allow", LogEveryBatch: new(false)}}
	e := rules.Resolve("pay.card", c, now)
	got := fmt.Sprintln(e.Owner, e.From.Owner, e.Tombstones, e.From.Tombstones, e.OnViolation, e.From.OnViolation,
		e.UnknownFields, e.From.UnknownFields, *e.LogEveryBatch, e.DeadLetterTopic)
	if want := "cards contract forbid defaults dead_letter topics allow contract false pay.card.bad\n"; got != want {
		t.Errorf(" got %swant %s", got, want)
	}
	for topic, want := range map[string]string{"pay.card": "payments", "other": "platform"} {
		if got := rules.Resolve(topic, nil, now).Owner; got != want {
			t.Errorf("%s is owned by %s, want %s", topic, got, want)
		}
	}
	if got, want := rules.DeadLetterTemplates(), []string{"dead-letter.{topic}", "dlq", "{topic}.bad"}; !slices.Equal(got, want) {
		t.Errorf("templates are %q, want %q", got, want)
	}
}

func TestMode(t *testing.T) {
	const override = "overrides: [{match: a, mode: observe, until: 2027-01-01T13:00:00Z}]"
	plain, strict := &contract.Contract{}, &contract.Contract{Policy: contract.Policy{Mode: contract.ModeEnforce}}
	for _, c := range []struct {
		text, topic string
		contract    *contract.Contract
		after       time.Duration
		want        contract.Mode
		until       time.Time
	}{
		{topic: "a", contract: plain, want: "enforce"},
		{topic: "_schemas", want: "off"},
		{topic: "app-store-changelog", want: "off"},
		{topic: "docker-connect-offsets", want: "off"},
		{topic: "disconnect-status", want: "observe"},
		{topic: "wiki-changelog", contract: plain, want: "enforce"},
		{text: "defaults: {mode: enforce}", topic: "a", want: "enforce"},
		{text: "defaults: {mode: enforce}", topic: "_schemas", want: "off"},
		{text: "topics: [{match: _schemas, mode: observe}]", topic: "_schemas", want: "observe"},
		{text: override, topic: "a", contract: strict, want: "observe", until: now.Add(time.Hour)},
		{text: override, topic: "a", contract: strict, after: time.Hour, want: "enforce"},
		{text: override, topic: "b", contract: strict, want: "enforce"},
		{text: "overrides: [{match: '*', mode: off}]", topic: "a", contract: strict, want: "off"},
	} {
		e := mustParse(t, c.text).Rules.Resolve(c.topic, c.contract, now.Add(c.after))
		if e.Mode != c.want || !e.Override.Until.Equal(c.until) {
			t.Errorf("%+v: got %s until %v", c, e.Mode, e.Override.Until)
		}
	}
}

// FuzzConfig requires that no message shows what a variable holds.
func FuzzConfig(f *testing.F) {
	f.Add(strings.ReplaceAll(everyKey, "hunter2", "x"))
	f.Add("limits: {memory: ${SECRET}}\ntopics: [{match: ${SECRET}}]")
	f.Fuzz(func(t *testing.T, text string) {
		c, warnings, err := parseText(text)
		if said := fmt.Sprint(warnings, err); strings.Contains(said, password) && !strings.Contains(text, "hunter") {
			t.Fatal(said)
		}
		if err == nil && c.Rules.Resolve("a", nil, now).Mode == "" {
			t.Fatal("no mode")
		}
	})
}
