package bench

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
)

//go:embed plot.svg.tmpl
var plotText string

var plotTemplate = template.Must(template.New("plot").Parse(plotText))

// The plot's layout, in pixels.
const (
	plotTop    = 48
	barPitch   = 20
	groupGap   = 14
	longestBar = 380
)

var barColours = []string{"#8a94a3", "#1f6feb", "#c9760c"}

type bar struct {
	// Group is set on the first bar of each workload.
	Group, Label, Colour string
	Y                    int
	Length, Low, High    float64
}

// Plot draws the rows that have Plotted set as an SVG chart, with a bar for each median and a line from the
// minimum to the maximum.
func (r Report) Plot(w io.Writer, title string) error {
	rows := slices.DeleteFunc(slices.Clone(r.Rows), func(row Row) bool { return !row.Plotted })
	longest := 0.0
	for _, row := range rows {
		for _, s := range row.Figures {
			longest = max(longest, slices.Max(s))
		}
	}
	var bars []bar
	y, scale := plotTop, longestBar/longest
	for _, row := range rows {
		group, drawn := row.Workload, 0
		for _, name := range r.Contenders {
			s := row.Figures[name]
			if len(s) == 0 {
				continue
			}
			bars = append(bars, bar{
				Group: group, Label: name + " " + figure(s.Median()), Colour: barColours[drawn%len(barColours)],
				Y: y, Length: scale * s.Median(), Low: scale * slices.Min(s), High: scale * slices.Max(s),
			})
			group, drawn, y = "", drawn+1, y+barPitch
		}
		y += groupGap
	}
	return plotTemplate.Execute(w, struct {
		Title  string
		Height int
		Bars   []bar
	}{title, y, bars})
}
