package bench

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

var sample = Report{Contenders: []string{"HAProxy", "<Gateway>"}, Rows: []Row{
	{
		Workload: "Orders", Measure: "CPU", Figures: map[string]Series{"HAProxy": {1, 2, 1}, "<Gateway>": {2, 4, 3}},
		Judged: Series{2, 4, 3}.Over(Series{1, 2, 1}), Against: "HAProxy", Target: Target{AtMost: 2}, Plotted: true,
	},
	{Workload: "Orders", Measure: "Rate", Figures: map[string]Series{"<Gateway>": {1200, 1400}}, Judged: Series{0.8}, Against: "clean", Target: Target{AtLeast: 0.85}},
	{Workload: "All", Measure: "MB", Figures: map[string]Series{"<Gateway>": {61.04}}, Judged: Series{61.04}, Target: Target{AtMost: 60}},
}}

func TestTable(t *testing.T) {
	const want = `| Workload | Measure | HAProxy | <Gateway> | Ratio | To | Target |
|---|---|--:|--:|--:|---|---|
| Orders | CPU | 1.00 (1.00–2.00) | 3.00 (2.00–4.00) | 2.00 (2.00–3.00) | HAProxy | ≤ 2, met |
|  | Rate |  | 1,300 (1,200–1,400) | 0.80 | clean | ≥ 0.85, **missed** |
| All | MB |  | 61.0 |  |  | ≤ 60, **missed** |
`
	if got := sample.Table(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestPlotScalesItsBars(t *testing.T) {
	var text strings.Builder
	if err := sample.Plot(&text, "CPU"); err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Bars []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"g>rect"`
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(text.String()), &svg); err != nil {
		t.Fatal(err)
	}
	if len(svg.Bars) != 2 || svg.Bars[0].Width != longestBar/4 || svg.Bars[1].Width != longestBar*3/4 ||
		!slices.Equal(svg.Texts, []string{"Orders", "HAProxy 1.00", "<Gateway> 3.00"}) {
		t.Errorf("got %+v", svg)
	}
}

func TestQuantile(t *testing.T) {
	var s Series
	for i := range 200 {
		s = append(s, float64(200-i))
	}
	if p50, p99 := s.Quantile(0.5), s.Quantile(0.99); p50 != 100 || p99 != 198 {
		t.Errorf("p50 is %v and p99 %v, want 100 and 198", p50, p99)
	}
}
