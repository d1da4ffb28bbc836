//go:build e2e

package kafka

import (
	"strings"
	"testing"

	"contractgateway/internal/testing/e2e/rig"

	"contractgateway/internal/transport/transporttest"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestConformanceOnApacheKafka(t *testing.T) {
	cluster := rig.StartCluster(t, rig.ClusterOptions{Brokers: 1})
	transporttest.Run(t, deploy(strings.Split(cluster.Bootstrap(rig.Plaintext), ","), func() { cluster.Brokers[0].Kill(t) }))
}
