//go:build e2e

package deploy

import (
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/config"
	"contractgateway/internal/state/store/storetest"

	"contractgateway/internal/testing/e2e/rig"
)

// direct describes a gateway that clients reach without a load balancer.
var direct = entryPoint{hosts: []string{"127.0.0.1"}, bootstrap: bootstrapPort, ports: map[int]int{9192: 9192, 9193: 9193, 9194: 9194, 9195: 9195}}

// lastMatch returns the pattern's first group in the last line of text that matches.
func lastMatch(t *testing.T, text, pattern string) string {
	t.Helper()
	matches := regexp.MustCompile("(?m)^"+pattern+"$").FindAllStringSubmatch(text, -1)
	if matches == nil {
		t.Fatalf("no line fits %s", pattern)
	}
	return matches[len(matches)-1][1]
}

func TestImageCommandRuns(t *testing.T) {
	t.Parallel()
	dockerfile := read(t, deployDir+"Dockerfile")
	user := lastMatch(t, dockerfile, `USER ([1-9]\d*:\d+)`)
	m := manifest{data: lastMatch(t, dockerfile, `COPY .*--chown=`+user+` \S+ (\S+)`)}
	rig.Must(t, json.Unmarshal([]byte(lastMatch(t, dockerfile, `CMD (.*)`)), &m.args))
	g := m.start(t, startBrokers(t))
	g.wantServed(t, probesPort, "/readyz")
	g.produce(t, direct, "{}", 0, 1, 2)
}

func TestImageHasItsSources(t *testing.T) {
	t.Parallel()
	admitted := strings.Fields(read(t, deployDir+"../.dockerignore"))
	for _, name := range strings.Fields(run(t, "go", "list", "-deps", "contractgateway/cmd/gateway", "contractgateway/tools/dist")) {
		if parts := strings.Split(name, "/"); parts[0] == "contractgateway" && !slices.Contains(admitted, "!"+parts[1]) {
			t.Errorf(".dockerignore leaves out %s", name)
		}
	}
	built := lastMatch(t, read(t, deployDir+"Dockerfile"), `FROM .*golang:(\S+) AS build`)
	if needed := lastMatch(t, read(t, deployDir+"../go.mod"), `go (\d+\.\d+).*`); built != needed {
		t.Errorf("the image is built by Go %s, and go.mod needs %s", built, needed)
	}
}

func TestImageHasThirdPartyNotices(t *testing.T) {
	t.Parallel()
	dockerfile := read(t, deployDir+"Dockerfile")
	source := lastMatch(t, dockerfile, `COPY --from=build (\S+) /usr/share/doc/contract-gateway/THIRD-PARTY-NOTICES\.txt`)
	cmd := tool(t, "sh", "-c", lastMatch(t, dockerfile, `RUN (.*) >`+regexp.QuoteMeta(source)))
	cmd.Dir = deployDir + ".."
	cmd.Env = append(os.Environ(), "TARGETOS=linux", "TARGETARCH=arm64")
	notices, err := output(cmd)
	rig.Must(t, err)
	for _, heading := range []string{
		`Go go1\S+: LICENSE`,
		`github.com/twmb/franz-go v\S+: LICENSE`,
		`github.com/prometheus/procfs v\S+: NOTICE`,
		`github.com/klauspost/compress v\S+: s2/LICENSE`,
	} {
		lastMatch(t, notices, "("+heading+")")
	}
}

type composeService struct {
	Command     []string
	Environment map[string]string
	Memory      string `yaml:"mem_limit"`
	Grace       string `yaml:"stop_grace_period"`
	Volumes     []struct{ Type, Source, Target string }
	Ports       []struct {
		Host      string `yaml:"host_ip"`
		Published string
		Target    int
	}
}

// composeConfig runs `docker-compose config`, or else `docker compose config`, with GATEWAY_TOKEN set to token.
func composeConfig(t *testing.T, token string) (string, error) {
	t.Helper()
	line := []string{"docker-compose", "-f", deployDir + "compose/compose.yaml", "config"}
	if _, err := exec.LookPath(line[0]); err != nil {
		line = append([]string{"docker", "compose"}, line[1:]...)
	}
	cmd := tool(t, line[0], line[1:]...)
	cmd.Env = append(os.Environ(), "GATEWAY_TOKEN="+token, "ADVERTISED_HOST=")
	return output(cmd)
}

func TestComposeRuns(t *testing.T) {
	t.Parallel()
	if _, err := composeConfig(t, ""); err == nil || !strings.Contains(err.Error(), "export GATEWAY_TOKEN=$(openssl") {
		t.Errorf("without a token: %v", err)
	}
	text, err := composeConfig(t, token)
	rig.Must(t, err)
	var project struct{ Services map[string]composeService }
	rig.Must(t, yaml.Unmarshal([]byte(text), &project))

	published := entryPoint{bootstrap: bootstrapPort, ports: map[int]int{}}
	for _, port := range project.Services["balancer"].Ports {
		number, err := strconv.Atoi(port.Published)
		rig.Must(t, err)
		published.hosts, published.ports[number] = []string{port.Host}, port.Target
	}
	broker, err := strconv.ParseInt(project.Services["kafka"].Environment["KAFKA_NODE_ID"], 10, 32)
	rig.Must(t, err)
	// The Compose file publishes the port of one broker only, so the test cluster must have no other broker.
	brokers, registry := startBrokers(t), storetest.StartPostgres(t).Database(t)
	for id := range int32(3) {
		if id != int32(broker) {
			rig.Must(t, brokers.Cluster().RemoveNode(id))
		}
	}

	for _, name := range []string{"gateway-1", "gateway-2"} {
		service := project.Services[name]
		m := manifest{args: service.Command, env: service.Environment, files: map[string]string{}}
		if !strings.HasPrefix(m.env["GATEWAY_REGISTRY"], "postgres://") {
			t.Errorf("%s is not on PostgreSQL", name)
		}
		m.env["GATEWAY_REGISTRY"] = registry
		for _, volume := range service.Volumes {
			if volume.Type == "volume" {
				m.data = volume.Target
			} else {
				m.files[path.Join(volume.Target, "gateway.yaml")] = read(t, filepath.Join(volume.Source, "gateway.yaml"))
			}
		}
		g := m.start(t, brokers)
		g.wantServed(t, published.ports[httpPort], "/readyz")
		g.produce(t, published, "{}", 0, 1, 2)
		checkResources(t, config.Default().Limits, size(t, service.Memory), duration(t, service.Grace))
	}
}
