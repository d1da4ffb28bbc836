//go:build e2e

package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"contractgateway/internal/testing/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// installed returns a PATH entry for the environment, with gateway and the
// scripts of Kafka's bin folder that the pages use.
func installed(t *testing.T) string {
	t.Helper()
	binary, err := rig.GatewayBinary()
	must(t, err)
	classpath, err := rig.KafkaClasspath(rig.NewestKafka)
	must(t, err)
	bin := t.TempDir()
	for tool, class := range map[string]string{"kafka-acls.sh": "AclCommand", "kafka-configs.sh": "ConfigCommand"} {
		script := fmt.Sprintf("#!/bin/sh\nexec java '%s' \"$@\"\n", strings.Join(rig.JavaArgs(classpath, "org.apache.kafka.tools."+class), "' '"))
		must(t, os.WriteFile(filepath.Join(bin, tool), []byte(script), 0o700))
	}
	return "PATH=" + strings.Join([]string{bin, filepath.Dir(binary), os.Getenv("PATH")}, string(filepath.ListSeparator))
}

// typed is a command that a page leaves to its reader.
func typed(script string) Block {
	return Block{Piece: Piece{Place: "the test", Text: script + "\n"}, Language: "sh"}
}
