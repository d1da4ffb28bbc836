//go:build e2e

package rig

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// apicurioVersion is the version of Apicurio Registry under test. It runs in memory, without Kafka.
const apicurioVersion = "2.3.1.Final"

// StartApicurio starts an empty Apicurio Registry on loopback, and returns the base URL of its Confluent-compatible
// API. That API has schema ids, but no GUIDs.
func StartApicurio(t testing.TB) string {
	t.Helper()
	jar, err := installApicurio()
	Must(t, err)
	ports := ReservePorts(t)
	url := "http://" + ports.Addr(0) + "/apis/ccompat/v6"
	StartProgram(t, "Apicurio at "+ports.Addr(0), url+"/subjects", func() *exec.Cmd {
		return Command(context.Background(), "java", JavaArgs(jar,
			"-Dquarkus.http.host=127.0.0.1", "-Dquarkus.http.port="+strconv.Itoa(ports.Number(0)), "-jar", jar)...)
	})
	return url
}

// installApicurio installs the server and its libraries, and returns the path of the jar that runs it.
func installApicurio() (string, error) {
	const name = "apicurio-registry-app-" + apicurioVersion
	const artifact = "io.apicurio:apicurio-registry-app:" + apicurioVersion + ":tar.gz:all"
	dir, err := Install("apicurio-"+apicurioVersion, artifact, func(dir string) error {
		_, err := run("mvn", "-q", "-B", "dependency:copy", "-Dartifact="+artifact, "-DoutputDirectory="+dir)
		if err != nil {
			return err
		}
		archive := filepath.Join(dir, name+"-all.tar.gz")
		_, err = run("tar", "-xzf", archive, "-C", dir)
		if err != nil {
			return err
		}
		return os.Remove(archive)
	})
	return filepath.Join(dir, name+"-runner.jar"), err
}
