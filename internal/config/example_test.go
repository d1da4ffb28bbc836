package config

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheManualsExampleLoads(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	example := strings.TrimPrefix(strings.Split(string(page), "```")[1], "yaml")
	c := mustParse(t, strings.ReplaceAll(example, "KAFKA_PASSWORD", "SECRET"))
	if e := c.Rules.Resolve("payments.cards", nil, now); e.Owner != "payments" || e.OnViolation != "reject" {
		t.Errorf("got %+v", e)
	}
}

func TestTheProductionExampleLoads(t *testing.T) {
	for name := range strings.FieldsSeq("KAFKA_PASSWORD CI_TOKEN CHECKOUT_TOKEN DATABASE_URL PAYMENTS_ROUTING_KEY PAYMENTS_SLACK_URL WEBHOOK_SECRET") {
		t.Setenv(name, "https://example.com/"+name)
	}
	c, _, err := Load("../../../shared/examples/gateway.yaml")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("../shared is absent")
	} else if err != nil {
		t.Fatal(err)
	}
	if want := []string{"kafka-0.example.com:9096", "kafka-1.example.com:9096"}; !slices.Equal(c.Kafka.Brokers, want) {
		t.Errorf("brokers are %q", c.Kafka.Brokers)
	}
	if c.Kafka.SASL.Password != "https://example.com/KAFKA_PASSWORD" {
		t.Error("the password is not its variable's value")
	}
}
