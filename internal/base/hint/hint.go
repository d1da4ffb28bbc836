// Package hint carries the next step inside an error, apart from its cause.
package hint

import "errors"

// hinter is any error that knows the next step, whichever package made it.
type hinter interface {
	error
	Hint() string
}

type hinted struct {
	error
	hint string
}

func (e hinted) Hint() string  { return e.hint }
func (e hinted) Unwrap() error { return e.error }

// With adds the next step to an error, which must not be nil. Its text stays the same.
func With(err error, hint string) error { return hinted{err, hint} }

// Of returns the next step from the outermost error that has a Hint method, or else "".
func Of(err error) string {
	if found, ok := errors.AsType[hinter](err); ok {
		return found.Hint()
	}
	return ""
}
