package policyfile

import (
	"errors"
	"regexp"
	"strings"
)

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// ParseTopic accepts the topic names that Kafka does.
func ParseTopic(name string) (string, error) {
	if !topicName.MatchString(name) || name == "." || name == ".." {
		return "", errors.New("use up to 249 ASCII letters, digits, `.`, `_` and `-`")
	}
	return name, nil
}

// DeadLetterTopic fills in a dead_letter_topic for one topic.
func DeadLetterTopic(template, topic string) string {
	return strings.ReplaceAll(template, "{topic}", topic)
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
