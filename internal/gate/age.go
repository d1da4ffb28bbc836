package gate

import (
	"cmp"
	"fmt"
	"time"

	"contractgateway/contract"
	"contractgateway/validate"
)

// minFutureAllowance is how far in the future a record's time may always be, like message.timestamp.after.max.ms.
const minFutureAllowance = time.Hour

// age is the result of comparing a record's time with its contract's max_age.
type age int

const (
	fresh age = iota
	// untimed means that the contract sets max_age, but the record has no time to compare.
	untimed
	tooOld
	// inFuture means that the record's time is too far in the future to show how old the record is.
	inFuture
)

// age checks the record that was just validated against max_age.
func (g *Gate) age(rec *Record) age {
	freshness := g.event.freshness
	if freshness == nil || g.ignoresAge {
		return fresh
	}
	limit := freshness.MaxAge
	at, timed := time.UnixMilli(rec.Timestamp), rec.Timestamp >= 0
	if freshness.TimeField != "" {
		at, timed = g.result.Time()
	}
	elapsed := g.now.Sub(at)
	switch {
	case !timed:
		return untimed
	case elapsed > limit:
		return tooOld
	case elapsed < -max(limit, minFutureAllowance):
		return inFuture
	}
	return fresh
}

func staleViolation(f *contract.Freshness, found age) validate.Violation {
	clock := cmp.Or(f.TimeField, "the Kafka timestamp")
	v := validate.Violation{
		Code: validate.CodeStale, Field: f.TimeField, Expected: "at most " + f.MaxAge.String() + " old", Found: "an older timestamp",
		Message: fmt.Sprintf("%s was more than %s old on arrival", clock, f.MaxAge),
	}
	if found == inFuture {
		v.Found, v.Message = "a timestamp in the future", fmt.Sprintf("%s was more than %s in the future on arrival", clock, max(f.MaxAge, minFutureAllowance))
	}
	return v
}
