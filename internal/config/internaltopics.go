package config

import (
	"regexp"
	"strings"
)

// internalTopic matches the topics in which Kafka and its ecosystem keep their own state. Dropping a record from such a
// topic would corrupt that state.
var internalTopic = regexp.MustCompile(`^(?:` + strings.Join([]string{
	// Kafka, schema registries, the gateway, Strimzi's operators and Debezium's heartbeats.
	`_.*`,
	// Kafka Streams.
	`.*-(?:changelog|repartition|subscription-(?:registration|response)-topic)`,
	// Kafka Connect's workers, including the names that Strimzi uses for Connect and MirrorMaker 2.
	`(?:.*[._-])?(?:connect(?:[._-]cluster)?|mirrormaker2-cluster)[._-](?:configs?|offsets?|status(?:es)?)`,
	// Strimzi's Cruise Control.
	`strimzi\.cruisecontrol\..*`,
	// MirrorMaker 2, whose separator can be configured.
	`mm2-.*[._-]internal`, `.*[._-]checkpoints[._-]internal`, `(?:.*\.)?heartbeats`,
	// Debezium's schema history topic has no default name, so this matches the names in common use.
	`(?:.*[._-])?(?:schema[._-]?history|schema-changes|dbhistory)(?:[._-].*)?`,
}, "|") + `)$`)
