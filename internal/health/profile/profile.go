// Package profile describes traffic: the paths of its records, and at each path
// the types, nulls, formats and ranges. Profiles are bounded, and merge.
//
// A profile holds no free text, but it does hold numbers and short tokens from
// records. Those must not reach a page, a log or a metric.
package profile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The bounds of one profile.
const (
	// maxPaths bounds the paths. Past it, an object's new keys count as a map's,
	// and new objects and arrays are not entered.
	maxPaths = 2048
	// MaxDepth is the nesting below which nothing is described.
	MaxDepth = 16
	// maxArrivals bounds the spans of time that are told apart.
	maxArrivals = 64
)

// Key is whose records a profile describes. Version is the contract's or, without
// one, the header's. It is empty if the records name none.
type Key struct {
	Topic    string `json:"topic"`
	Version  string `json:"version"`
	Producer string `json:"producer"`
}

// Window is one key's profile over a short time on one replica.
type Window struct {
	Key
	Profile *Profile `json:"profile"`
}

// Profile describes a set of records. The zero Profile describes none.
//
// Records and Unversioned are exact. The other counts are estimates if only a
// sample was examined, but what occurred for the first time is never left out.
type Profile struct {
	// Records leaves out tombstones.
	Records int64 `json:"records"`
	// Unversioned records had no version header.
	Unversioned int64 `json:"unversioned,omitzero"`
	// Examined is how many records were read in full. Statistics have the
	// confidence of a sample of that size.
	Examined int64 `json:"examined"`
	// Unreadable records were not JSON, repeated a key or nested too deeply.
	Unreadable int64 `json:"unreadable,omitzero"`
	// Skipped records came while there was no room to profile them.
	Skipped int64 `json:"skipped,omitzero"`
	// Arrivals is when records came, tombstones too. It is empty for a file.
	Arrivals Spans `json:"arrivals,omitzero"`
	// Lag is the time from each record's Kafka timestamp to its arrival.
	Lag Lags `json:"lag,omitzero"`
	// Root describes the records that could be read.
	Root Node `json:"root"`

	// paths counts the nodes, or is zero if they have to be counted again.
	paths int
}

// First is when the first record arrived, or zero.
func (p *Profile) First() time.Time { return p.Arrivals.First() }

// Last is when the last record arrived, or zero.
func (p *Profile) Last() time.Time { return p.Arrivals.Last() }

// Merge adds other's records to p, and keeps no reference to other.
func (p *Profile) Merge(other *Profile) {
	p.Records += other.Records
	p.Unversioned += other.Unversioned
	p.Examined += other.Examined
	p.Unreadable += other.Unreadable
	p.Skipped += other.Skipped
	p.Arrivals.Merge(&other.Arrivals)
	p.Lag.merge(other.Lag)
	p.Root.merge(&other.Root)
	p.tidy()
}

// Fingerprint identifies the shape: the paths, their types and which of them
// may be null. Counts and the order of keys do not matter.
func (p *Profile) Fingerprint() string {
	var lines []string
	p.Root.Walk(func(path string, n, parent *Node) {
		lines = append(lines, fmt.Sprintf("%s %s %t", path, n.Types(), n.Nulls(parent) > 0))
	})
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:8])
}
