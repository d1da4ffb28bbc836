package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"contractgateway/internal/base/hint"
)

const (
	// maxResponse limits how many bytes of a response the client reads.
	maxResponse = 256 << 20
	// callTimeout is longer than the server's actionTimeout, so that the server's error arrives first.
	callTimeout = 90 * time.Second
)

// Client calls the API of one gateway.
type Client struct {
	server, token string
	http          http.Client
}

// NewClient returns a client for server, which is a URL, or HOST:PORT for plain HTTP. The token may be empty.
func NewClient(server, token string) (*Client, error) {
	server = strings.TrimSpace(server)
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	// The error does not quote the address, because a URL may hold a password.
	u, err := url.Parse(server)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, hint.With(errors.New("the gateway's address cannot be used"),
			"write --server like http://127.0.0.1:9180, and pass a token with --token or GATEWAY_TOKEN")
	}
	token = strings.TrimSpace(token)
	if strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return nil, hint.With(errors.New("the token holds a line break or another control character"), "check --token or GATEWAY_TOKEN")
	}
	return &Client{
		server: strings.TrimSuffix(strings.TrimRight(u.String(), "/"), Prefix),
		token:  token,
		http: http.Client{
			Timeout: callTimeout,
			// Following a redirect would turn a POST into a GET, and could send the token to another server.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// Call sends a request to the route. If the gateway refuses the request, the error is a *Problem.
func (r Route[In, Out]) Call(ctx context.Context, c *Client, in In) (out Out, err error) {
	request, err := c.newRequest(ctx, r.operation, reflect.ValueOf(in))
	if err != nil {
		return out, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return out, c.noResponse(ctx, r.operation, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	if err != nil {
		return out, c.noResponse(ctx, r.operation, err)
	}
	var problem Problem
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	switch {
	case kind == problemType && json.Unmarshal(body, &problem) == nil && problem.Detail != "":
		return out, &problem
	case kind != "application/json" || response.StatusCode != http.StatusOK:
		return out, c.notAGateway(response)
	}
	if err := json.Unmarshal(body, &out); err != nil {
		return out, hint.With(fmt.Errorf("read the response of %s: %w", c.server, err), "use the same release as the gateway runs")
	}
	return out, nil
}

func (c *Client) newRequest(ctx context.Context, op operation, in reflect.Value) (*http.Request, error) {
	path, query := op.path, url.Values{}
	var body []byte
	for _, field := range reflect.VisibleFields(in.Type()) {
		value := in.FieldByIndex(field.Index)
		parameter, _, _ := strings.Cut(field.Tag.Get("query"), ",")
		name := field.Tag.Get("path")
		switch {
		case name != "":
			text := parameterText(value)
			if strings.Trim(text, ".") == "" && len(text) <= 2 {
				return nil, fmt.Errorf("%q is not a valid %s", text, name)
			}
			path = strings.Replace(path, "{"+name+"}", url.PathEscape(text), 1)
		case parameter != "" && !value.IsZero():
			query.Set(parameter, parameterText(value))
		case field.Name == "Body":
			var err error
			if body, err = json.Marshal(value.Interface()); err != nil {
				return nil, err
			}
		}
	}
	request, err := http.NewRequestWithContext(ctx, op.method, c.server+Prefix+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = query.Encode()
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return request, nil
}

func parameterText(value reflect.Value) string {
	if marshaler, ok := reflect.TypeAssert[encoding.TextMarshaler](value); ok {
		if text, err := marshaler.MarshalText(); err == nil {
			return string(text)
		}
	}
	return fmt.Sprint(value.Interface())
}

const pointAtHTTP = "point --server or GATEWAY_SERVER at a gateway's HTTP port (9180 by default), not at its Kafka port"

func (c *Client) noResponse(ctx context.Context, op operation, err error) error {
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

// notAGateway returns the error for a response that did not come from the gateway's API.
func (c *Client) notAGateway(response *http.Response) error {
	next := pointAtHTTP
	if target, err := response.Location(); err == nil {
		next = "it redirects to " + target.Scheme + "://" + target.Host + "; if the gateway is there, pass that as --server"
	} else if response.StatusCode >= http.StatusInternalServerError {
		next = "if that is a load balancer, check that a gateway behind it is ready"
	}
	return hint.With(fmt.Errorf("%s answers with status %d, but not as a gateway does", c.server, response.StatusCode), next)
}
