package client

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
)

// recheckAfter is how long the files are trusted not to have changed.
const recheckAfter = time.Second

// material is what one side of a TLS connection shows and trusts. Either may be nil.
type material struct {
	certificates []tls.Certificate
	authorities  *x509.CertPool
}

// tlsFiles follows a certificate, its key and a file of authorities.
type tlsFiles struct {
	// section is where gateway.yaml names the files.
	section                   string
	certFile, keyFile, caFile string
	log                       *slog.Logger

	mu       sync.Mutex
	loaded   material
	contents [][]byte
	checked  time.Time
	// complaint is the last failure logged, so that it is logged once.
	complaint string
}

func openFiles(section, certFile, keyFile, caFile string, log *slog.Logger) (*tlsFiles, error) {
	f := &tlsFiles{section: section, certFile: certFile, keyFile: keyFile, caFile: caFile, log: log, checked: time.Now()}
	_, err := f.load()
	return f, err
}

// current returns the newest material that was whole. A certificate and its key
// are rarely replaced in the same instant.
func (f *tlsFiles) current() material {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.checked) < recheckAfter {
		return f.loaded
	}
	f.checked = time.Now()
	switch changed, err := f.load(); {
	case err != nil && err.Error() != f.complaint:
		f.complaint = err.Error()
		f.log.Error("keeping the previous certificates", "cause", err)
	case err == nil:
		f.complaint = ""
		if changed {
			f.log.Info("loaded new certificates", "for", f.section)
		}
	}
	return f.loaded
}

func (f *tlsFiles) load() (changed bool, err error) {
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
	var m material
	if f.certFile != "" {
		pair, err := tls.X509KeyPair(contents[0], contents[1])
		if err != nil {
			return false, fmt.Errorf("%s: %s and %s must hold a certificate and its unencrypted key, in PEM: %w", f.section, f.certFile, f.keyFile, err)
		}
		m.certificates = []tls.Certificate{pair}
	}
	if f.caFile != "" {
		m.authorities = x509.NewCertPool()
		if !m.authorities.AppendCertsFromPEM(contents[2]) {
			return false, fmt.Errorf("%s: %s holds no certificate; give the authority's certificate in PEM", f.section, f.caFile)
		}
	}
	f.loaded, f.contents = m, contents
	return true, nil
}
