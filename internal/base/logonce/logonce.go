// Package logonce logs the outcome of work that is repeated, such as a reload or
// a flush, without logging the same failure on every round.
package logonce

import (
	"context"
	"log/slog"
	"slices"
	"sync"
)

// Entry is one log line. Two entries are the same if all but their Err is.
type Entry struct {
	Level   slog.Level
	Message string
	// Detail is logged as the cause. An entry with another Detail is logged anew.
	Detail string
	// Err is logged as the cause if there is no Detail. Its text may change from
	// round to round, as a network error's does, without being logged again.
	Err error
}

// Failed reports whether the entry says that the work failed, rather than warning of something.
func (e Entry) Failed() bool { return e.Err != nil || e.Level >= slog.LevelError }

// Log remembers the last round of one piece of work. It is safe for concurrent use.
type Log struct {
	Logger *slog.Logger
	// Recovered is logged when the work succeeds after a failure. If it is empty, nothing is.
	Recovered string

	mu   sync.Mutex
	last []Entry
}

// Report logs those of a round's entries that the previous round did not have.
func (l *Log) Report(entries ...Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	logged := map[Entry]bool{}
	for _, e := range l.last {
		e.Err = nil
		logged[e] = true
	}
	for _, e := range entries {
		var cause []any
		if e.Detail != "" {
			cause = []any{"cause", e.Detail}
		} else if e.Err != nil {
			cause = []any{"cause", e.Err}
		}
		e.Err = nil
		if !logged[e] {
			l.Logger.Log(context.Background(), e.Level, e.Message, cause...)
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
	if failures := l.Failures(); len(failures) > 0 {
		return failures[0].Err
	}
	return nil
}
