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

func (s securedCluster) testClientCertificates(t *testing.T) {
	clientAuthority := rig.NewAuthority(t)
	known, foreign := clientTLS(t, s.authority, clientAuthority.Issue(t, "checkout")), clientTLS(t, s.authority, s.authority.Issue(t, "checkout"))
	for _, demand := range []string{"required", "optional"} {
		gateway, topic := s.startForNewTopic(t, rig.SASLTLS, fmt.Sprintf("tls: {%s, client_ca_file: %q, client_auth: %s}",
			proxyTLS(s.authority.Issue(t, "proxy", "127.0.0.1")), clientAuthority.CertFile, demand))
		rig.Must(t, writeOver(gateway, known, topic))
		if writeOver(gateway, foreign, topic) == nil {
			t.Errorf("%s: another authority's certificate was let in", demand)
		}
		if err := writeOver(gateway, clientTLS(t, s.authority), topic); (err == nil) != (demand == "optional") {
			t.Errorf("%s: a client with no certificate got %v", demand, err)
		}
		if writeOver(gateway, nil, topic) == nil {
			t.Errorf("%s: a client without TLS was let in", demand)
		}
		awaitLog(t, gateway, "set its security.protocol")
	}
}

func (s securedCluster) testCertificateReload(t *testing.T) {
	files, next := s.authority.Issue(t, "proxy", "127.0.0.1"), rig.NewAuthority(t)
	renewed := next.Issue(t, "proxy", "127.0.0.1")
	gateway, topic := s.startForNewTopic(t, rig.SASLTLS, "tls: {"+proxyTLS(files)+"}")
	before, after := clientTLS(t, s.authority), clientTLS(t, next)
	open := dial(t, gateway.Addr, before)
	_, err := open.login(t.Context(), scramAs("writer"))
	rig.Must(t, err)

	// The gateway must keep the old certificate while the new certificate's key is missing.
	rig.Must(t, os.Rename(renewed.CertFile, files.CertFile))
	rig.Eventually(t, "the gateway to look at its files", func(context.Context) error {
		rig.Must(t, writeOver(gateway, before, topic))
		return logged(gateway, "keeping the previous certificates")
	})
	rig.Must(t, os.Rename(renewed.KeyFile, files.KeyFile))
	rig.Eventually(t, "the new certificate", func(context.Context) error { return writeOver(gateway, after, topic) })
	if writeOver(gateway, before, topic) == nil {
		t.Error("the old certificate is still shown")
	}
	rig.Must(t, open.produce(topic, good))
}
