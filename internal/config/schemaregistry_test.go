package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestSchemaRegistrySettings(t *testing.T) {
	read := func(section string) (*Config, error) {
		c, _, err := parse("gateway.yaml", []byte("schema_registry: "+section+"\n"), func(string) (string, bool) { return "", false })
		return c, err
	}
	c, err := read(`{url: "https://a/api/, https://b", username: u, password: hunter2, context: eu}`)
	if err != nil {
		t.Fatal(err)
	}
	s := c.SchemaRegistry
	if fmt.Sprintf("%+v", s) != "https://a/api,https://b" || s.Password != "hunter2" || s.Context != ".eu" {
		t.Errorf("read %v in context %q", s, s.Context)
	}
	for section, want := range map[string]string{
		`{url: []}`:                      "is empty",
		`{url: "a:8081"}`:                "not an http",
		`{url: "https://u:hunter2@a"}`:   "credentials",
		`{url: "http://a", tls: {}}`:     "no effect",
		`{url: "http://a", username: u}`: "give both",
		`{url: "http://a", username: u, password: hunter2, token: hunter2}`: "two ways",
	} {
		_, err := read(section)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", section, err)
		}
	}
}
