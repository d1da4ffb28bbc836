package policyfile

import (
	"errors"
	"path"
	"regexp"
	"strings"
)

var globText = regexp.MustCompile(`^(?:[\w.*?-]|\[\^?[\w.-]+\])+$`)

// IsGlob reports whether text has a wildcard, which no topic's name can have.
func IsGlob(text string) bool { return strings.ContainsAny(text, "*?[") }

// ParseGlob checks a pattern for topic names, which need not have a wildcard.
func ParseGlob(glob string) (string, error) {
	_, err := path.Match(glob, "")
	if err != nil || !globText.MatchString(glob) {
		return "", errors.New("use `*` for any text, `?` for one character and `[a-z]` for a range; it is not a regular expression")
	}
	return glob, nil
}

// ParseTopicOrGlob checks a topic's name, or the glob of a family of topics.
func ParseTopicOrGlob(text string) (string, error) {
	if IsGlob(text) && len(text) <= maxTopicName {
		return ParseGlob(text)
	}
	return ParseTopic(text)
}

// Matches reports whether a topic matches a glob that ParseGlob accepts.
func Matches(glob, topic string) bool {
	matched, _ := path.Match(glob, topic)
	return matched
}

// ShellWord returns a topic or a glob as it is written in a command, so that a shell does not expand it.
func ShellWord(topic string) string {
	if IsGlob(topic) {
		return "'" + topic + "'"
	}
	return topic
}
