// Package profile describes a topic's records: which paths they have, and the types, nulls, formats and ranges at each
// path. Profiles have a bounded size, and can be merged.
//
// A profile holds no free text, but it does hold numbers and short strings from records. Never put those in a page, a
// log or a metric.
package profile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"contractgateway/contract"
)

const (
	// maxPaths limits the paths of one profile. Beyond it, new keys count as data, and new containers are skipped.
	maxPaths = 2048
	// MaxDepth is the deepest nesting that a profile describes.
	MaxDepth = 16
	// maxArrivals limits the separate spans of arrival times in one profile.
	maxArrivals = 64
)

// Key identifies the records that a profile describes. Version comes from the records' contract or, if they have none,
// from their contract-version header. It is empty if neither gives a version.
type Key struct {
	Topic    string `json:"topic"`
	Version  string `json:"version"`
	Producer string `json:"producer"`
}

// Window is the profile of one key's records on one replica, over a short time.
type Window struct {
	Key
	Profile *Profile `json:"profile"`
}

// Profile describes a set of records. The zero value describes an empty set.
//
// Records and Unversioned are exact. The other counts are estimates if the records were sampled, but sampling never
// misses the first occurrence of a path or a type.
type Profile struct {
	// Records counts the records other than tombstones and change events without a row, such as deletes.
	Records int64 `json:"records"`
	// Unversioned counts the records without a contract-version header.
	Unversioned int64 `json:"unversioned,omitzero"`
	// Examined counts the records that were read in full. It is the sample size of the statistics.
	Examined int64 `json:"examined"`
	// Unreadable counts the records that were not JSON, repeated a key or were nested too deeply.
	Unreadable int64 `json:"unreadable,omitzero"`
	// Skipped counts the records that were not profiled because a memory limit was reached.
	Skipped int64 `json:"skipped,omitzero"`
	// Arrivals holds the arrival times of the records, including those. It is empty for records from a file.
	Arrivals Spans `json:"arrivals,omitzero"`
	// Lag is the time from each record's Kafka timestamp to its arrival.
	Lag Lags `json:"lag,omitzero"`
	// Root describes the records that could be read.
	Root Node `json:"root"`
	// Envelope is the wrapper that was taken off the records, so that Root describes their rows. Wrapped says that
	// some of them were in Connect's wrapper, which holds their schema.
	Envelope contract.Envelope `json:"envelope,omitempty"`
	Wrapped  bool              `json:"wrapped,omitempty"`
	// Aside describes the records whose envelope is not Envelope. No other field counts them, except Arrivals.
	Aside *Profile `json:"aside,omitzero"`
	// Events holds a profile for each event type, by its name, and EventType says what tells them apart. Both are
	// empty unless the contract has event types, or the records show that they have them. Events is a view of the best
	// of Splits, so do not set it.
	EventType contract.EventType  `json:"event_type,omitzero"`
	Events    map[string]*Profile `json:"-"`
	// Splits holds each way in which the records might be told apart, and Searched counts the readable records that
	// were looked at for that.
	Splits   []*Split `json:"splits,omitempty"`
	Searched int64    `json:"searched,omitzero"`
	// Writers lists the records' writer schemas, in the order of their first records. With an envelope, they are the
	// schemas of the whole records.
	Writers []Writer `json:"writers,omitzero"`

	// paths is the number of nodes in Root, or zero if they must be counted again. splitPaths is about that in Splits.
	paths, splitPaths int
	// admitsNone says that no further field is tried as a discriminator.
	admitsNone bool
}

// Merge adds other's records to p, and keeps no reference to other. It decides again whether the records have event types.
func (p *Profile) Merge(other *Profile) {
	p.merge(other)
	p.review()
}

func (p *Profile) merge(other *Profile) {
	p.Arrivals.Merge(&other.Arrivals)
	switch {
	case p.Envelope == other.Envelope || other.isEmpty():
		p.mergeAlike(other)
	case p.isEmpty():
		p.Envelope = other.Envelope
		p.mergeAlike(other)
	default:
		alone := *other
		alone.Aside = nil
		p.setAside(func(aside *Profile) { aside.Merge(&alone) })
	}
	if other.Aside != nil {
		p.merge(other.Aside)
	}
}

// mergeAlike merges records that have the same envelope.
func (p *Profile) mergeAlike(other *Profile) {
	p.mergeSplits(other)
	p.Records += other.Records
	p.Unversioned += other.Unversioned
	p.Examined += other.Examined
	p.Unreadable += other.Unreadable
	p.Skipped += other.Skipped
	p.Wrapped = p.Wrapped || other.Wrapped
	p.Lag.merge(other.Lag)
	p.Root.merge(&other.Root)
	for _, w := range other.Writers {
		p.addWriter(w)
	}
	p.enforceLimits()
}

// Fingerprint returns a hash of the paths, their types and whether each was ever null or absent. It does not depend on
// counts or on the order of keys.
func (p *Profile) Fingerprint() string {
	var lines []string
	p.Root.Walk(func(path string, n, parent *Node) {
		lines = append(lines, fmt.Sprintf("%s %s %t", path, n.Types(), n.Nulls(parent) > 0))
	})
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:8])
}
