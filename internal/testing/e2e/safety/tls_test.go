//go:build e2e

package safety

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"testing"

	"contractgateway/internal/testing/e2e/rig"
)

// writeOver logs in as the writer and sends a good record, on a new TLS connection.
func writeOver(gateway *rig.Gateway, secure *tls.Config, topic string) error {
	w, err := connect(gateway.Addr, secure)
	if err != nil {
		return err
	}
	defer w.Close()
	if _, err := w.login(context.Background(), scramAs("writer")); err != nil {
		return err
	}
	return w.produce(topic, good)
}

func (s secured) testClientCertificates(t *testing.T) {
	vouching := rig.NewAuthority(t)
	known, foreign := trusting(t, s.authority, vouching.Issue(t, "checkout")), trusting(t, s.authority, s.authority.Issue(t, "checkout"))
	for _, demand := range []string{"required", "optional"} {
		gateway, topic := s.guard(t, rig.SASLTLS, fmt.Sprintf("tls: {%s, client_ca_file: %q, client_auth: %s}",
			proxyTLS(s.authority.Issue(t, "proxy", "127.0.0.1")), vouching.CertFile, demand))
		must(t, writeOver(gateway, known, topic))
		if writeOver(gateway, foreign, topic) == nil {
			t.Errorf("%s: another authority's certificate was let in", demand)
		}
		if err := writeOver(gateway, trusting(t, s.authority), topic); (err == nil) != (demand == "optional") {
			t.Errorf("%s: a client with no certificate got %v", demand, err)
		}
		if writeOver(gateway, nil, topic) == nil {
			t.Errorf("%s: a client without TLS was let in", demand)
		}
		awaitLog(t, gateway, "set its security.protocol")
	}
}

func (s secured) testCertificateReload(t *testing.T) {
	files, next := s.authority.Issue(t, "proxy", "127.0.0.1"), rig.NewAuthority(t)
	renewed := next.Issue(t, "proxy", "127.0.0.1")
	gateway, topic := s.guard(t, rig.SASLTLS, "tls: {"+proxyTLS(files)+"}")
	before, after := trusting(t, s.authority), trusting(t, next)
	open := dial(t, gateway.Addr, before)
	_, err := open.login(t.Context(), scramAs("writer"))
	must(t, err)

	// A certificate without its key is not taken up.
	must(t, os.Rename(renewed.CertFile, files.CertFile))
	rig.Eventually(t, "the gateway to look at its files", func(context.Context) error {
		must(t, writeOver(gateway, before, topic))
		return logged(gateway, "keeping the previous certificates")
	})
	must(t, os.Rename(renewed.KeyFile, files.KeyFile))
	rig.Eventually(t, "the new certificate", func(context.Context) error { return writeOver(gateway, after, topic) })
	if writeOver(gateway, before, topic) == nil {
		t.Error("the old certificate is still shown")
	}
	must(t, open.produce(topic, good))
}
