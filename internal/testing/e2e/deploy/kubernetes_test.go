//go:build e2e

package deploy

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"contractgateway/internal/testing/e2e/rig"
)

// A release is the list of Kubernetes objects that the Helm chart renders.
type release []object

// An object is a Kubernetes object of any kind, with only the fields that the tests read.
type object struct {
	Kind     string
	Metadata metadata
	Data     map[string]string
	Spec     struct {
		Replicas int
		Selector selector
		Ports    []struct {
			Name       string
			Port       int
			TargetPort string `yaml:"targetPort"`
		}
		Endpoints []struct{ Port string }
		Template  struct {
			Metadata metadata
			Spec     podSpec
		}
		VolumeClaimTemplates []struct{ Metadata metadata } `yaml:"volumeClaimTemplates"`
	}
}

type metadata struct {
	Name                string
	Labels, Annotations map[string]string
}

// A selector is a label selector. A Service lists the labels directly, and other kinds list them under
// matchLabels.
type selector struct {
	MatchLabels map[string]string `yaml:"matchLabels"`
	Inline      map[string]string `yaml:",inline"`
}

type podSpec struct {
	Grace      int `yaml:"terminationGracePeriodSeconds"`
	Containers []container
	Volumes    []struct {
		Name      string
		ConfigMap struct{ Name string } `yaml:"configMap"`
		Secret    struct {
			SecretName string `yaml:"secretName"`
		}
	}
}

type container struct {
	Args []string
	Env  []struct {
		Name, Value string
		ValueFrom   struct {
			SecretKeyRef struct{ Name, Key string } `yaml:"secretKeyRef"`
		} `yaml:"valueFrom"`
	}
	EnvFrom []struct {
		SecretRef struct{ Name string } `yaml:"secretRef"`
	} `yaml:"envFrom"`
	Ports []struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	StartupProbe   probe `yaml:"startupProbe"`
	ReadinessProbe probe `yaml:"readinessProbe"`
	LivenessProbe  probe `yaml:"livenessProbe"`
	Lifecycle      struct {
		PreStop struct{ Sleep struct{ Seconds int } } `yaml:"preStop"`
	}
	Resources    struct{ Limits struct{ Memory string } }
	VolumeMounts []struct {
		Name      string
		MountPath string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

type probe struct {
	HTTPGet struct{ Path, Port string } `yaml:"httpGet"`
}

func (s selector) selects(labels map[string]string) bool {
	wanted := s.MatchLabels
	if wanted == nil {
		wanted = s.Inline
	}
	for name, value := range wanted {
		if labels[name] != value {
			return false
		}
	}
	return len(wanted) > 0
}

func (r release) kinds() string {
	var kinds []string
	for _, o := range r {
		kinds = append(kinds, o.Kind)
	}
	slices.Sort(kinds)
	return strings.Join(kinds, " ")
}

func (r release) find(t *testing.T, kind, name string) object {
	t.Helper()
	i := slices.IndexFunc(r, func(o object) bool { return o.Kind == kind && o.Metadata.Name == name })
	if i < 0 {
		t.Fatalf("there is no %s %s", kind, name)
	}
	return r[i]
}

// containerPort returns the number of a container port that is given by name or by number.
func (r release) containerPort(t *testing.T, port string) int {
	t.Helper()
	for _, named := range r.find(t, "StatefulSet", "gateway").Spec.Template.Spec.Containers[0].Ports {
		if named.Name == port {
			return named.Number
		}
	}
	number, err := strconv.Atoi(port)
	rig.Must(t, err)
	return number
}
