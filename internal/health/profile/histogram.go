package profile

import (
	"cmp"
	"math"
	"slices"
)

const (
	maxBuckets = 48
	// finestShift keeps a float64's exponent and three bits of its mantissa, giving eight buckets per power of two.
	finestShift = 49
	// maxMagnitude keeps sums finite, because JSON cannot encode an infinity.
	maxMagnitude = 1e290
)

// Histogram is a distribution of numbers in logarithmic buckets. It starts with eight buckets per power of two, and
// doubles their width whenever it would have more than 48.
type Histogram struct {
	Min float64 `json:"min"`
	Max float64 `json:"max"`
	// Doublings counts how often the width of the buckets has doubled.
	Doublings uint8    `json:"doublings,omitzero"`
	Buckets   []Bucket `json:"buckets"`
}

// Bucket holds the count and the mean of the values in one interval of a Histogram.
type Bucket struct {
	Index int32   `json:"i"`
	Count int64   `json:"n"`
	Mean  float64 `json:"mean"`
}

// Count returns the number of values.
func (h *Histogram) Count() (count int64) {
	for _, b := range h.Buckets {
		count += b.Count
	}
	return count
}

// Quantile returns the mean of the bucket that contains the given quantile, which is from 0 to 1.
func (h *Histogram) Quantile(share float64) float64 {
	rank := share * float64(h.Count())
	for _, b := range h.Buckets {
		rank -= float64(b.Count)
		if rank <= 0 {
			return b.Mean
		}
	}
	return h.Max
}

func (h *Histogram) add(value float64, count int64) {
	value = max(-maxMagnitude, min(value, maxMagnitude))
	h.cover(value, value)
	// Zero has a bucket of its own at every width.
	index := int32(0)
	if value != 0 {
		index = int32(math.Float64bits(math.Abs(value))>>finestShift) + 1
	}
	if value < 0 {
		index = -index
	}
	h.put(Bucket{widen(index, h.Doublings), count, value})
	h.bound()
}

func (h *Histogram) cover(low, high float64) {
	if len(h.Buckets) > 0 {
		low, high = min(low, h.Min), max(high, h.Max)
	}
	h.Min, h.Max = low, high
}

func widen(index int32, doublings uint8) int32 {
	switch {
	case index > 0:
		return (index-1)>>doublings + 1
	case index < 0:
		return -widen(-index, doublings)
	}
	return 0
}

func (h *Histogram) put(b Bucket) {
	at, found := slices.BinarySearchFunc(h.Buckets, b.Index, func(b Bucket, index int32) int { return cmp.Compare(b.Index, index) })
	if !found {
		h.Buckets = slices.Insert(h.Buckets, at, b)
		return
	}
	into := &h.Buckets[at]
	into.Count += b.Count
	into.Mean += (b.Mean - into.Mean) * (float64(b.Count) / float64(into.Count))
}

func (h *Histogram) bound() {
	for len(h.Buckets) > maxBuckets {
		h.double()
	}
}

// double doubles the width of the buckets. It can work in place, because it never writes ahead of where it reads.
func (h *Histogram) double() {
	narrow := h.Buckets
	h.Buckets = h.Buckets[:0]
	h.Doublings++
	for _, b := range narrow {
		h.put(Bucket{widen(b.Index, 1), b.Count, b.Mean})
	}
}

func (h *Histogram) merge(o *Histogram) {
	h.cover(o.Min, o.Max)
	for h.Doublings < o.Doublings {
		h.double()
	}
	for _, b := range o.Buckets {
		h.put(Bucket{widen(b.Index, h.Doublings-o.Doublings), b.Count, b.Mean})
	}
	h.bound()
}
