// Package tally counts what happens to records. Each batch is counted without locks, and is added to the shared
// Aggregator once its outcome is known. Counts hold names and numbers, never a record's values.
package tally

import (
	"slices"

	"contractgateway/internal/health/profile"
	"contractgateway/validate"
)

// Other replaces the name of a producer, topic or field once too many names are being counted.
const Other = profile.Other

const (
	// maxBatchSenders limits the pairs of version and producer in one batch, and maxBatchKeys limits its keys, of which
	// a pair has one for each event type. Beyond either limit, new keys are counted under the producer Other.
	maxBatchSenders = 64
	maxBatchKeys    = 4096
	// searchedKeys is how many of a batch's keys are found by comparing them, which is faster than a map while they are few.
	searchedKeys = 32
	// maxCauses limits the causes of one key.
	maxCauses = 64
)

// Key identifies a group of counted records. Version is empty if the records had no contract.
type Key struct {
	Topic    string `json:"Topic"`
	Version  string `json:"Version"`
	Producer string `json:"Producer"`
	// Event is the records' declared event type. It is empty if their contract has none, or if they have none of them.
	Event string `json:"Event,omitempty"`
}

// Cause is one kind of violation at one field, with the number of records that had it.
type Cause struct {
	Code     validate.Code `json:"Code"`
	Field    string        `json:"Field"`
	Expected string        `json:"Expected"`
	Found    string        `json:"Found"`
	Records  int64         `json:"Records"`
}

// KeyCounts holds the counts of one key within one batch.
type KeyCounts struct {
	Key
	Owner string
	// Revision is the fingerprint of the rules that the records were validated against, or zero if it is unknown.
	Revision  uint64
	Good, Bad int64
	// These count good records. Stale records were older than max_age, Untimed records had no time to compare with
	// max_age, and Unknown records had undeclared fields.
	Stale, Untimed, Unknown, Tombstones int64
	// Unchecked counts the Good records that were not validated, because their schema had not been looked up.
	Unchecked int64
	// Unresolved counts the Bad records that were blocked only because their schema could not be looked up.
	Unresolved int64
	// Future counts the Stale records whose time is in the future.
	Future int64
	// Nulls[i] holds the null count of NullFields[i]. It covers the good records, and the records whose only violation
	// is a null in a field whose null SLA is breached.
	NullFields []validate.NullField
	Nulls      []validate.NullCount
	Causes     []Cause
}

// AddViolations counts one bad record with the given violations.
func (l *KeyCounts) AddViolations(violations []validate.Violation) {
	l.Bad++
	for i, v := range violations {
		repeated := slices.ContainsFunc(violations[:i], func(earlier validate.Violation) bool {
			return earlier.Code == v.Code && earlier.Field == v.Field
		})
		if !repeated {
			l.Causes = addCause(l.Causes, Cause{v.Code, v.Field, v.Expected, v.Found, 1})
		}
	}
}

// AddUnresolved counts a record that is blocked although it may be good, so it has no cause.
func (l *KeyCounts) AddUnresolved() {
	l.Bad++
	l.Unresolved++
}

func addCause(causes []Cause, c Cause) []Cause {
	find := func() int {
		return slices.IndexFunc(causes, func(known Cause) bool { return known.Code == c.Code && known.Field == c.Field })
	}
	at := find()
	if at < 0 && len(causes) >= maxCauses {
		c = Cause{Code: c.Code, Field: Other, Records: c.Records}
		at = find()
	}
	if at < 0 {
		return append(causes, c)
	}
	causes[at].Records += c.Records
	return causes
}

// Batch holds the counts of one record batch. Reset keeps its memory for reuse.
type Batch struct {
	PerKey []KeyCounts
	// NonTransactional is true if the batch is in no transaction, so that no transaction marker follows it.
	NonTransactional bool
	Sample           profile.Batch

	// senders counts the pairs of version and producer in PerKey.
	senders int
	// later has the position in PerKey of each key after the first searchedKeys.
	later map[Key]int
}

// Reset empties the batch.
func (b *Batch) Reset() {
	b.PerKey, b.NonTransactional, b.senders = b.PerKey[:0], false, 0
	clear(b.later)
	b.Sample.Reset()
}

// For returns the counts of key, and adds them if they are new. The pointer is valid until the next call.
func (b *Batch) For(key Key, owner string, nullFields []validate.NullField) *KeyCounts {
	at := b.Index(key, owner, nullFields)
	return &b.PerKey[at]
}

// Index is like For, but returns the position of the counts in PerKey, which is valid until Reset.
func (b *Batch) Index(key Key, owner string, nullFields []validate.NullField) int {
	at, found := b.find(&key)
	if found {
		return at
	}
	known := b.hasSender(&key)
	if !known && b.senders >= maxBatchSenders || len(b.PerKey) >= maxBatchKeys {
		key.Producer = Other
		at, found = b.find(&key)
		if found {
			return at
		}
	} else if !known {
		b.senders++
	}

	at = len(b.PerKey)
	b.PerKey = slices.Grow(b.PerKey, 1)[:at+1]
	keyCounts := &b.PerKey[at]
	nulls := slices.Grow(keyCounts.Nulls[:0], len(nullFields))[:len(nullFields)]
	clear(nulls)
	*keyCounts = KeyCounts{Key: key, Owner: owner, NullFields: nullFields, Nulls: nulls, Causes: keyCounts.Causes[:0]}
	if at >= searchedKeys {
		if b.later == nil {
			b.later = map[Key]int{}
		}
		b.later[key] = at
	}
	return at
}

func (b *Batch) find(key *Key) (at int, found bool) {
	for i := range min(len(b.PerKey), searchedKeys) {
		known := &b.PerKey[i].Key
		if known.Event == key.Event && *known == *key {
			return i, true
		}
	}
	at, found = b.later[*key]
	return at, found
}

func (b *Batch) hasSender(key *Key) bool {
	for i := range b.PerKey {
		if b.PerKey[i].Producer == key.Producer && b.PerKey[i].Version == key.Version {
			return true
		}
	}
	return false
}
