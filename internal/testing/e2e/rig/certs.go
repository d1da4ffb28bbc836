//go:build e2e

package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"testing"
	"time"
)

// A Certificate is a key pair in PEM files.
type Certificate struct {
	CertFile, KeyFile string
	// BundleFile holds both the key and the certificate, as Java's PEM keystore requires.
	BundleFile string

	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// An Authority is a certificate authority for one test. TLS peers trust its CertFile.
type Authority struct{ Certificate }

// NewAuthority returns a new self-signed authority.
func NewAuthority(t testing.TB) *Authority {
	t.Helper()
	return &Authority{sign(t, nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "test authority"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	})}
}

// Issue returns a certificate that a server can use for the given hosts. A client can use it too, and Kafka then
// identifies the client as User:CN=name.
func (a *Authority) Issue(t testing.TB, name string, hosts ...string) Certificate {
	t.Helper()
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		ip := net.ParseIP(host)
		if ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(t, &a.Certificate, template)
}

// sign generates a key and issues a certificate from the template. If signer is nil, the certificate is
// self-signed.
func sign(t testing.TB, signer *Certificate, template *x509.Certificate) Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	if signer == nil {
		signer = &Certificate{cert: template, key: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	certDER, err := x509.CreateCertificate(rand.Reader, template, signer.cert, key.Public(), signer.key)
	Must(t, err)
	cert, err := x509.ParseCertificate(certDER)
	Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)

	stem := filepath.Join(t.TempDir(), "tls")
	c := Certificate{CertFile: stem + ".crt", KeyFile: stem + ".key", BundleFile: stem + ".pem", cert: cert, key: key}
	certPEM := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}))
	keyPEM := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	writeFile(t, c.CertFile, certPEM)
	writeFile(t, c.KeyFile, keyPEM)
	writeFile(t, c.BundleFile, keyPEM+certPEM)
	return c
}
