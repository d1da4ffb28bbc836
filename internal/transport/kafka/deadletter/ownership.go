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

// Kafka does not record who owns a topic. The gateway tells a dead-letter topic from an application's
// topic by its newest records. If it can read no records, it goes by the topic's settings and name.

const (
	sampleSize    = 16
	sampleTimeout = 3 * time.Second
	// reservationTTL is how long the result of IsForLetters is cached. Checking a route renews its topic's entry.
	reservationTTL = 2 * time.Minute
)

// contents is the kind of records that a topic was found to hold.
type contents int

const (
	// holdsUnknown means that the topic may have records, but the gateway could not read them.
	holdsUnknown contents = iota
	holdsNothing
	holdsLetters
	holdsOtherRecords
)

// knownTopic caches what a topic holds, so that the topic is read only once, and is still
// recognized after its records have expired.
type knownTopic struct {
	id       [16]byte
	contents contents
}

// deadLetterName matches the usual names for a topic of bad records, but not `deadlines` or `newsletter`.
var deadLetterName = regexp.MustCompile(`(?i)dead[._-]?letter|dlq|(^|[._-])(dead|dlt|quarantined?|reject(s|ed)|invalid|violations|bad)($|[._-])`)

// hasGatewaySettings reports whether a topic has the settings that the gateway gives to new dead-letter topics.
func (t *topic) hasGatewaySettings() bool {
	return t.Settings[cleanupPolicy] == explicit("delete") && t.Settings[retentionBytes] == explicit("-1") &&
		t.Settings[retentionMs].Explicit && t.Settings[maxBatchBytes].Explicit && t.number(maxBatchBytes) >= maxBytesFor(0)
}

// isDeadLetterTopic judges by a topic's contents, settings and name, without regard to any route.
func (t *topic) isDeadLetterTopic() bool {
	defaultName := strings.HasPrefix(t.Name, strings.TrimSuffix(config.DefaultDeadLetterTopic, "{topic}"))
	return t.contents == holdsLetters || t.contents != holdsOtherRecords && (defaultName || t.hasGatewaySettings())
}

// ownershipProblem returns a problem if an existing topic may belong to an application, and otherwise nil.
func ownershipProblem(route dlq.Route, target *topic) *transport.Problem {
	source := route.Source
	if source == route.Topic { // The member that would use the topic does not exist yet.
		source = "a family"
	}
	refuse := func(why, remedy string) *transport.Problem {
		return blocking(fmt.Sprintf("topic %s %s, so it cannot take the dead letters of %s", target.Name, why, source), remedy)
	}
	switch {
	case target.contents == holdsOtherRecords:
		return refuse("holds an application's records", "set dead_letter_topic to a topic that nothing else writes to")
	case target.isDeadLetterTopic():
		return nil
	case target.contents == holdsUnknown:
		return refuse("has records that the gateway cannot read and may be an application's",
			"grant the gateway Read on that topic, or set dead_letter_topic to a new topic")
	case route.PerTopic, deadLetterName.MatchString(target.Name):
		return nil
	}
	return refuse("exists and may be an application's", "set dead_letter_topic to a new topic, or to one with dead-letter or dlq in its name")
}

// identify sets target.contents for an existing topic.
func (t *Topics) identify(ctx context.Context, target *topic) error {
	known, _, found := t.known.Get(target.Name)
	if found && known.id == target.ID {
		target.contents = known.contents
		return nil
	}
	held, _, err := t.sample(ctx, target)
	if err != nil && !target.hasGatewaySettings() {
		return err
	}
	target.contents = held
	if held == holdsLetters || held == holdsOtherRecords {
		t.known.Put(target.Name, knownTopic{target.ID, held})
	}
	return nil
}

// sample classifies a topic by its newest records, and returns the source topic of each dead
// letter among them. The majority decides, so that one stray record does not change the result.
func (t *Topics) sample(ctx context.Context, target *topic) (held contents, sources []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	stored, err := client.Reader{Client: t.client}.Open(ctx, target.Name, time.Time{})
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

// keepsOnlyLettersOf reports whether target holds only the dead letters of the route's
// source topic. If so, shortening its retention deletes nobody else's records.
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

// Reservation says who may write to a topic, judging only by the topic's name.
type Reservation int

const (
	// Open topics take records from any client.
	Open Reservation = iota
	// Internal topics, the ledger and the replay markers, take records only from the gateway.
	Internal
	// NamedForLetters topics match a dead_letter_topic setting. IsForLetters finds out whether
	// an application owns them.
	NamedForLetters
)

// ReservationOf classifies a topic by its name, without a request to Kafka.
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
	reserved, age, found := t.reserved.Get(name)
	if found && age < reservationTTL {
		return reserved, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*sampleTimeout)
	defer cancel()
	target := t.describe(ctx, name)[name]
	err := target.Err
	if err == nil {
		err = t.identify(ctx, target)
	} else if target.missing() || errors.Is(err, kerr.TopicAuthorizationFailed) {
		err = nil
	}
	if err != nil && !found {
		return false, client.Classify(err)
	}
	if err == nil {
		reserved = target.isDeadLetterTopic()
	}
	t.reserved.Put(name, reserved)
	return reserved, nil
}
