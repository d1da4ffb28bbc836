//go:build e2e

package deploy

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"go.yaml.in/yaml/v3"

	"contractgateway/internal/config"
	"contractgateway/internal/state/store/storetest"
	"contractgateway/internal/testing/e2e/rig"
)

const chart = deployDir + "helm/contract-gateway"

// helmArgs returns helm arguments that apply values on top of the chart's minimal valid values.
func helmArgs(t *testing.T, values string) []string {
	t.Helper()
	return []string{chart, "--kube-version", "1.30.0", "--namespace", "data", "-f", "testdata/minimal.yaml", "-f", write(t, "values.yaml", values)}
}

func render(t *testing.T, values string) (objects release) {
	t.Helper()
	rendered := yaml.NewDecoder(strings.NewReader(run(t, "helm", append([]string{"template", "gateway"}, helmArgs(t, values)...)...)))
	for {
		var o object
		err := rendered.Decode(&o)
		if errors.Is(err, io.EOF) {
			return objects
		}
		rig.Must(t, err)
		objects = append(objects, o)
	}
}

func TestChartRuns(t *testing.T) {
	t.Parallel()
	database, authority := storetest.StartPostgres(t), rig.NewAuthority(t)
	server, client := authority.Issue(t, "gateway", "*.gateway.example.com"), authority.Issue(t, "client")
	example := regexp.MustCompile("(?s)```yaml\n# values.yaml\n(.*?)```").FindStringSubmatch(read(t, deployDir+"../docs/guides/deploy.md"))
	if example == nil {
		t.Fatal("docs/guides/deploy.md has no values.yaml")
	}
	for name, c := range map[string]struct {
		values string
		// hosts are the host names that resolve to the Service. If there are none, the test does not run a Kafka
		// client.
		hosts   []string
		brokers []kfake.Opt
		kinds   string
	}{
		"minimal": {hosts: []string{"gateway.data.svc"}, kinds: "ConfigMap Service Service StatefulSet"},
		"replicas": {
			values: read(t, "testdata/replicas.yaml"), hosts: []string{"gateway.example.com"},
			kinds: "ConfigMap PodDisruptionBudget Service Service Service ServiceMonitor StatefulSet",
		},
		"sni": {
			values:  read(t, "testdata/sni.yaml"),
			hosts:   []string{"any.gateway.example.com", "b0.gateway.example.com", "b1.gateway.example.com", "b2.gateway.example.com"},
			brokers: []kfake.Opt{kfake.TLS(keyPair(t, authority, authority.Issue(t, "broker", "broker")))},
			kinds:   "ConfigMap Service Service StatefulSet",
		},
		"manual": {
			values:  example[1],
			brokers: []kfake.Opt{kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "gateway", "password")},
			kinds:   "ConfigMap PodDisruptionBudget Service Service Service StatefulSet",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, "helm", append([]string{"lint", "--strict"}, helmArgs(t, c.values)...)...)
			r := render(t, c.values)
			if kinds := r.kinds(); kinds != c.kinds {
				t.Errorf("it has %s, want %s", kinds, c.kinds)
			}
			url := database.Database(t)
			m := r.manifest(t, map[string]map[string]string{
				"database":  {"url": url},
				"gateway":   {"TOKEN": token, "KAFKA_PASSWORD": "password", "SLACK_URL": "http://127.0.0.1:1/slack"},
				"authority": {"ca.crt": read(t, authority.CertFile)},
				"server":    {"tls.crt": read(t, server.CertFile), "tls.key": read(t, server.KeyFile)},
				"client":    {"tls.crt": read(t, client.CertFile), "tls.key": read(t, client.KeyFile)},
			})
			if set := r.find(t, "StatefulSet", "gateway"); set.Spec.Replicas > 1 && m.env["GATEWAY_REGISTRY"] != url {
				t.Errorf("the replicas have the registry %q", m.env["GATEWAY_REGISTRY"])
			}
			g := m.start(t, startBrokers(t, c.brokers...))
			r.checkPod(t, g)
			r.checkSelectors(t)
			if c.hosts == nil {
				return
			}
			f := entryPoint{hosts: c.hosts, ports: map[int]int{}}
			for _, port := range r.find(t, "Service", "gateway").Spec.Ports {
				f.bootstrap, f.ports[port.Port] = cmp.Or(f.bootstrap, port.Port), r.containerPort(t, port.TargetPort)
			}
			if name == "sni" {
				f.tls = keyPair(t, authority, client)
			}
			g.produce(t, f, "{}", 0, 1, 2)
		})
	}
}

func TestChartRefuses(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		`replicas: 2`:                                        "2 replicas need PostgreSQL",
		`persistence: {enabled: false}`:                      "would go with the pod",
		`image: {tag: ""}`:                                   "set image.repository and image.tag",
		`config: {kafka: {brokers: []}}`:                     "set config.kafka.brokers",
		`brokerIds: []`:                                      "a port for each broker",
		`brokerIds: [1, 101]`:                                "brokers 1 and 101 both need port 9194",
		`service: {port: 9194}`:                              "broker 1 needs port 9194",
		`service: {type: LoadBalancer}`:                      "set advertisedHost",
		`routing: sni`:                                       "set tls.secret, and advertisedHost",
		`tls: {clientCASecret: authority}`:                   "set tls.secret",
		`resources: {limits: {memory: 1G}}`:                  "under the 1024Mi",
		`config: {limits: {memory: lots}}`:                   "cannot read the size lots",
		`config: {limits: {drain_timeout: 2m}}`:              "use shutdown.drainSeconds",
		`config: {registry: "sqlite:x"}`:                     "use postgres.secret",
		`config: {kafka: {sasl: {password: plain}}}`:         "config.kafka.sasl.password would be readable",
		`config: {http: {tokens: [{token: plain}]}}`:         "config.http.tokens[0].token would be readable",
		`config: {owners: {payments: [{pagerduty: plain}]}}`: "config.owners.payments[0].pagerduty would be readable",
		`config: {kafka: {sasl: {password: "${P:-plain}"}}}`: "config.kafka.sasl.password would be readable",
		`config: {owners: {a: [{webhook: "http://u:p@h"}]}}`: "config.owners.a[0].webhook would be readable",
		`config: {topics: [{match: x, mode: off}]}`:          "boolean",
		`replicaCount: 2`:                                    "replicaCount",
	} {
		_, err := output(tool(t, "helm", append([]string{"template"}, helmArgs(t, values)...)...))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("for %s, want %q in: %v", values, want, err)
		}
	}
}

