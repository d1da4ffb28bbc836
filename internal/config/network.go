package config

import (
	"cmp"
	"errors"
	"math"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"contractgateway/internal/base/yamlfile"
)

func (r *reader) kafka(n *yamlfile.Node) {
	n.Only("brokers", "tls", "sasl")
	k := &r.c.Kafka
	for _, entry := range n.Get("brokers").List() {
		k.Brokers = append(k.Brokers, yamlfile.As(entry, "HOST:PORT", parseBrokers)...)
	}
	k.TLS = r.clientTLS(n.Get("tls"))
	if sasl := n.Get("sasl"); sasl != nil {
		onlyBesideSecret(sasl, "mechanism", "username", "password")
		k.SASL = &SASL{
			Mechanism: yamlfile.Choice(sasl.Require("mechanism", "name the one that the brokers use, such as `SCRAM-SHA-512`"),
				MechanismPlain, MechanismScramSHA256, MechanismScramSHA512),
			Username: sasl.Require("username", "name the gateway's own user").Name(),
			Password: readSecret(sasl.Require("password", "take it from the environment, as in `password: ${KAFKA_PASSWORD}`")),
		}
	}
}

func (r *reader) clientTLS(n *yamlfile.Node) *KafkaTLS {
	if n.Kind() != yamlfile.KindMap && n.Kind() != yamlfile.KindNull {
		if n.Bool() {
			return &KafkaTLS{}
		}
		return nil
	}
	n.Only("ca_file", "cert_file", "key_file", "server_name")
	tls := &KafkaTLS{CAFile: r.path(n.Get("ca_file")), ServerName: n.Get("server_name").Name()}
	if n.Get("cert_file") != nil || n.Get("key_file") != nil {
		tls.CertFile, tls.KeyFile = r.keyPair(n)
	}
	return tls
}

func (r *reader) keyPair(n *yamlfile.Node) (certFile, keyFile string) {
	const remedy = "give both `cert_file` and `key_file`"
	return r.path(n.Require("cert_file", remedy)), r.path(n.Require("key_file", remedy))
}

func (r *reader) proxy(n *yamlfile.Node) {
	n.Only("listen", "advertised_host", "advertised_port", "port_span", "routing", "tls", "borrow_gateway_identity")
	p := &r.c.Proxy
	p.Listen = cmp.Or(yamlfile.As(n.Get("listen"), "HOST:PORT", parseListen), p.Listen)
	p.AdvertisedHost = yamlfile.As(template(n.Get("advertised_host")), "a host name", parseAdvertisedHost)
	p.AdvertisedPort = yamlfile.As(template(n.Get("advertised_port")), "a port", parseAdvertisedPort)
	p.PortSpan = cmp.Or(n.Get("port_span").Int(1, math.MaxUint16-1), p.PortSpan)
	p.Routing = cmp.Or(yamlfile.Choice(n.Get("routing"), RoutingPorts, RoutingSNI), p.Routing)
	p.TLS = r.proxyTLS(n.Get("tls"))
	r.borrow(n.Get("borrow_gateway_identity"))
	if !r.file.Failed() {
		p.checkRouting(n)
	}
}

// template returns n. It records a clear error for an unquoted {port} or {node}, which YAML reads as a mapping.
func template(n *yamlfile.Node) *yamlfile.Node {
	if n.Kind() == yamlfile.KindMap {
		n.Fail("YAML reads a value that starts with `{` as a mapping", "put it in quotes")
	}
	return n
}

func (p *Proxy) checkRouting(n *yamlfile.Node) {
	hostPerNode := strings.Contains(p.AdvertisedHost, "{node}")
	if p.Routing == RoutingSNI {
		if p.TLS == nil || !hostPerNode {
			n.Get("routing").Fail("`sni` tells brokers apart by the host name that a TLS client asks for",
				"set `proxy.tls`, and put `{node}` in `advertised_host`")
		}
		return
	}
	if p.AdvertisedPort.Base != 0 && !p.AdvertisedPort.AddNode && !hostPerNode {
		n.Get("advertised_port").Warn("every broker is advertised at one address, which works for a single broker only; " +
			"add `+{node}` to the port, or put `{node}` in `advertised_host`")
	}
	if _, port, _ := SplitAddress(p.Listen); port != 0 && port+p.PortSpan > math.MaxUint16 {
		cmp.Or(n.Get("port_span"), n.Get("listen")).Fail("the brokers' ports would pass 65535", "lower the `listen` port or `port_span`")
	}
}

