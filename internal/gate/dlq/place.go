package dlq

import (
	"fmt"
	"strconv"
	"strings"
)

// Place is where a letter lies.
type Place struct {
	// Topic is a dead-letter topic.
	Topic     string
	Partition int32
	Offset    int64
}

// FormatPlace writes TOPIC:PARTITION:OFFSET, and leaves out the topic if it is From.
func (s Selection) FormatPlace(p Place) string {
	if p.Topic == s.From {
		return fmt.Sprintf("%d:%d", p.Partition, p.Offset)
	}
	return fmt.Sprintf("%s:%d:%d", p.Topic, p.Partition, p.Offset)
}

// ParsePlace reads what FormatPlace writes.
func (s Selection) ParsePlace(text string) (Place, bool) {
	topic := s.From
	if strings.Count(text, ":") == 2 {
		topic, text, _ = strings.Cut(text, ":")
	}
	partitionText, offsetText, _ := strings.Cut(text, ":")
	partition, partitionErr := strconv.ParseUint(partitionText, 10, 31)
	offset, offsetErr := strconv.ParseUint(offsetText, 10, 62)
	return Place{topic, int32(partition), int64(offset)}, partitionErr == nil && offsetErr == nil
}
