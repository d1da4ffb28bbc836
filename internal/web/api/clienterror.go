package api

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"contractgateway/internal/base/hint"
)

const pointAtHTTP = "point --server or GATEWAY_SERVER at a gateway's HTTP port (9180 by default), not at its Kafka port"

func (c *Client) unanswered(ctx context.Context, op operation, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	next := pointAtHTTP
	network, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case network != nil && network.Op == "dial":
		err, next = network.Err, "start one with `gateway serve` or `gateway demo`, or point --server or GATEWAY_SERVER at one"
	case untrusted:
		next = "use a name that the certificate holds, and name its authority's file in SSL_CERT_FILE"
	case errors.Is(err, http.ErrSchemeMismatch):
		next = "write http:// in place of https://"
	case op.method != http.MethodGet:
		next += "; if it is there, the change may have been made, so look before you repeat it"
	}
	return hint.With(fmt.Errorf("no gateway answers at %s: %w", c.server, err), next)
}

// stranger describes an answer that is not the API's.
func (c *Client) stranger(response *http.Response) error {
	next := pointAtHTTP
	if target, err := response.Location(); err == nil {
		next = "it redirects to " + target.Scheme + "://" + target.Host + "; if the gateway is there, pass that as --server"
	} else if response.StatusCode >= http.StatusInternalServerError {
		next = "if that is a load balancer, check that a gateway behind it is ready"
	}
	return hint.With(fmt.Errorf("%s answers with status %d, but not as a gateway does", c.server, response.StatusCode), next)
}
