package embedded

import "github.com/twmb/franz-go/pkg/kfake"

// StartWithAutoCreation starts a cluster that creates a topic, with so many partitions, when a client first names it.
func StartWithAutoCreation(partitions int) (*Broker, error) {
	return Start(kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(partitions))
}
