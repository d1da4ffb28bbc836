package cireport

import (
	"encoding/xml"
	"strings"
	"testing"
)

const hostile = "100%0A\r\n::stop-commands::x </failure>]]>&\"\x00"

var cases = []Case{
	{Name: "a,b::c", File: "./dir/a,line=9.yaml", Findings: []Finding{{Warning, 0, 0, "slow"}, {Error, 3, 5, hostile}, {Error, 4, 1, "again"}}},
	{Name: "fine", File: "b.yaml"},
}

func TestGitHubKeepsTextInsideItsCommand(t *testing.T) {
	var got strings.Builder
	const head = " title=a%2Cb%3A%3Ac,file=dir/a%2Cline=9.yaml"
	want := "::warning" + head + "::slow\n" +
		"::error" + head + ",line=3,col=5::100%250A%0D%0A::stop-commands::x </failure>]]>&\"\x00\n" +
		"::error" + head + ",line=4,col=1::again\n"
	if err := GitHub(&got, cases); err != nil || got.String() != want {
		t.Errorf("got %q, %v", got.String(), err)
	}
}

func TestJUnitReadsBack(t *testing.T) {
	var text strings.Builder
	var got junitReport
	if err := JUnit(&text, "lint", cases); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal([]byte(text.String()), &got); err != nil {
		t.Fatal(err)
	}
	suite := got.Suite
	if suite.Tests != 2 || suite.Failures != 1 || suite.Cases[1].Failure != nil || !strings.Contains(suite.Cases[0].Output, "warning: slow") ||
		suite.Cases[0].Failure.Message != strings.Replace(hostile, "\x00", "\ufffd", 1) || !strings.Contains(suite.Cases[0].Failure.Text, ":4:1: error: again") {
		t.Errorf("got\n%s", text.String())
	}
}
