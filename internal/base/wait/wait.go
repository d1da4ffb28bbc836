// Package wait lets time pass under a context.
package wait

import (
	"context"
	"time"
)

// For reports whether the time passed before the context ended.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
