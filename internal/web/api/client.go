package api

import (
	"bytes"
	"context"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"contractgateway/internal/base/hint"
)

const (
	// maxReply bounds what the client reads of one answer.
	maxReply = 256 << 20
	// callTimeout outlasts the server's own limit on a request.
	callTimeout = 90 * time.Second
)

// Client calls one gateway.
type Client struct {
	server, token string
	http          http.Client
}

// NewClient takes a URL, or HOST:PORT for plain HTTP. The token may be empty.
func NewClient(server, token string) (*Client, error) {
	server = strings.TrimSpace(server)
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	// The text is not repeated, because a URL may hold a password.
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
			// Following one would turn a POST into a GET, and may take the token elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// Call uses the route. What the gateway refuses comes back as a *Problem.
func (r Route[In, Out]) Call(ctx context.Context, c *Client, in In) (out Out, err error) {
	err = c.call(ctx, r.operation, reflect.ValueOf(in), &out)
	return out, err
}

func (c *Client) call(ctx context.Context, op operation, in reflect.Value, out any) error {
	request, err := c.newRequest(ctx, op, in)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.unanswered(ctx, op, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return c.unanswered(ctx, op, err)
	}
	var problem Problem
	switch kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); {
	case kind == problemType && json.Unmarshal(body, &problem) == nil && problem.Detail != "":
		return &problem
	case kind != "application/json" || response.StatusCode != http.StatusOK:
		return c.stranger(response)
	}
	if err := json.Unmarshal(body, out); err != nil {
		return hint.With(fmt.Errorf("read the answer of %s: %w", c.server, err), "use the same release as the gateway runs")
	}
	return nil
}

func (c *Client) newRequest(ctx context.Context, op operation, in reflect.Value) (*http.Request, error) {
	path, query := op.path, url.Values{}
	var body []byte
	for _, field := range reflect.VisibleFields(in.Type()) {
		value := in.FieldByIndex(field.Index)
		parameter, _, _ := strings.Cut(field.Tag.Get("query"), ",")
		switch name := field.Tag.Get("path"); {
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
