package ops

import (
	"errors"
	"fmt"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/policyfile"
)

func checkTopicName(topic string) error {
	if _, err := policyfile.ParseTopic(topic); err != nil {
		return Refuse(Invalid, fmt.Errorf("%.300q is not a topic's name", topic), err.Error())
	}
	return nil
}

func parseVersion(name string) (contract.Version, error) {
	version, err := contract.ParseVersion(name)
	if err != nil {
		return version, Refuse(Invalid, fmt.Errorf("%s is not a version", text.Quote(name)), err.Error())
	}
	return version, nil
}

// positiveDuration starts its error with refusal, which the text completes.
func positiveDuration(refusal, text string) (time.Duration, error) {
	length, err := yamlfile.ParseDuration(text)
	if err == nil && length <= 0 {
		err = errors.New("give it longer than zero")
	}
	if err != nil {
		return 0, Refuse(Invalid, fmt.Errorf("%s %.100q", refusal, text), err.Error())
	}
	return length, nil
}
