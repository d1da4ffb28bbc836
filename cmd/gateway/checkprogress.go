package main

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"contractgateway/internal/base/text"
)

const progressInterval = 200 * time.Millisecond

// checkProgress holds the counts for the progress line that `check` shows on a terminal.
type checkProgress struct {
	bytes, records, invalid atomic.Int64
	drawn                   bool
}

// meteredInput updates the progress counts on every Read, which costs less than an update for every record.
type meteredInput struct {
	source  io.Reader
	checker *recordChecker
}

func (m *meteredInput) Read(p []byte) (int, error) {
	progress, report := &m.checker.progress, &m.checker.report
	progress.records.Store(report.Records)
	progress.invalid.Store(report.Invalid)
	n, err := m.source.Read(p)
	progress.bytes.Add(int64(n))
	return n, err
}

// draw rewrites the progress line. It shows a percentage if size is known (not zero), and otherwise the megabytes read.
func (p *checkProgress) draw(terminal io.Writer, size int64) {
	read := fmt.Sprintf("%.1f MB", float64(p.bytes.Load())/1e6)
	if size > 0 {
		read = fmt.Sprintf("%d%%", min(100*p.bytes.Load()/size, 100))
	}
	p.drawn = true
	fmt.Fprintf(terminal, "%sChecking: %s, %s, %s invalid", eraseLine, read, text.Count(p.records.Load(), "record"), text.Number(p.invalid.Load()))
}

func (p *checkProgress) erase(terminal io.Writer) {
	if p.drawn {
		fmt.Fprint(terminal, eraseLine)
	}
}
