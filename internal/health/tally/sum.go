package tally

import "time"

// Sum is what some records came to. Its fields mean what those of Counts do.
type Sum struct {
	Accepted   int64 `json:"accepted"`
	Flagged    int64 `json:"flagged"`
	Diverted   int64 `json:"diverted"`
	Rejected   int64 `json:"rejected"`
	Stale      int64 `json:"stale"`
	Untimed    int64 `json:"untimed"`
	Unknown    int64 `json:"unknown"`
	Tombstones int64 `json:"tombstones"`
	Lost       int64 `json:"lost,omitzero"`
	Withheld   int64 `json:"withheld,omitzero" doc:"Good records that were rejected with their batch"`
}

// Bad is how many records broke their contract.
func (s Sum) Bad() int64 { return s.Flagged + s.Diverted + s.Rejected + s.Lost }

// Plus returns the sum of both.
func (s Sum) Plus(o Sum) Sum {
	return Sum{
		s.Accepted + o.Accepted, s.Flagged + o.Flagged, s.Diverted + o.Diverted, s.Rejected + o.Rejected,
		s.Stale + o.Stale, s.Untimed + o.Untimed, s.Unknown + o.Unknown, s.Tombstones + o.Tombstones, s.Lost + o.Lost, s.Withheld + o.Withheld,
	}
}

// Share is how often a field was null or absent, out of the Total of times that
// its parent was present.
type Share struct {
	Nulls int64 `json:"nulls"`
	Total int64 `json:"total"`
}

// Plus returns the sum of both.
func (s Share) Plus(o Share) Share { return Share{s.Nulls + o.Nulls, s.Total + o.Total} }

// Rate is from 0 to 1, and 0 without records.
func (s Share) Rate() float64 { return float64(s.Nulls) / float64(max(s.Total, 1)) }

// Shares holds a Share by field path.
type Shares map[string]Share

// Plus adds other to s, which it makes if need be, and returns it.
func (s Shares) Plus(other Shares) Shares {
	if s == nil && len(other) > 0 {
		s = make(Shares, len(other))
	}
	for path, share := range other {
		s[path] = s[path].Plus(share)
	}
	return s
}

// Point is one topic's records in one minute or hour, over all versions and producers.
type Point struct {
	Topic string    `json:"topic"`
	Start time.Time `json:"start"`
	Sum
	Nulls Shares `json:"nulls,omitempty"`
	// NullsByVersion splits Nulls. Release 1 did not store it.
	NullsByVersion map[string]Shares `json:"nulls_by_version,omitempty"`
}

// Add adds another point's records.
func (p *Point) Add(other Point) {
	p.Sum, p.Nulls = p.Plus(other.Sum), p.Nulls.Plus(other.Nulls)
	for version, shares := range other.NullsByVersion {
		if p.NullsByVersion == nil {
			p.NullsByVersion = map[string]Shares{}
		}
		p.NullsByVersion[version] = p.NullsByVersion[version].Plus(shares)
	}
}
