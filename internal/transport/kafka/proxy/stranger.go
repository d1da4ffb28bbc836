package proxy

import (
	"crypto/tls"
	"errors"
	"io"
	"slices"
)

// httpPrefixes holds the first four bytes of each HTTP method. Read as a Kafka length, each is over a gigabyte.
var httpOpenings = []string{"GET ", "HEAD", "POST", "PUT ", "DELE", "PATC", "OPTI", "CONN", "TRAC", "PRI "}

const httpRefusal = "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain; charset=utf-8\r\nConnection: close\r\n\r\n" +
	"This port speaks the Kafka protocol. Give it to a Kafka client as bootstrap.servers.\n" +
	"HTTP is served on the address of --http.\n"

// tlsRefusal is a fatal protocol_version alert, which makes a TLS client fail at once.
const tlsRefusal = "\x15\x03\x01\x00\x02\x02\x46"

// rejectWrongProtocol detects a client that speaks HTTP or unexpected TLS, and sends it an error in that
// protocol.
func (c *conn) refuseStranger() error {
	opening, err := c.requests.Peek(4)
	var refusal, cause string
	switch {
	case err != nil:
		return err
	case slices.Contains(httpOpenings, string(opening)):
		refusal, cause = httpRefusal, "HTTP was sent to the Kafka port; use the address of --http"
	case opening[0] == 0x16 && opening[1] == 0x03:
		refusal, cause = tlsRefusal, "TLS was sent to a port without it; set proxy.tls, or turn TLS off in the client"
	default:
		return nil
	}
	if c.client.SetWriteDeadline(transferDeadline(0)) == nil {
		_, _ = io.WriteString(c.client, refusal) // The connection closes either way.
	}
	return &fault{"closed a connection that does not speak the Kafka protocol", errors.New(cause)}
}

func explainHandshake(err error) error {
	if hungUp(err) {
		return err // A load balancer's health check looks like this, so it is not logged.
	}
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		err = errors.New("the client does not use TLS; set its security.protocol to SSL or SASL_SSL")
	}
	return &fault{"closed a connection whose TLS handshake failed", err}
}
