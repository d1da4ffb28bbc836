//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"contractgateway/internal/state/store/storetest"
	"contractgateway/internal/testing/e2e/rig"
)

func startOnRegistry(t *testing.T, location string) *rig.Gateway {
	t.Helper()
	return rig.Shared(t).StartGateway(t, rig.GatewayOptions{Config: "registry: " + location + "\n", Args: []string{"--contracts="}})
}

func awaitCommand(t *testing.T, gateway *rig.Gateway, status int, text string, args ...string) {
	t.Helper()
	rig.Eventually(t, text, func(ctx context.Context) error { return checkCommand(ctx, gateway, status, text, args...) })
}

// applyNewContract applies a contract for a new topic, and retries until the registry accepts the contract.
func applyNewContract(t *testing.T, gateway *rig.Gateway) (topic string) {
	t.Helper()
	topic, path := rig.Name("stored"), filepath.Join(t.TempDir(), "contract.yaml")
	rig.Must(t, os.WriteFile(path, []byte("topic: "+topic+"\nversion: 1\nowner: payments\nfields: {id: integer}\n"), 0o600))
	awaitCommand(t, gateway, 0, topic, "apply", path)
	return topic
}

func awaitRegistryUp(t *testing.T, gateway *rig.Gateway, value int) {
	t.Helper()
	rig.Eventually(t, fmt.Sprint("gateway_registry_up to be ", value), func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, gateway.URL+"/metrics", nil)
		rig.Must(t, err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		metrics, err := io.ReadAll(response.Body)
		if line := regexp.MustCompile(`(?m)^gateway_registry_up\b.*$`).Find(metrics); err == nil && !strings.HasSuffix(string(line), fmt.Sprint(" ", value)) {
			return fmt.Errorf("the metric is %q", line)
		}
		return err
	})
}

func TestRegistryFailover(t *testing.T) {
	t.Parallel()
	primary := storetest.StartPostgres(t)
	location, standby := primary.Database(t), primary.StartStandby(t)
	pinned := startOnRegistry(t, location)
	following := startOnRegistry(t, strings.Replace(location, primary.Addr(), primary.Addr()+","+standby.Addr(), 1))
	topic := applyNewContract(t, following)
	awaitCommand(t, pinned, 0, topic, "status")
	awaitRegistryUp(t, pinned, 1)

	primary.RefuseWrites(t)
	awaitCommand(t, pinned, 2, "writes to the registry fail", "status")
	awaitRegistryUp(t, pinned, 0)

	standby.Promote(t)
	later := applyNewContract(t, following)
	awaitCommand(t, following, 0, later, "status")
	awaitRegistryUp(t, following, 1)
}

func TestRegistryBehindPgBouncer(t *testing.T) {
	t.Parallel()
	database := storetest.StartPostgres(t)
	location := database.BehindPgBouncer(t, database.Database(t))
	topic := applyNewContract(t, startOnRegistry(t, location))
	for range 2 {
		later := startOnRegistry(t, location)
		awaitCommand(t, later, 0, topic, "status")
		awaitRegistryUp(t, later, 1)
	}
}
