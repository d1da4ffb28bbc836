// Package tlsfiles loads certificates from files, and follows their rotation.
package tlsfiles

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"contractgateway/internal/base/logonce"
)

// RecheckAfter is the shortest interval between two reads of the TLS files.
const RecheckAfter = time.Second

// Material holds the certificates that one side of a TLS connection presents and trusts. Either may be nil.
type Material struct {
	Certificates []tls.Certificate
	Authorities  *x509.CertPool
	// AuthoritiesPEM is the text of the CA file.
	AuthoritiesPEM []byte
}

// Files loads a certificate, its key and a CA file, and loads them again when they change.
type Files struct {
	// section is the part of gateway.yaml that names the files.
	section                   string
	certFile, keyFile, caFile string
	log                       *slog.Logger

	mu       sync.Mutex
	loaded   *Material
	contents [][]byte
	checked  time.Time
	failures logonce.Log
}

// Open loads the files. Any of the paths may be empty.
func Open(section, certFile, keyFile, caFile string, log *slog.Logger) (*Files, error) {
	f := &Files{section: section, certFile: certFile, keyFile: keyFile, caFile: caFile, log: log, checked: time.Now()}
	f.failures.Logger = log
	_, err := f.load()
	return f, err
}

// Current returns the newest certificates that loaded without an error. During a rotation,
// the certificate and its key may not match for a moment.
func (f *Files) Current() *Material {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.checked) < RecheckAfter {
		return f.loaded
	}
	f.checked = time.Now()
	changed, err := f.load()
	if err != nil {
		f.failures.Report(logonce.Entry{Level: slog.LevelError, Message: "keeping the previous certificates", Detail: err.Error()})
		return f.loaded
	}
	f.failures.Report()
	if changed {
		f.log.Info("loaded new certificates", "for", f.section)
	}
	return f.loaded
}

// Recheck makes the next call of Current read the files, however recently they were read.
func (f *Files) Recheck() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.checked = time.Time{}
}

func (f *Files) load() (changed bool, err error) {
	contents := make([][]byte, 3)
	for i, path := range []string{f.certFile, f.keyFile, f.caFile} {
		if path == "" {
			continue
		}
		if contents[i], err = os.ReadFile(path); err != nil {
			return false, fmt.Errorf("%s: %w", f.section, err)
		}
		contents[i] = bytes.TrimPrefix(contents[i], []byte("\uFEFF"))
	}
	if slices.EqualFunc(contents, f.contents, bytes.Equal) {
		return false, nil
	}
	m := &Material{AuthoritiesPEM: contents[2]}
	if f.certFile != "" {
		pair, err := tls.X509KeyPair(contents[0], contents[1])
		if err != nil {
			return false, fmt.Errorf("%s: %s and %s must hold a certificate and its unencrypted key, in PEM: %w", f.section, f.certFile, f.keyFile, err)
		}
		m.Certificates = []tls.Certificate{pair}
	}
	if f.caFile != "" {
		m.Authorities = x509.NewCertPool()
		if !m.Authorities.AppendCertsFromPEM(contents[2]) {
			return false, fmt.Errorf("%s: %s holds no certificate; give the authority's certificate in PEM", f.section, f.caFile)
		}
	}
	f.loaded, f.contents = m, contents
	return true, nil
}