func (r *reader) proxyTLS(n *yamlfile.Node) *ProxyTLS {
	if n == nil {
		return nil
	}
	n.Only("cert_file", "key_file", "client_ca_file", "client_auth")
	tls := &ProxyTLS{ClientCAFile: r.path(n.Get("client_ca_file"))}
	tls.CertFile, tls.KeyFile = r.keyPair(n)
	if auth := n.Get("client_auth"); auth != nil || tls.ClientCAFile != "" {
		n.Require("client_ca_file", "`client_auth` needs the authority that signs the clients' certificates")
		tls.ClientAuth = cmp.Or(yamlfile.Choice(auth, ClientAuthRequired, ClientAuthOptional), ClientAuthRequired)
	}
	return tls
}

func (r *reader) borrow(list *yamlfile.Node) {
	k, borrow := r.c.Kafka, &r.c.Proxy.Borrow
	for _, n := range list.List() {
		switch yamlfile.Choice(n, "sasl", "certificate") {
		case "sasl":
			borrow.SASL = true
			if k.SASL == nil {
				n.Fail("the gateway has no SASL identity to lend", "set `kafka.sasl`")
			}
		case "certificate":
			borrow.Certificate = true
			if k.TLS == nil || k.TLS.CertFile == "" {
				n.Fail("the gateway has no certificate to lend", "set `kafka.tls.cert_file` and `key_file`")
			}
		}
	}
}

var (
	hostName     = regexp.MustCompile(`^[\w.-]+$`)
	portTemplate = regexp.MustCompile(`^(\d{1,5})( *\+ *\{node\})?$`)
)

func validHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || hostName.MatchString(host)
}

// SplitAddress parses HOST:PORT. The host may be empty, and the port may be 0.
func SplitAddress(address string) (host string, port int, ok bool) {
	host, portText, splitErr := net.SplitHostPort(address)
	number, parseErr := strconv.ParseUint(portText, 10, 16)
	return host, int(number), splitErr == nil && parseErr == nil && (host == "" || validHost(host))
}

func parseListen(address string) (string, error) {
	if _, _, ok := SplitAddress(address); !ok {
		return "", errors.New("write it like `127.0.0.1:9192`, or `0.0.0.0:9192` for every interface")
	}
	return address, nil
}

// parseBrokers accepts a comma-separated list, as bootstrap.servers does, so that one environment variable can hold all
// the brokers.
func parseBrokers(list string) ([]string, error) {
	brokers := strings.Split(list, ",")
	for i := range brokers {
		brokers[i] = strings.TrimSpace(brokers[i])
		if host, port, ok := SplitAddress(brokers[i]); !ok || host == "" || port == 0 {
			return nil, errors.New("write it like `kafka-0.example.com:9092`, with no scheme")
		}
	}
	return brokers, nil
}

func parseAdvertisedHost(host string) (string, error) {
	if address, err := netip.ParseAddr(host); err == nil && address.IsUnspecified() {
		return "", errors.New("clients cannot connect to that address, so give the one by which they reach the gateway")
	}
	if !validHost(strings.ReplaceAll(host, "{node}", "0")) {
		return "", errors.New("write it like `gateway.example.com` or `b{node}.example.com`, with no port")
	}
	return host, nil
}

func parseAdvertisedPort(text string) (AdvertisedPort, error) {
	if text == "{port}" {
		return AdvertisedPort{}, nil
	}
	if parts := portTemplate.FindStringSubmatch(text); parts != nil {
		if base, err := strconv.ParseUint(parts[1], 10, 16); err == nil && base > 0 {
			return AdvertisedPort{Base: int(base), AddNode: parts[2] != ""}, nil
		}
	}
	return AdvertisedPort{}, errors.New("write a number up to 65535, `30000+{node}`, or `\"{port}\"` for the port that is bound")
}
