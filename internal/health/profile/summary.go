package profile

import (
	"slices"
	"strings"
	"time"
)

// Summary is the form of a profile that the API and the command line show. The stored form is internal.
type Summary struct {
	Version     string    `json:"version"`
	Producer    string    `json:"producer"`
	Fingerprint string    `json:"fingerprint"`
	Records     int64     `json:"records"`
	Examined    int64     `json:"examined"`
	Unreadable  int64     `json:"unreadable"`
	First       time.Time `json:"first"`
	Last        time.Time `json:"last"`
	// LongestGap is the longest time between two records, in seconds.
	LongestGap float64       `json:"longest_gap_seconds"`
	Paths      []PathSummary `json:"paths"`
	// Envelope is the wrapper around the rows that Paths describes.
	Envelope string `json:"envelope,omitzero"`
	// Events summarises each event type apart, by its name.
	Events map[string]Summary `json:"events,omitzero"`
}

// PathSummary describes the values at one path.
type PathSummary struct {
	Path string `json:"path"`
	// Types is empty if there were only nulls.
	Types  []string `json:"types"`
	Format string   `json:"format,omitzero"`
	// NullRate is the fraction of the parent objects in which the value was null or absent.
	NullRate float64  `json:"null_rate"`
	Offsets  []string `json:"offsets,omitzero"`
	Values   []string `json:"values,omitzero"`
	Range    *Range   `json:"range,omitzero"`
}

// Range summarises the numbers at one path. The quantiles are approximate.
type Range struct {
	Min    float64 `json:"min"`
	P5     float64 `json:"p5"`
	Median float64 `json:"median"`
	P95    float64 `json:"p95"`
	Max    float64 `json:"max"`
}

// Summary summarises the window's profile, with the paths in the order in which the records have them.
func (w Window) Summary() Summary {
	p := w.Profile
	s := Summary{
		Version: w.Version, Producer: w.Producer, Fingerprint: p.Fingerprint(),
		Records: p.Records, Examined: p.Examined, Unreadable: p.Unreadable,
		First: p.Arrivals.First(), Last: p.Arrivals.Last(), LongestGap: p.Arrivals.LongestGap().Seconds(), Paths: []PathSummary{},
	}
	s.Envelope = string(p.Envelope)
	if len(p.Events) > 0 {
		s.Events = map[string]Summary{}
	}
	for name, event := range p.Events {
		s.Events[name] = Window{w.Key, event}.Summary()
	}
	p.Root.Walk(func(path string, n, parent *Node) {
		if parent == nil {
			return
		}
		summary := PathSummary{
			Path: path, Types: []string{}, Format: string(n.TimeFormat()), Offsets: n.OffsetNames(),
			NullRate: float64(n.Nulls(parent)) / float64(max(n.Chances(parent), 1)),
		}
		if types := n.Types(); types != 0 {
			summary.Types = strings.Split(types.String(), " or ")
		}
		for _, token := range n.Tokens {
			summary.Values = append(summary.Values, token.Text)
		}
		slices.Sort(summary.Values)
		if h := n.Numbers; h != nil {
			summary.Range = &Range{h.Min, h.Quantile(0.05), h.Quantile(0.5), h.Quantile(0.95), h.Max}
		}
		s.Paths = append(s.Paths, summary)
	})
	return s
}

// OffsetNames lists the UTC offsets of the timestamps at n, sorted.
func (n *Node) OffsetNames() (names []string) {
	if n.Times != nil {
		for minutes := range n.Times.Offsets {
			names = append(names, OffsetName(minutes))
		}
	}
	slices.Sort(names)
	return names
}
