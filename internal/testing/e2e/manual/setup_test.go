//go:build e2e

package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"contractgateway/internal/testing/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// toolsPath returns a PATH=... environment entry that provides the gateway binary, and the Kafka command-line
// tools that the pages use.
func toolsPath(t *testing.T) string {
	t.Helper()
	binary, err := rig.GatewayBinary()
	rig.Must(t, err)
	bin := rig.KafkaTools(t)
	return "PATH=" + strings.Join([]string{bin, filepath.Dir(binary), os.Getenv("PATH")}, string(filepath.ListSeparator))
}

// shellBlock returns a block for a command that the test runs but that no page shows.
func shellBlock(script string) Block {
	return Block{Piece: Piece{Place: "the test", Text: script + "\n"}, Language: "sh"}
}
