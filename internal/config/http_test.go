package config

import (
	"strings"
	"testing"
)

func TestTokensThatCannotWorkAsWrittenAreRefused(t *testing.T) {
	for entry, want := range map[string]string{
		`{name: a, role: publish, token: hunter2-hunter2-hunter2}`:                "must name its `topics`",
		`{name: a, role: read, topics: [orders], token: hunter2-hunter2-hunter2}`: "only a `publish` token",
		`{name: gateway, role: admin, token: hunter2-hunter2-hunter2}`:            "audit log",
		`{name: a, role: admin, token: "hunter2\nhunter2-hunter2"}`:               "line break",
		`{name: a, role: admin, token: "   "}`:                                    "blank",
	} {
		_, _, err := parseText("http: {tokens: [" + entry + "]}")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\n got %v\nwant %s", entry, err, want)
		}
	}
}

func TestShortTokenIsTrimmedAndWarnedOf(t *testing.T) {
	c, warnings, err := parseText(`http: {probes: ":9181", tokens: [{name: a, role: admin, token: " hunter2 \r\n"}]}`)
	if err != nil {
		t.Fatal(err)
	}
	if c.HTTP.Tokens[0].Token != "hunter2" || c.HTTP.Probes != ":9181" {
		t.Errorf("read the token %q and the address %q", string(c.HTTP.Tokens[0].Token), c.HTTP.Probes)
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0].String(), "guessed") || strings.Contains(warnings[0].String(), "hunter2") {
		t.Errorf("warnings: %v", warnings)
	}
}
