package config

import (
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/testing/samples"
)

func TestReleasedConfigurationsStillOpen(t *testing.T) {
	t.Setenv("KAFKA_PASSWORD", "from the environment")
	t.Setenv("REGISTRY_URL", "")
	samples.Each(t, func(t *testing.T, dir string) {
		beside := func(name string) string { return filepath.Join(dir, name) }
		got, _, err := Load(beside("gateway.yaml"))
		if err != nil {
			t.Fatal(err)
		}
		// Keys that are newer than the sample keep their defaults.
		want := Default()
		want.Kafka.Brokers = []string{"kafka-0.example.com:9096", "kafka-1.example.com:9096", "kafka-2.example.com:9096"}
		want.Kafka.TLS = &KafkaTLS{CAFile: beside("kafka-ca.pem"), CertFile: beside("client.pem"), KeyFile: beside("client.key"), ServerName: "kafka.example.com"}
		want.Kafka.SASL = &SASL{Mechanism: "SCRAM-SHA-512", Username: "gateway", Password: "from the environment"}

		p := &want.Proxy
		p.Listen, p.PortSpan, p.Routing = "0.0.0.0:9292", 10, "sni"
		p.AdvertisedHost, p.AdvertisedPort = "b{node}.gateway.example.com", AdvertisedPort{Base: 30000, AddNode: true}
		p.TLS = &ProxyTLS{CertFile: beside("server.pem"), KeyFile: beside("server.key"), ClientCAFile: beside("clients-ca.pem"), ClientAuth: "optional"}
		p.Borrow = Borrow{SASL: true, Certificate: true}

		l := &want.Limits
		l.MaxRequest, l.MaxRequestBeforeAuth, l.MaxDecompressed, l.Memory = 10_000_000, 64<<10, 32<<20, 1<<30
		l.MaxConnections, l.IdleTimeout, l.DrainTimeout = 500, time.Hour, 45*time.Second

		h := &want.HTTP
		h.Listen, h.Probes, h.PublicURL = "0.0.0.0:9280", "0.0.0.0:9281", "https://gateway.example.com"
		h.Tokens = []Token{
			{Name: "ci", Role: "admin", Token: "example-admin-token"},
			{Name: "dashboards", Role: "read", Token: "example-read-token"},
			{Name: "checkout", Role: "publish", Topics: []string{"orders", "clicks.*"}, Token: "example-publish-token"},
		}

		want.Registry, want.Data, want.Contracts = "postgres://gateway@db.example.com:5432/gateway", beside("data"), beside("contracts")
		want.Owners = map[string][]Route{"payments": {
			{Channel: "pagerduty", URL: "https://pagerduty.example.com", Secret: "example-routing-key", MinSeverity: "warning"},
			{Channel: "slack", URL: "https://slack.example.com/hook", MinSeverity: "info"},
			{Channel: "teams", URL: "https://teams.example.com/hook", MinSeverity: "info"},
			{Channel: "alertmanager", URL: "https://alerts-0.example.com", MinSeverity: "info"},
			{Channel: "alertmanager", URL: "https://alerts-1.example.com", MinSeverity: "info"},
			{Channel: "webhook", URL: "https://hooks.example.com/pages", Secret: "example", MinSeverity: "info"},
		}}
		want.Rules = releasedRules(t)
		for field, part := range reflect.ValueOf(*got).Fields() {
			if wanted := reflect.ValueOf(*want).FieldByIndex(field.Index); !reflect.DeepEqual(part.Interface(), wanted.Interface()) {
				t.Errorf("%s:\n got %+v\nwant %+v", field.Name, part, wanted)
			}
		}
	})
}

func releasedRules(t *testing.T) Rules {
	one, err := contract.ParseVersion("1")
	if err != nil {
		t.Fatal(err)
	}
	defaults := contract.Policy{
		Mode: "observe", EnforceFrom: time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC), OnViolation: "reject", DefaultVersion: &one,
		UnknownFields: "adopt", Tombstones: "forbid", NullWindow: 5 * time.Minute, NullMinRecords: 50, OnNullBreach: "enforce",
		OnStale: "enforce", DeadLetterTopic: "bad.{topic}", DeadLetterRetention: 7 * 24 * time.Hour, LogEveryBatch: new(true),
		DriftRules: []contract.DriftRule{{
			Change: "renamed", Field: "^amount_", FromTypes: contract.TypeNumber, To: "amount_total",
			Severity: "warning", Action: "alert", Remap: true, Channels: []string{"slack"},
		}},
	}
	enforced := defaults
	enforced.Mode = "enforce"
	return Rules{
		DefaultOwner: "platform", Defaults: defaults,
		Topics:    []TopicRule{{Match: "payments.*", Owner: "payments", Policy: enforced}},
		Overrides: []Override{{Match: "scratch.*", Mode: "off", Until: time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)}},
	}
}
