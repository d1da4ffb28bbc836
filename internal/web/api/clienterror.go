package api

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// clientError is a failure to get a gateway's answer, with the next step.
type clientError struct {
	error
	hint string
}

func (e *clientError) Hint() string  { return e.hint }
func (e *clientError) Unwrap() error { return e.error }

const pointAtHTTP = "point --server or GATEWAY_SERVER at a gateway's HTTP port (9180 by default), not at its Kafka port"

func (c *Client) unanswered(ctx context.Context, op operation, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	hint := pointAtHTTP
	network, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case network != nil && network.Op == "dial":
		err, hint = network.Err, "start one with `gateway serve` or `gateway demo`, or point --server or GATEWAY_SERVER at one"
	case untrusted:
		hint = "use a name that the certificate holds, and name its authority's file in SSL_CERT_FILE"
	case errors.Is(err, http.ErrSchemeMismatch):
		hint = "write http:// in place of https://"
	case op.method != http.MethodGet:
		hint += "; if it is there, the change may have been made, so look before you repeat it"
	}
	return &clientError{fmt.Errorf("no gateway answers at %s: %w", c.server, err), hint}
}

// stranger describes an answer that is not the API's.
func (c *Client) stranger(response *http.Response) error {
	hint := pointAtHTTP
	if target, err := response.Location(); err == nil {
		hint = "it redirects to " + target.Scheme + "://" + target.Host + "; if the gateway is there, pass that as --server"
	} else if response.StatusCode >= http.StatusInternalServerError {
		hint = "if that is a load balancer, check that a gateway behind it is ready"
	}
	return &clientError{fmt.Errorf("%s answers with status %d, but not as a gateway does", c.server, response.StatusCode), hint}
}
