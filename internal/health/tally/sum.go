package tally

import "time"

// Sum counts records by what happened to them.
//
// Accepted records met their contract and were written to the topic. Bad records are Flagged (written to the topic
// under observe), Diverted, Rejected or Lost. Stale, Untimed, Unknown, Tombstones and Unchecked are subsets of
// Accepted, as in KeyCounts.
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
	Unchecked  int64 `json:"unchecked,omitzero" doc:"Accepted records that were not validated, because their schema had not been looked up"`
}

// Bad returns the number of records that broke their contract.
func (s Sum) Bad() int64 { return s.Flagged + s.Diverted + s.Rejected + s.Lost }

// NoneChecked reports whether there were records with values, and all of them passed unchecked.
func (s Sum) NoneChecked() bool {
	return s.Unchecked > 0 && s.Bad() == 0 && s.Accepted == s.Unchecked+s.Tombstones
}

// Plus returns the sum of s and o.
func (s Sum) Plus(o Sum) Sum {
	return Sum{
		s.Accepted + o.Accepted, s.Flagged + o.Flagged, s.Diverted + o.Diverted, s.Rejected + o.Rejected,
		s.Stale + o.Stale, s.Untimed + o.Untimed, s.Unknown + o.Unknown, s.Tombstones + o.Tombstones, s.Lost + o.Lost, s.Withheld + o.Withheld,
		s.Unchecked + o.Unchecked,
	}
}

// Share counts how often a field was null or absent, out of the Total times that its parent was present.
type Share struct {
	Nulls int64 `json:"nulls"`
	Total int64 `json:"total"`
}

// Plus returns the sum of s and o.
func (s Share) Plus(o Share) Share { return Share{s.Nulls + o.Nulls, s.Total + o.Total} }

// Rate returns the null rate, from 0 to 1. It is 0 if there were no records.
func (s Share) Rate() float64 { return float64(s.Nulls) / float64(max(s.Total, 1)) }

// Shares maps a field's path to its Share.
type Shares map[string]Share

// Plus adds other to s in place, and returns s. It allocates the map if s is nil.
func (s Shares) Plus(other Shares) Shares {
	if s == nil && len(other) > 0 {
		s = make(Shares, len(other))
	}
	for path, share := range other {
		s[path] = s[path].Plus(share)
	}
	return s
}

// Point holds one topic's record counts for one minute or one hour, summed over all versions and producers.
type Point struct {
	Topic string    `json:"topic"`
	Start time.Time `json:"start"`
	Sum
	Nulls Shares `json:"nulls,omitempty"`
	// NullsByVersion breaks Nulls down by contract version. Release 1 did not store it.
	NullsByVersion map[string]Shares `json:"nulls_by_version,omitempty"`
	// Events holds the counts of each declared event type. Sum includes their records, but Nulls and NullsByVersion do not.
	Events map[string]EventCounts `json:"events,omitempty"`
}

// EventCounts holds the record counts of one event type.
type EventCounts struct {
	Good int64 `json:"good,omitzero"`
	Bad  int64 `json:"bad,omitzero"`
	// Nulls is keyed by contract version.
	Nulls map[string]Shares `json:"nulls,omitempty"`
}

// Point returns the entry's counts as a point of its topic, without a start.
func (e Entry) Point() Point {
	var byVersion map[string]Shares
	if len(e.Nulls) > 0 {
		byVersion = map[string]Shares{e.Version: e.Nulls}
	}
	if e.Event != "" {
		return Point{Topic: e.Topic, Sum: e.Sum, Events: map[string]EventCounts{e.Event: {e.Accepted, e.Bad(), byVersion}}}
	}
	return Point{Topic: e.Topic, Sum: e.Sum, Nulls: e.Nulls, NullsByVersion: byVersion}
}

// Add adds the counts of other to p.
func (p *Point) Add(other Point) {
	p.Sum, p.Nulls = p.Plus(other.Sum), p.Nulls.Plus(other.Nulls)
	p.NullsByVersion = addByVersion(p.NullsByVersion, other.NullsByVersion)
	for name, more := range other.Events {
		if p.Events == nil {
			p.Events = map[string]EventCounts{}
		}
		known := p.Events[name]
		p.Events[name] = EventCounts{known.Good + more.Good, known.Bad + more.Bad, addByVersion(known.Nulls, more.Nulls)}
	}
}

func addByVersion(sum, more map[string]Shares) map[string]Shares {
	for version, shares := range more {
		if sum == nil {
			sum = map[string]Shares{}
		}
		sum[version] = sum[version].Plus(shares)
	}
	return sum
}
