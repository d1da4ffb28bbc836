// Package bench compares the gateway with HAProxy on real Kafka, and writes the table and the plot in
// docs/reference/performance.md. `make bench` runs it.
package bench

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"contractgateway/internal/base/text"
)

// A Series holds repeated measurements of one quantity, usually one from each round.
type Series []float64

// Quantile returns the smallest value that a fraction q of the series does not exceed. The series must not be
// empty.
func (s Series) Quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[max(0, int(math.Ceil(q*float64(len(s))))-1)]
}

// Median returns the middle value, or the mean of the two middle values.
func (s Series) Median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// Mean returns the arithmetic mean.
func (s Series) Mean() (mean float64) {
	for _, value := range s {
		mean += value / float64(len(s))
	}
	return mean
}

// Over divides each round's value by the same round's value in base. The ratio cancels out changes in machine load
// that affected both.
func (s Series) Over(base Series) (ratios Series) {
	for i := range min(len(s), len(base)) {
		ratios = append(ratios, s[i]/base[i])
	}
	return ratios
}

// String returns the median, followed by the minimum and maximum if they differ.
func (s Series) String() string {
	if len(s) == 0 {
		return ""
	}
	low, high := figure(slices.Min(s)), figure(slices.Max(s))
	if low == high {
		return low
	}
	return fmt.Sprintf("%s (%s–%s)", figure(s.Median()), low, high)
}

func figure(value float64) string {
	switch {
	case value >= 100:
		return text.Number(int64(math.Round(value)))
	case value >= 10:
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}

// A Target is an upper or lower bound for the median of a series. The zero value sets no bound.
type Target struct{ AtMost, AtLeast float64 }

func (t Target) verdict(s Series) string {
	if t == (Target{}) || len(s) == 0 {
		return ""
	}
	text, met := fmt.Sprint("≥ ", t.AtLeast), s.Median() >= t.AtLeast
	if t.AtMost > 0 {
		text, met = fmt.Sprint("≤ ", t.AtMost), s.Median() <= t.AtMost
	}
	if !met {
		return text + ", **missed**"
	}
	return text + ", met"
}

// A Row is one measured quantity of one workload.
type Row struct {
	Workload, Measure string
	// Figures maps each contender's name to its measurements.
	Figures map[string]Series
	// Judged is the series that is checked against Target. It is usually the ratio of the gateway's figures to
	// those of the baseline that Against names.
	Judged  Series
	Against string
	Target  Target
	// Plotted includes the row in the plot. All plotted rows must have the same unit.
	Plotted bool
}

// A Report holds the results of one benchmark run.
type Report struct {
	Contenders []string
	Rows       []Row
}

// Table returns the report as a Markdown table.
func (r Report) Table() string {
	var text strings.Builder
	line := func(cells ...string) { fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | ")) }
	line(slices.Concat([]string{"Workload", "Measure"}, r.Contenders, []string{"Ratio", "To", "Target"})...)
	fmt.Fprintf(&text, "|---|---|%s---|---|\n", strings.Repeat("--:|", len(r.Contenders)+1))
	for i, row := range r.Rows {
		cells := []string{row.Workload, row.Measure}
		if i > 0 && r.Rows[i-1].Workload == row.Workload {
			cells[0] = ""
		}
		for _, name := range r.Contenders {
			cells = append(cells, row.Figures[name].String())
		}
		ratio := ""
		if row.Against != "" {
			ratio = row.Judged.String()
		}
		line(append(cells, ratio, row.Against, row.Target.verdict(row.Judged))...)
	}
	return text.String()
}
