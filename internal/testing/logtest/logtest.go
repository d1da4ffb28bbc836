// Package logtest provides a log buffer that a test can read while other goroutines write to it.
package logtest

import (
	"strings"
	"sync"
)

// A Buffer collects log output, and is safe for concurrent use. The zero value is an empty buffer.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// String returns all that has been written.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
