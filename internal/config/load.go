package config

import (
	"cmp"
	"math"
	"os"
	"path/filepath"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
)

// Load reads gateway.yaml, fills in the defaults and expands ${VARIABLES} from the environment. The error has one line
// for each problem, with its position and a remedy.
func Load(path string) (*Config, []contract.Warning, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, nil, err
	}
	return parse(path, data, os.LookupEnv)
}

// reader fills one Config from one file.
type reader struct {
	file *yamlfile.File
	dir  string
	c    *Config
}

func parse(path string, data []byte, lookup func(string) (string, bool)) (*Config, []contract.Warning, error) {
	file, err := yamlfile.ParseWithVariables(path, data, lookup)
	if err != nil {
		return nil, nil, err
	}
	r := reader{file: file, dir: filepath.Dir(path), c: Default()}
	n := file.Root.Only("kafka", "proxy", "limits", "http", "schema_registry", "registry", "data", "contracts",
		"default_owner", "owners", "defaults", "topics", "overrides")
	r.kafka(n.Get("kafka"))
	r.proxy(n.Get("proxy"))
	r.limits(n.Get("limits"))
	r.http(n.Get("http"))
	r.c.SchemaRegistry = r.schemaRegistry(n.Get("schema_registry"))
	r.c.Registry = Secret(n.Get("registry").Name())
	r.c.Data, r.c.Contracts = r.path(n.Get("data")), r.path(n.Get("contracts"))
	r.c.Owners = readOwners(n.Get("owners"))
	r.rules(n)
	if err := file.Err(); err != nil {
		return nil, nil, err
	}
	var warnings []contract.Warning
	for _, warning := range file.Warnings() {
		warnings = append(warnings, contract.Warning(warning))
	}
	return r.c, warnings, nil
}

// path reads a path, which is relative to the file unless it is absolute.
func (r *reader) path(n *yamlfile.Node) string {
	path := n.Name()
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.dir, path)
}

func (r *reader) limits(n *yamlfile.Node) {
	n.Only("max_request", "max_request_before_auth", "max_decompressed", "memory",
		"max_connections", "idle_timeout", "drain_timeout")
	l := &r.c.Limits
	l.MaxRequest = cmp.Or(wireSize(n.Get("max_request")), l.MaxRequest)
	l.MaxRequestBeforeAuth = cmp.Or(wireSize(n.Get("max_request_before_auth")), min(l.MaxRequestBeforeAuth, l.MaxRequest))
	l.MaxDecompressed = cmp.Or(wireSize(n.Get("max_decompressed")), l.MaxDecompressed)
	l.Memory = cmp.Or(n.Get("memory").Size(), l.Memory)
	l.MaxConnections = cmp.Or(n.Get("max_connections").Count(), l.MaxConnections)
	l.IdleTimeout = cmp.Or(n.Get("idle_timeout").Duration(), l.IdleTimeout)
	l.DrainTimeout = cmp.Or(n.Get("drain_timeout").Duration(), l.DrainTimeout)
	if l.MaxRequestBeforeAuth > l.MaxRequest {
		n.Get("max_request_before_auth").Fail("`max_request_before_auth` is above `max_request`", "lower it, or raise `max_request`")
	}
	for _, key := range []struct {
		name string
		size int64
	}{{"max_request", l.MaxRequest}, {"max_decompressed", l.MaxDecompressed}} {
		if l.Memory < 4*key.size {
			cmp.Or(n.Get("memory"), n.Get(key.name)).Fail("`memory` is under four times `"+key.name+"`",
				"raise `memory`, or lower `"+key.name+"`")
			break
		}
	}
}

// wireSize reads a size that fits the 32-bit length fields of Kafka's protocol.
func wireSize(n *yamlfile.Node) int64 {
	size := n.Size()
	if size < 1<<10 || size > math.MaxInt32 {
		n.Invalid("at least 1KiB and under 2GiB", "write a size with its unit, such as `64MiB`")
		return 0
	}
	return size
}
