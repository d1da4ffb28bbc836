package policyfile

import (
	"strings"
	"testing"
)

func TestALongDeadLetterTopicIsShortenedAndStaysDistinct(t *testing.T) {
	const template = "dead-letter.{topic}"
	seen := map[string]bool{}
	for length := 230; length < maxTopicName; length++ {
		for _, last := range []string{"a", "b"} {
			topic := strings.Repeat("n", length) + last
			name, whole := DeadLetterTopic(template, topic), "dead-letter."+topic
			if _, err := ParseTopic(name); err != nil || seen[name] || len(whole) <= maxTopicName && name != whole {
				t.Errorf("a name of %d characters gives %s (%v)", len(topic), name, err)
			}
			seen[name] = true
		}
	}
}
