//go:build e2e

package safety

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/internal/transport/kafka/batch"
)

// A rawConn is a Kafka connection that sends only the requests that a test gives it. Unlike a client library, it
// never reconnects, retries, or checks its permissions with a Metadata request.
type rawConn struct{ net.Conn }

func connect(address string, secure *tls.Config) (rawConn, error) {
	var socket net.Conn
	var err error
	if secure == nil {
		socket, err = net.Dial("tcp", address)
	} else {
		socket, err = tls.Dial("tcp", address, secure)
	}
	if err != nil {
		return rawConn{}, err
	}
	return rawConn{socket}, socket.SetDeadline(time.Now().Add(2 * rig.Timeout))
}

func dial(t *testing.T, address string, secure *tls.Config) rawConn {
	t.Helper()
	w, err := connect(address, secure)
	rig.Must(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

func frame(request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("wire")).AppendRequest(nil, request, 0)
}

// receive reads the response to a request. The request must use a version without flexible encoding (KIP-482).
func (w rawConn) receive(request kmsg.Request) (kmsg.Response, error) {
	var head [8]byte
	if _, err := io.ReadFull(w, head[:]); err != nil {
		return nil, err
	}
	body := make([]byte, binary.BigEndian.Uint32(head[:])-4)
	if _, err := io.ReadFull(w, body); err != nil {
		return nil, err
	}
	response := request.ResponseKind()
	return response, response.ReadFrom(body)
}

// Request implements [kmsg.Requestor].
func (w rawConn) Request(_ context.Context, request kmsg.Request) (kmsg.Response, error) {
	if _, err := w.Write(frame(request)); err != nil {
		return nil, err
	}
	return w.receive(request)
}

// login authenticates with SASL, and returns the session lifetime that the broker grants, or zero if there is no
// limit.
func (w rawConn) login(ctx context.Context, mechanism sasl.Mechanism) (lifetime time.Duration, err error) {
	offer, err := (&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: mechanism.Name()}).RequestWith(ctx, w)
	if err == nil {
		err = kerr.ErrorForCode(offer.ErrorCode)
	}
	if err != nil {
		return 0, err
	}
	session, token, err := mechanism.Authenticate(ctx, "")
	for done := false; err == nil && !done; {
		var reply *kmsg.SASLAuthenticateResponse
		if reply, err = (&kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: token}).RequestWith(ctx, w); err != nil {
			break
		}
		err = kerr.ErrorForCode(reply.ErrorCode)
		if err == nil {
			lifetime = time.Duration(reply.SessionLifetimeMillis) * time.Millisecond
			done, token, err = session.Challenge(reply.SASLAuthBytes)
		}
	}
	return lifetime, err
}

func produceRequest(topic string, values ...string) *kmsg.ProduceRequest {
	var records [][]byte
	for _, value := range values {
		records = append(records, []byte(value))
	}
	return &kmsg.ProduceRequest{Version: 8, Acks: -1, TimeoutMillis: 60_000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.New(records, time.Now())}}},
	}}
}

// produce sends one batch to partition 0.
func (w rawConn) produce(topic string, values ...string) error {
	return produceError(w.Request(context.Background(), produceRequest(topic, values...)))
}

func produceError(response kmsg.Response, err error) error {
	if err != nil {
		return fmt.Errorf("%w: %w", errClosed, err)
	}
	return kerr.ErrorForCode(response.(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode)
}

var errClosed = errors.New("the connection gave no response")

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) || errors.Is(got, os.ErrDeadlineExceeded) {
		t.Errorf("%s: %v, want %v", what, got, want)
	}
}
