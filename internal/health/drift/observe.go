package drift

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/profile"
)

// noOffset stands for the offset of a timestamp that was written without one.
const noOffset = "none"

// observe reduces a profile to what drift is judged by.
func observe(p *profile.Profile) shape {
	s, paths := shape{}, map[*profile.Node]string{}
	weight := max(1, float64(p.Records)/float64(max(p.Examined, 1)))
	// If Kafka's timestamps are old too, the records were held up, and their lag says nothing.
	timely := p.Lag.Quantile(0.5) <= widestLag*time.Minute
	p.Root.Walk(func(path string, n, parent *profile.Node) {
		c := &n.Counts
		seen := &sight{node: n, weight: weight, position: len(s), count: c.Written(), nulls: c.Null, forms: map[facet]int64{}}
		if parent != nil {
			seen.place = place{paths[parent], n.Name, n != parent.Items && n != parent.Values}
		}
		for i, count := range [...]int64{c.Int32, c.Int64, c.Integer, c.Number, c.String, c.UUID, c.Date, c.Timestamp, c.Local, c.Boolean, c.Object, c.Array} {
			if count > 0 {
				seen.forms[countedForms[i]] = count
			}
		}
		seen.observeValues(timely)
		s[path], paths[n] = seen, path
	})
	return s
}

var countedForms = [...]facet{
	formInt32, formInt64, formInteger, formNumber, formString, formUUID, formDate, formTimestamp, formLocal, formBoolean, formObject, formArray,
}

func (s *sight) observeValues(timely bool) {
	n := s.node
	if n.Numbers != nil {
		sizes := profile.Histogram{}
		for _, b := range n.Numbers.Buckets {
			b.Mean = math.Abs(b.Mean)
			if b.Mean > 0 {
				sizes.Buckets = append(sizes.Buckets, b)
			}
		}
		slices.SortFunc(sizes.Buckets, func(a, b profile.Bucket) int { return cmp.Compare(a.Mean, b.Mean) })
		s.size = spread{int64(float64(sizes.Count()) / s.weight), sizes.Quantile(0.25), sizes.Quantile(0.5), sizes.Quantile(0.75)}
	}
	if len(n.Tokens) > 0 {
		s.values = map[string]int64{}
		for _, token := range n.Tokens {
			s.values[token.Text] = token.Count
		}
	}
	if n.Times == nil {
		return
	}
	s.units, s.offsets = n.Times.Units, map[string]int64{}
	for minutes, count := range n.Times.Offsets {
		s.offsets[profile.OffsetName(minutes)] = count
	}
	if n.Counts.Local > 0 {
		s.offsets[noOffset] = n.Counts.Local
	}
	lag := n.Times.Lag
	if mid := lag.Quantile(0.5).Minutes(); timely && math.Abs(mid) < profile.MaxLag {
		s.lag = spread{int64(float64(lag.Count()) / s.weight), lag.Quantile(0.1).Minutes(), mid, lag.Quantile(0.9).Minutes()}
	}
}

// unit is one that some of the numbers are Unix times in, or empty.
func (s *sight) unit() contract.TimeFormat { return cmp.Or(slices.Sorted(maps.Keys(s.units))...) }

// fractional reports whether a number is known not to be whole.
func (s *sight) fractional() bool {
	h := s.node.Numbers
	return h != nil && (h.Min != math.Trunc(h.Min) || h.Max != math.Trunc(h.Max) ||
		slices.ContainsFunc(h.Buckets, func(b profile.Bucket) bool { return b.Count == 1 && b.Mean != math.Trunc(b.Mean) }))
}
