package ops

// Reason is why a request was refused.
type Reason int

// The reasons.
const (
	// Invalid means that the request is wrong in itself.
	Invalid Reason = iota
	// NotFound means that it names something that does not exist.
	NotFound
	// Conflict means that it does not fit the gateway's present state.
	Conflict
	// Unavailable means that it needs a part that is down, and may be repeated.
	Unavailable
)

// Refusal is an error whose text is meant for the caller. Front ends show no
// other error's text, except that of a store that failed.
type Refusal struct {
	Reason Reason
	cause  error
	hint   string
}

// Refuse gives the cause, which may have several lines, and the next step.
func Refuse(reason Reason, cause error, hint string) error {
	return &Refusal{reason, cause, hint}
}

func (r *Refusal) Error() string { return r.cause.Error() }
func (r *Refusal) Unwrap() error { return r.cause }

// Hint is the next step, or empty if the cause names it.
func (r *Refusal) Hint() string { return r.hint }
