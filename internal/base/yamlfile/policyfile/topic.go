package policyfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strings"

	"contractgateway/internal/base/yamlfile"
)

// DefaultDeadLetterTopic adds a prefix rather than a suffix, so that a consumer
// that subscribes to `orders.*` does not receive the dead letters of orders.
const DefaultDeadLetterTopic = "dead-letter.{topic}"

const maxTopicName = 249

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// IsTopic reports whether Kafka accepts a name for a topic.
func IsTopic(name string) bool { return topicName.MatchString(name) && name != "." && name != ".." }

// ParseTopic accepts the topic names that Kafka does.
func ParseTopic(name string) (string, error) {
	if !IsTopic(name) {
		return "", errors.New("use up to 249 ASCII letters, digits, `.`, `_` and `-`")
	}
	return name, nil
}

// DeadLetterTopic replaces {topic} in a dead_letter_topic. If the result would be too long for Kafka, the end of the
// topic's name is replaced by a hash of that name.
func DeadLetterTopic(template, topic string) string {
	name := strings.ReplaceAll(template, "{topic}", topic)
	if len(name) <= maxTopicName {
		return name
	}
	digest := sha256.Sum256([]byte(topic))
	suffix := "-" + hex.EncodeToString(digest[:8])
	kept := len(topic) - (len(name) - maxTopicName) - len(suffix)
	if kept < 0 {
		return name
	}
	return strings.ReplaceAll(template, "{topic}", topic[:kept]+suffix)
}

// The cause and the remedy to report when MeansSwitch is true.
const (
	SwitchCause  = "`dead_letter_topic` names a topic, and cannot turn dead letters on or off"
	SwitchRemedy = "remove it; `on_violation: reject` tells producers of bad records, and a short `dead_letter_retention` limits how long the copies are kept"
)

// MeansSwitch reports whether a dead_letter_topic is a word such as `none`, whose author meant to turn dead letters on
// or off rather than name a topic.
func MeansSwitch(template string) bool {
	return slices.Contains([]string{
		"none", "null", "nil", "no", "off", "false", "never", "disable", "disabled", "drop", "discard", "-",
		"yes", "on", "true", "enable", "enabled", "default",
	}, strings.ToLower(template))
}

// RefuseSwitch records an error if MeansSwitch is true. If stored is set it records only a warning, because a contract
// that is already in the registry must stay readable.
func RefuseSwitch(n *yamlfile.Node, template string, stored bool) {
	switch {
	case !MeansSwitch(template):
	case stored:
		n.Warn(SwitchCause + "; " + SwitchRemedy)
	default:
		n.Fail(SwitchCause, SwitchRemedy)
	}
}

// ReadDeadLetterTopic reads the value of dead_letter_topic.
func ReadDeadLetterTopic(n *yamlfile.Node) string {
	return yamlfile.As(n, "a topic name", parseDeadLetterTopic)
}

func parseDeadLetterTopic(template string) (string, error) {
	if _, err := ParseTopic(DeadLetterTopic(template, "t")); err != nil {
		return "", errors.New(err.Error() + ", and `{topic}` for the source topic")
	}
	switch {
	case template == "{topic}":
		return "", errors.New("that would put bad records in the topic itself, so add a prefix, as in `dead-letter.{topic}`")
	case strings.Count(template, "{topic}") > 1:
		return "", errors.New("use `{topic}` once")
	case strings.HasPrefix(template, "_gateway."), strings.HasPrefix(template, "__"):
		return "", errors.New("names that start with `_gateway.` or `__` are kept for internal topics")
	}
	return template, nil
}

// IsReserved reports whether a name, or every name that a glob matches, belongs to Kafka or to the gateway.
func IsReserved(topic string) bool {
	return strings.HasPrefix(topic, "__") || strings.HasPrefix(topic, "_gateway.") ||
		strings.HasPrefix(topic, strings.TrimSuffix(DefaultDeadLetterTopic, "{topic}"))
}
