package proxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/transport/budget"
	"contractgateway/internal/transport/kafka/client"
)

// responseHeaderSize covers a response's length and correlation id.
const responseHeaderSize = 8

// relayResponses passes the broker's responses to the client until either connection fails.
func (c *conn) relayResponses() error {
	responses := bufio.NewReaderSize(c.broker, readerSize)
	triedLogin := false
	for {
		start, err := responses.Peek(responseHeaderSize)
		if err != nil && !triedLogin {
			return c.explainEarlyClose(err)
		}
		if err != nil {
			return err
		}
		length, correlation := int32(binary.BigEndian.Uint32(start)), int32(binary.BigEndian.Uint32(start[lengthSize:]))
		x := c.oldest()
		if x == nil || x.correlation != correlation || length < responseHeaderSize-lengthSize {
			return badResponse("it matches no request; check that kafka.tls matches the brokers' listener")
		}
		c.brokerResponded.Store(true)
		triedLogin = triedLogin || x.key == kmsg.SASLHandshake
		if err := c.relayResponse(x, responses, lengthSize+int(length)); err != nil {
			return err
		}
		for {
			x = c.advance(&c.awaited, (*exchange).local)
			c.leave()
			if x == nil {
				break
			}
			if err := c.respondLocally(x); err != nil {
				return err
			}
		}
	}
}

// explainEarlyClose adds a hint to err if the broker closed the connection of a client that has not logged in.
// The broker gives no reason, and the operator may have expected the gateway's credentials to cover its clients.
func (c *conn) explainEarlyClose(err error) error {
	// A broker that requires a client certificate may close the connection before the first request is queued.
	if c.authenticated.Load() || c.brokerResponded.Load() && c.oldest() == nil || c.proxy.options.Brokers.Principal() == client.Anonymous {
		return err
	}
	return &connError{"the broker closed the connection of a client that did not log in; " +
		"give the client its own SASL credentials, or set proxy.borrow_gateway_identity", err}
}

// explainWriteError is explainEarlyClose for a closed connection that a write notices first.
func (c *conn) explainWriteError(err error) error {
	if c.brokerResponded.Load() || !hungUp(err) && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return c.explainEarlyClose(err)
}

func (c *conn) relayResponse(x *exchange, responses *bufio.Reader, size int) error {
	if !x.allowedBeforeLogin() && x.internal == nil {
		c.authenticated.Store(true)
	}
	if x.internal == nil && x.key != kmsg.ApiVersions && !namesBrokers(x.key) {
		if err := c.client.SetWriteDeadline(time.Now().Add(c.proxy.options.Limits.IdleTimeout)); err != nil {
			return err
		}
		return relay(c.client, responses, c.broker, size)
	}
	if size <= readerSize {
		frame, err := responses.Peek(size)
		if err != nil {
			return err
		}
		if err := c.rewriteResponse(x, frame); err != nil {
			return err
		}
		_, err = responses.Discard(size)
		return err
	}
	purpose := budget.Response
	if x.key == kmsg.ShareFetch {
		purpose = budget.Fetched
	}
	frame, err := c.proxy.budget.Take(c.ctx, purpose, size)
	if err != nil {
		return err
	}
	defer frame.Release()
	if _, err := io.ReadFull(responses, frame.Bytes); err != nil {
		return err
	}
	frame.Charge(size) // The rewritten response takes as much memory again.
	return c.rewriteResponse(x, frame.Bytes)
}

func (c *conn) rewriteResponse(x *exchange, frame []byte) error {
	if x.internal != nil {
		if err := decodeResponse(x.internal.response, x.version, bytes.Clone(frame)); err != nil {
			return err
		}
		x.internal.done.Store(true)
		return nil
	}
	if x.produce != nil {
		return c.respondToProduce(x.produce, frame)
	}
	response := x.key.Response()
	version := x.version
	if x.key == kmsg.ApiVersions && refusesVersion(frame) {
		version = 0
	}
	if err := decodeResponse(response, version, frame); err != nil {
		return err
	}
	if versions, ok := response.(*kmsg.ApiVersionsResponse); ok {
		clampVersions(versions)
	} else if !c.rewriteAddresses(response) {
		return c.write(frame)
	}
	return c.write(encodeResponse(response, x.correlation))
}

func (c *conn) respondLocally(x *exchange) error {
	if x.produce != nil {
		return c.respondToProduce(x.produce, nil)
	}
	return c.write(encodeResponse(x.response, x.correlation))
}

func (c *conn) write(frame []byte) error {
	if err := c.client.SetWriteDeadline(transferDeadline(len(frame))); err != nil {
		return err
	}
	_, err := c.client.Write(frame)
	return err
}

// taggedHeader reports whether tagged fields (KIP-482) follow a response's correlation id. An ApiVersions
// response never has them, so that every client can read it.
func taggedHeader(response kmsg.Response) bool {
	return response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16()
}

// decodeResponse decodes frame into response, whose byte slices then point into frame.
func decodeResponse(response kmsg.Response, version int16, frame []byte) error {
	response.SetVersion(version)
	r := kbin.Reader{Src: frame[responseHeaderSize:]}
	if taggedHeader(response) {
		skipTags(&r)
	}
	if err := response.ReadFrom(r.Src); err != nil {
		return badResponse("%s version %d: %w", kmsg.NameForKey(response.Key()), version, err)
	}
	return nil
}

func encodeResponse(response kmsg.Response, correlation int32) []byte {
	frame := kbin.AppendInt32(make([]byte, lengthSize, 256), correlation)
	if taggedHeader(response) {
		frame = append(frame, 0)
	}
	frame = response.AppendTo(frame)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-lengthSize))
	return frame
}