// Adding an override must not restart the pods, because operators use overrides during incidents.
func TestChartRestartsPodsOnlyWhenNeeded(t *testing.T) {
	t.Parallel()
	pod := func(values string) string {
		text, err := yaml.Marshal(render(t, values).find(t, "StatefulSet", "gateway").Spec.Template)
		rig.Must(t, err)
		return string(text)
	}
	before := pod("")
	for values, want := range map[string]bool{
		`config: {overrides: [{match: "*", mode: observe}]}`: false,
		`brokerIds: [0, 1, 2, 3]`:                            false,
		`config: {limits: {max_connections: 5}}`:             true,
		`config: {kafka: {tls: {}}}`:                         true,
		`config: {owners: {payments: [{slack: "${NEW}"}]}}`:  true,
	} {
		if restarts := pod(values) != before; restarts != want {
			t.Errorf("%s restarts the pods: %t", values, restarts)
		}
	}
}

// manifest resolves the pod's arguments, environment and volumes from the given Secrets, as the kubelet would.
func (r release) manifest(t *testing.T, secrets map[string]map[string]string) manifest {
	t.Helper()
	set := r.find(t, "StatefulSet", "gateway")
	pod := set.Spec.Template.Spec
	c := pod.Containers[0]
	m := manifest{args: c.Args, env: map[string]string{}, files: map[string]string{}}
	for _, source := range c.EnvFrom {
		maps.Copy(m.env, secrets[source.SecretRef.Name])
	}
	for _, variable := range c.Env {
		from := variable.ValueFrom.SecretKeyRef
		m.env[variable.Name] = cmp.Or(variable.Value, secrets[from.Name][from.Key])
	}
	volumes := map[string]map[string]string{}
	for _, claim := range set.Spec.VolumeClaimTemplates {
		volumes[claim.Metadata.Name] = nil
	}
	for _, volume := range pod.Volumes {
		volumes[volume.Name] = secrets[volume.Secret.SecretName]
		if volume.ConfigMap.Name != "" {
			volumes[volume.Name] = r.find(t, "ConfigMap", volume.ConfigMap.Name).Data
		}
	}
	for _, mount := range c.VolumeMounts {
		files, found := volumes[mount.Name]
		if !found {
			t.Fatalf("the pod has no volume %s", mount.Name)
		}
		for name, text := range files {
			m.files[path.Join(mount.MountPath, name)] = text
		}
		if mount.Name == "data" {
			m.data = mount.MountPath
		}
	}
	return m
}

// checkPod checks the chart's probes, Service ports and resource limits against the running gateway.
func (r release) checkPod(t *testing.T, g *instance) {
	t.Helper()
	pod := r.find(t, "StatefulSet", "gateway").Spec.Template.Spec
	c := pod.Containers[0]
	for _, p := range []probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		g.wantServed(t, r.containerPort(t, p.HTTPGet.Port), p.HTTPGet.Path)
	}
	for _, o := range r {
		if o.Kind == "Service" && o.Metadata.Name != "gateway" {
			g.wantServed(t, r.containerPort(t, o.Spec.Ports[0].TargetPort), "/metrics")
		}
	}

	var file struct{ Limits map[string]string }
	rig.Must(t, yaml.Unmarshal([]byte(r.find(t, "ConfigMap", "gateway").Data["gateway.yaml"]), &file))
	limits := config.Default().Limits
	limits.DrainTimeout = duration(t, file.Limits["drain_timeout"])
	limits.Memory = size(t, cmp.Or(file.Limits["memory"], strconv.FormatInt(limits.Memory, 10)))
	limits.MaxDecompressed = size(t, cmp.Or(file.Limits["max_decompressed"], strconv.FormatInt(limits.MaxDecompressed, 10)))
	checkResources(t, limits, size(t, c.Resources.Limits.Memory), time.Duration(pod.Grace-c.Lifecycle.PreStop.Sleep.Seconds)*time.Second)
}

// checkSelectors requires that each ServiceMonitor selects exactly one Service, and that every other selector
// matches the gateway's pods.
func (r release) checkSelectors(t *testing.T) {
	t.Helper()
	pods := r.find(t, "StatefulSet", "gateway").Spec.Template.Metadata.Labels
	for _, o := range r {
		switch o.Kind {
		case "ConfigMap":
		case "ServiceMonitor":
			scraped := slices.DeleteFunc(slices.Clone(r), func(s object) bool { return s.Kind != "Service" || !o.Spec.Selector.selects(s.Metadata.Labels) })
			if len(scraped) != 1 || scraped[0].Spec.Ports[0].Name != o.Spec.Endpoints[0].Port {
				t.Errorf("the ServiceMonitor scrapes the port %s of %+v", o.Spec.Endpoints[0].Port, scraped)
			}
		default:
			if !o.Spec.Selector.selects(pods) {
				t.Errorf("the %s %s does not select the pods", o.Kind, o.Metadata.Name)
			}
		}
	}
}
