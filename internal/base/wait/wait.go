// Package wait provides a sleep that a context can cancel.
package wait

import (
	"context"
	"time"
)

// For sleeps for d. It returns false if the context ended first.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
