package deadletter

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/config"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/ledger"
)

// Kafka does not record who a topic belongs to. The gateway tells a dead-letter
// topic from an application's by its newest records, and where there are none
// to read, by its settings and its name.

const (
	sampleSize    = 16
	sampleTimeout = 3 * time.Second
	// reserveFor is how long an answer of Reserves stands. Each Check renews those of its topics.
	reserveFor = 2 * time.Minute
)

// contents is what a topic was found to hold.
type contents int

const (
	// holdsUnknown is for records that the gateway may not or could not read.
	holdsUnknown contents = iota
	holdsNothing
	holdsLetters
	holdsOtherRecords
)

// knownTopic is what is remembered of a topic, so that it is read only once, and
// keeps its owner when its records expire.
type knownTopic struct {
	id       [16]byte
	contents contents
}

// deadLetterName matches the usual words for a topic of bad records, but not `deadlines` or `newsletter`.
var deadLetterName = regexp.MustCompile(`(?i)dead[._-]?letter|dlq|(^|[._-])(dead|dlt|quarantined?|reject(s|ed)|invalid|violations|bad)($|[._-])`)

// hasGatewaySettings reports whether a topic is set up as the gateway sets up its own.
func (t *topic) hasGatewaySettings() bool {
	return t.settings[cleanupPolicy] == setting{"delete", true} && t.settings[retentionBytes] == setting{"-1", true} &&
		t.settings[retentionMs].explicit && t.settings[maxBatchBytes].explicit && t.number(maxBatchBytes) >= roomFor(0)
}

// seemsOurs reports whether a topic is one for dead letters, whichever route names it.
func (t *topic) seemsOurs() bool {
	defaultName := strings.HasPrefix(t.name, strings.TrimSuffix(config.DefaultDeadLetterTopic, "{topic}"))
	return t.contents == holdsLetters || t.contents != holdsOtherRecords && (defaultName || t.hasGatewaySettings())
}

// takeover says why a route may not use an existing topic, or is nil if it may.
func takeover(route dlq.Route, target *topic) *transport.Problem {
	switch {
	case target.contents == holdsOtherRecords:
		return &transport.Problem{
			transport.Blocking, fmt.Sprintf("topic %s holds an application's records, so it cannot take the dead letters of %s", target.name, route.Source),
			rejectsBatches, "set dead_letter_topic to a topic that nothing else writes to",
		}
	case target.seemsOurs():
		return nil
	case target.contents == holdsUnknown:
		return &transport.Problem{
			transport.Blocking, fmt.Sprintf("topic %s has records that the gateway cannot read and may be an application's, so it cannot take the dead letters of %s", target.name, route.Source),
			rejectsBatches, "grant the gateway Read on that topic, or set dead_letter_topic to a new topic",
		}
	case route.PerTopic, deadLetterName.MatchString(target.name):
		return nil
	}
	return &transport.Problem{
		transport.Blocking, fmt.Sprintf("topic %s exists and may be an application's, so it cannot take the dead letters of %s", target.name, route.Source),
		rejectsBatches, "set dead_letter_topic to a new topic, or to one with dead-letter or dlq in its name",
	}
}

// identify fills in what an existing topic holds.
func (t *Topics) identify(ctx context.Context, target *topic) error {
	known, _, found := t.known.get(target.name)
	if found && known.id == target.id {
		target.contents = known.contents
		return nil
	}
	held, _, err := t.sample(ctx, target)
	if err != nil && !target.hasGatewaySettings() {
		return err
	}
	target.contents = held
	if held == holdsLetters || held == holdsOtherRecords {
		t.known.put(target.name, knownTopic{target.id, held})
	}
	return nil
}

// sample reads a topic's newest records, and returns the source topics of the letters among them.
// The majority decides, so that one stray record does not change whose topic it is.
func (t *Topics) sample(ctx context.Context, target *topic) (held contents, sources []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	stored, err := client.Reader{Client: t.client}.Open(ctx, target.name, time.Time{})
	switch {
	case err != nil:
		return holdsUnknown, nil, err
	case stored.Size() == 0:
		return holdsNothing, nil, nil
	case !target.allows(kmsg.ACLOperationRead):
		return holdsUnknown, nil, nil
	}
	others := 0
	err = stored.Newest(sampleSize).Read(ctx, func(r *kgo.Record) error {
		if letter, ok := dlq.Parse(client.Message(r)); ok {
			sources = append(sources, letter.Original.Topic)
		} else {
			others++
		}
		return nil
	})
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return holdsUnknown, nil, nil
	case others > len(sources):
		return holdsOtherRecords, sources, nil
	case len(sources) > 0:
		return holdsLetters, sources, nil
	}
	return holdsUnknown, nil, err
}

// keepsOnlyLettersOf reports whether a shorter retention would delete nothing but the letters of a route's source.
func (t *Topics) keepsOnlyLettersOf(ctx context.Context, route dlq.Route, target *topic) bool {
	if !route.PerTopic {
		return false
	}
	held, sources, err := t.sample(ctx, target)
	if held == holdsUnknown {
		return err == nil && target.hasGatewaySettings()
	}
	return held != holdsOtherRecords && !slices.ContainsFunc(sources, func(source string) bool { return source != route.Source })
}

// Reservation says who may write to a topic, as far as its name tells.
type Reservation int

const (
	// Open topics take records from any client.
	Open Reservation = iota
	// Internal topics, the ledger and the replay markers, take records only from the gateway.
	Internal
	// NamedForLetters topics fit a dead_letter_topic. Such a topic may still be an application's, which Reserves finds out.
	NamedForLetters
)

// ReservationOf needs no request to Kafka.
func ReservationOf(rules *catalog.Snapshot, name string) Reservation {
	switch {
	case name == ledger.Topic, name == MarkerTopic:
		return Internal
	case rules.HoldsDeadLetters(name):
		return NamedForLetters
	}
	return Open
}

// Reserves reports whether only the gateway may write to a topic.
func (t *Topics) Reserves(ctx context.Context, rules *catalog.Snapshot, name string) (bool, error) {
	if reservation := ReservationOf(rules, name); reservation != NamedForLetters {
		return reservation == Internal, nil
	}
	return t.IsForLetters(ctx, name)
}

// IsForLetters reports whether a topic that is named for dead letters really is a dead-letter topic.
func (t *Topics) IsForLetters(ctx context.Context, name string) (bool, error) {
	reserved, age, found := t.reserved.get(name)
	if found && age < reserveFor {
		return reserved, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*sampleTimeout)
	defer cancel()
	target := t.describe(ctx, name)[name]
	err := target.err
	if err == nil {
		err = t.identify(ctx, target)
	} else if target.missing() || errors.Is(err, kerr.TopicAuthorizationFailed) {
		err = nil
	}
	if err != nil && !found {
		return false, client.Classify(err)
	}
	if err == nil {
		reserved = target.seemsOurs()
	}
	t.reserved.put(name, reserved)
	return reserved, nil
}
