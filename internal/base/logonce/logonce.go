// Package logonce logs the outcome of work that is repeated, such as a reload or
// a flush, without logging the same failure on every round.
package logonce

import (
	"context"
	"log/slog"
	"slices"
	"sync"
)

// Entry is one log line. Entries that differ only in Err count as the same entry.
type Entry struct {
	Level   slog.Level
	Message string
	// Topic is logged as an attribute unless it is empty.
	Topic string
	// Detail is logged as the cause. If it changes, the entry is logged again.
	Detail string
	// Err is logged as the cause if Detail is empty. A change of its text, as is common for
	// network errors, is not logged.
	Err error
}

// Failed reports whether the entry is a failure of the work, as opposed to a warning.
func (e Entry) Failed() bool { return e.Err != nil || e.Level >= slog.LevelError }

// Log remembers the last round of one piece of work. It is safe for concurrent use.
type Log struct {
	Logger *slog.Logger
	// Recovered, unless it is empty, is logged when the work succeeds after a failure.
	Recovered string

	mu   sync.Mutex
	last []Entry
}

// Report takes all the entries of one round, and logs each that the previous round did not have.
func (l *Log) Report(entries ...Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	logged := map[Entry]bool{}
	for _, e := range l.last {
		e.Err = nil
		logged[e] = true
	}
	for _, e := range entries {
		var attributes []any
		if e.Topic != "" {
			attributes = append(attributes, "topic", e.Topic)
		}
		if e.Detail != "" {
			attributes = append(attributes, "cause", e.Detail)
		} else if e.Err != nil {
			attributes = append(attributes, "cause", e.Err)
		}
		e.Err = nil
		if !logged[e] {
			l.Logger.Log(context.Background(), e.Level, e.Message, attributes...)
		}
		logged[e] = true
	}
	if l.Recovered != "" && slices.ContainsFunc(l.last, Entry.Failed) && !slices.ContainsFunc(entries, Entry.Failed) {
		l.Logger.Info(l.Recovered)
	}
	l.last = entries
}

// Result reports a round that ended with err. If the work has just begun to fail, it logs warning.
func (l *Log) Result(warning string, err error) {
	if err == nil {
		l.Report()
		return
	}
	l.Report(Entry{Level: slog.LevelWarn, Message: warning, Err: err})
}

// Failures returns the last round's entries that failed.
func (l *Log) Failures() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.last), func(e Entry) bool { return !e.Failed() })
}

// Failing reports whether the last round failed.
func (l *Log) Failing() bool { return len(l.Failures()) > 0 }

// Err returns the error that Result was last given.
func (l *Log) Err() error {
	failures := l.Failures()
	if len(failures) > 0 {
		return failures[0].Err
	}
	return nil
}
