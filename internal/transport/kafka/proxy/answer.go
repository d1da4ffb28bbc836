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
const answerHeadSize = 8

// relayResponses passes the broker's responses to the client until either connection fails.
func (c *conn) relayAnswers() error {
	answers := bufio.NewReaderSize(c.broker, readerSize)
	triedLogin := false
	for {
		start, err := answers.Peek(answerHeadSize)
		if err != nil && !triedLogin {
			return c.explainTurningAway(err)
		}
		if err != nil {
			return err
		}
		length, correlation := int32(binary.BigEndian.Uint32(start)), int32(binary.BigEndian.Uint32(start[lengthSize:]))
		x := c.oldest()
		if x == nil || x.correlation != correlation || length < answerHeadSize-lengthSize {
			return badAnswer("it matches no request; check that kafka.tls matches the brokers' listener")
		}
		c.heard.Store(true)
		triedLogin = triedLogin || x.key == kmsg.SASLHandshake
		if err := c.relayAnswer(x, answers, lengthSize+int(length)); err != nil {
			return err
		}
		for {
			x = c.advance(&c.awaited, (*exchange).local)
			c.leave()
			if x == nil {
				break
			}
			if err := c.answerLocally(x); err != nil {
				return err
			}
		}
	}
}

// explainEarlyClose adds a hint to err if the broker closed the connection of a client that has not logged in.
// The broker gives no reason, and the operator may have expected the gateway's credentials to cover its clients.
func (c *conn) explainTurningAway(err error) error {
	// A broker that requires a client certificate may close the connection before the first request is queued.
	if c.proven.Load() || c.heard.Load() && c.oldest() == nil || c.proxy.options.Brokers.Principal() == client.Anonymous {
		return err
	}
	return &fault{"the broker closed the connection of a client that did not log in; " +
		"give the client its own SASL credentials, or set proxy.borrow_gateway_identity", err}
}

// explainWriteError is explainEarlyClose for a closed connection that a write notices first.
func (c *conn) explainWrite(err error) error {
	if c.heard.Load() || !hungUp(err) && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return c.explainTurningAway(err)
}

func (c *conn) relayAnswer(x *exchange, answers *bufio.Reader, size int) error {
	if !x.opening() && x.question == nil {
		c.proven.Store(true)
	}
	if x.question == nil && x.key != kmsg.ApiVersions && !namesBrokers(x.key) {
		if err := c.client.SetWriteDeadline(time.Now().Add(c.proxy.options.Limits.IdleTimeout)); err != nil {
			return err
		}
		return relay(c.client, answers, c.broker, size)
	}
	if size <= readerSize {
		frame, err := answers.Peek(size)
		if err != nil {
			return err
		}
		if err := c.rewriteAnswer(x, frame); err != nil {
			return err
		}
		_, err = answers.Discard(size)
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
	if _, err := io.ReadFull(answers, frame.Bytes); err != nil {
		return err
	}
	frame.Charge(size) // For the rewritten copy.
	return c.rewriteAnswer(x, frame.Bytes)
}

func (c *conn) rewriteAnswer(x *exchange, frame []byte) error {
	if x.question != nil {
		if err := decodeAnswer(x.question.response, x.version, bytes.Clone(frame)); err != nil {
			return err
		}
		x.question.answered.Store(true)
		return nil
	}
	if x.produce != nil {
		return c.answerProduce(x.produce, frame)
	}
	answer := x.key.Response()
	version := x.version
	if x.key == kmsg.ApiVersions && refusesVersion(frame) {
		version = 0
	}
	if err := decodeAnswer(answer, version, frame); err != nil {
		return err
	}
	if versions, ok := answer.(*kmsg.ApiVersionsResponse); ok {
		clampVersions(versions)
	} else if !c.rewriteAddresses(answer) {
		return c.write(frame)
	}
	return c.write(encodeAnswer(answer, x.correlation))
}

func (c *conn) answerLocally(x *exchange) error {
	if x.produce != nil {
		return c.answerProduce(x.produce, nil)
	}
	return c.write(encodeAnswer(x.answer, x.correlation))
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
func taggedHeader(answer kmsg.Response) bool {
	return answer.IsFlexible() && answer.Key() != kmsg.ApiVersions.Int16()
}

// decodeResponse decodes frame into response, whose byte slices then point into frame.
func decodeAnswer(answer kmsg.Response, version int16, frame []byte) error {
	answer.SetVersion(version)
	r := kbin.Reader{Src: frame[answerHeadSize:]}
	if taggedHeader(answer) {
		skipTags(&r)
	}
	if err := answer.ReadFrom(r.Src); err != nil {
		return badAnswer("%s version %d: %w", kmsg.NameForKey(answer.Key()), version, err)
	}
	return nil
}

func encodeAnswer(answer kmsg.Response, correlation int32) []byte {
	frame := kbin.AppendInt32(make([]byte, lengthSize, 256), correlation)
	if taggedHeader(answer) {
		frame = append(frame, 0)
	}
	frame = answer.AppendTo(frame)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-lengthSize))
	return frame
}
