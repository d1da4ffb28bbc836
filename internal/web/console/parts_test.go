package console

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
)

func TestAReturnAddressStaysInTheConsole(t *testing.T) {
	root, _ := url.Parse("https://contracts.example/gateway/")
	for text, want := range map[string]string{
		"/incidents/7?all=1":    "incidents/7?all=1",
		"./topics/a%2Fb":        "topics/a%2Fb",
		"":                      "",
		"https://other.example": "",
		"//other.example/x":     "",
		"///other.example":      "other.example",
		`/\other.example`:       "%5Cother.example",
		"javascript:alert(1)":   "",
		"../../admin":           "admin",
		"%2e%2E/admin":          "admin",
		"a\r\nSet-Cookie: x":    "",
	} {
		if got, err := root.Parse(localAddress(text)); err != nil || got.String() != root.String()+want {
			t.Errorf("%q leads to %v, want %q below the root", text, got, want)
		}
	}
}

func TestListing(t *testing.T) {
	var topics []string
	for i := range 1000 {
		topics = append(topics, fmt.Sprintf("Orders.%03d", i))
	}
	for query, want := range map[string]string{
		"":                   "1-50 of 1000 [] [./?page=2]",
		"page=20":            "951-1000 of 1000 [./?page=19] []",
		"page=9999":          "951-1000 of 1000 [./?page=19] []",
		"page=-1":            "1-50 of 1000 [] [./?page=2]",
		"q=.1+ORDERS&page=2": "51-100 of 100 [./?page=1&q=.1+ORDERS] []",
		"q=payments":         "1-50 of 1000 [] [./?page=2&q=payments]",
		"q=pay":              "1-0 of 0 [] []",
		"owner=pay":          "1-0 of 0 [] []",
		"q=refunds":          "1-0 of 0 [] []",
	} {
		l := paginate(&request{r: httptest.NewRequest(http.MethodGet, "/?"+query, nil)}, topics, func(name string) (string, string) { return "payments", name })
		if got := fmt.Sprintf("%d-%d of %d [%s] [%s]", l.First, l.Last, l.Matches, l.Previous, l.Next); got != want || len(l.Rows) != int(l.Last-l.First+1) {
			t.Errorf("%q gives %s in %d rows, want %s", query, got, len(l.Rows), want)
		}
	}
}

func TestPlot(t *testing.T) {
	now, sixHours := time.Date(2027, 1, 2, 12, 3, 0, 0, time.UTC), periods[1]
	point := func(ago time.Duration, accepted, nulls int64) tally.Point {
		return tally.Point{Start: now.Add(-ago), Sum: tally.Sum{Accepted: accepted}, Nulls: tally.Shares{"email": {Nulls: nulls, Total: accepted}}}
	}
	buckets := sixHours.buckets([]tally.Point{point(7*time.Hour, 9e6, 0), point(time.Hour, 100, 1), point(time.Minute, 1000, 0), point(0, 500, 150)}, now)
	records := sixHours.plot(buckets, recordsOf("Records", math.Inf(1), func(s tally.Sum) int64 { return s.Accepted }))
	if want := []label{{"100.00%", "0"}, {"50.00%", "1k"}, {"0.00%", "2k"}}; !slices.Equal(records.Levels, want) {
		t.Errorf("the axis is %v, want %v", records.Levels, want)
	}
	if len(records.Bars) != 2 || records.Bars[1].Height != "75.00%" || !strings.HasSuffix(records.Summary, "at most 1,500, at 2 Jan 12:00 UTC") {
		t.Errorf("the plot is %+v", records)
	}
	nulls := sixHours.plot(buckets, nullsOf(incident.NullRate{Field: "email", Limit: 0.02}, true, 100))
	if nulls.Bars[0].Bad || !nulls.Bars[1].Bad || nulls.Bars[1].Value != "10%" || *nulls.Limit != (label{"80.00%", "SLA 2%"}) {
		t.Errorf("the plot is %+v, with the limit %v", nulls, nulls.Limit)
	}
}
