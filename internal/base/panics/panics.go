// Package panics turns a panic into an error, so that a bug triggered by one record fails
// one piece of work and not the whole process.
package panics

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
)

// ErrPanic is wrapped by every error that stands for a panic.
var ErrPanic = errors.New("internal error; please report it")

// Catch runs work, and returns its error. If work panics, Catch returns an error that is
// safe to log: it has the stack trace, but no text that could have come from a record.
func Catch(work func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error:
			err = fmt.Errorf("%w: %s\n%s", ErrPanic, cause.Error(), debug.Stack())
		default:
			err = fmt.Errorf("%w: a panic of type %T\n%s", ErrPanic, cause, debug.Stack())
		}
	}()
	return work()
}

// Run is Catch for work that has no error of its own.
func Run(work func()) error {
	return Catch(func() error {
		work()
		return nil
	})
}
