package proxy

// SaslHandshake version 0 is refused, because the tokens that follow it have no Kafka header and no end marker.
// From version 1 on, tokens travel in SaslAuthenticate requests (KIP-152).

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/gate"
)

// identity is what the gateway knows about who the client is.
type identity struct {
	// own says that the client logs in with its own credentials.
	own bool
	// mechanism is set between a handshake and its first token, which names the user.
	mechanism string
	user      string
	// clientID is the last client id seen, and clientName is its cleaned form from gate.Name.
	clientID, clientName string
	// borrowed says that the connection is logged in as the gateway. It must log in again at renewAt, if set.
	borrowed bool
	renewAt  time.Time
}

// sender returns the producer name for records without a producer header: the SASL user, or else the client id.
func (id *identity) sender(clientID []byte) string {
	if id.user != "" {
		return id.user
	}
	if string(clientID) != id.clientID {
		id.clientID, id.clientName = string(clientID), gate.ProducerName(clientID)
	}
	return id.clientName
}

// login forwards a client's SASL request unchanged, and notes the user name in it. If the name is false, the
// broker closes the connection. The request is streamed outside the memory budget, because anybody can send half
// of one and stall.
func (c *conn) login(h requestHeader) error {
	if h.key == kmsg.SASLHandshake && h.version == 0 {
		refusal := kmsg.NewPtrSASLHandshakeResponse()
		refusal.ErrorCode = kerr.UnsupportedVersion.Code
		return errors.Join(c.respondInstead(h, refusal),
			badRequest("SaslHandshake version 0 is not served; set the client to use Kafka 1.0 or later"))
	}
	start, err := c.requests.Peek(min(h.size, readerSize))
	if err != nil {
		return err
	}
	r := kbin.Reader{Src: start[requestHeaderSize:]}
	r.NullableString() // The client id.
	id := &c.identity
	switch {
	case h.key == kmsg.SASLHandshake:
		id.own, id.mechanism = true, gate.ProducerName([]byte(r.String()))
	case h.version < 2:
		r.Int32() // The token's length.
		id.noteToken(r.Src)
	default:
		skipTags(&r)
		r.Uvarint()
		id.noteToken(r.Src)
	}
	return c.stream(h)
}

func (id *identity) noteToken(token []byte) {
	if id.mechanism != "" {
		id.user, id.mechanism = gate.ProducerName(userIn(id.mechanism, token)), ""
	}
}

// userIn returns the user name from the start of a login's first SASL token, or nil.
func userIn(mechanism string, token []byte) []byte {
	switch {
	case mechanism == "PLAIN": // RFC 4616: authzid NUL user NUL password
		if fields := bytes.SplitN(token, []byte{0}, 3); len(fields) == 3 {
			return fields[1]
		}
	case strings.HasPrefix(mechanism, "SCRAM-"): // RFC 5802: flag,authzid,n=user,r=nonce
		if fields := bytes.SplitN(token, []byte(","), 4); len(fields) == 4 && bytes.HasPrefix(fields[2], []byte("n=")) {
			return []byte(strings.NewReplacer("=2C", ",", "=3D", "=").Replace(string(fields[2][2:])))
		}
	case mechanism == "OAUTHBEARER": // RFC 7628, with a JSON Web Token
		_, bearer, _ := bytes.Cut(token, []byte("\x01auth="))
		if fields := bytes.SplitN(bearer, []byte("."), 3); len(fields) > 1 {
			return subjectIn(fields[1])
		}
	}
	return nil
}

// subjectIn returns the "sub" claim of a JSON Web Token. It decodes claim by claim, as the payload may be cut short.
func subjectIn(payload []byte) []byte {
	claims := json.NewDecoder(base64.NewDecoder(base64.RawURLEncoding, bytes.NewReader(bytes.TrimRight(payload, "="))))
	if opening, _ := claims.Token(); opening != json.Delim('{') {
		return nil
	}
	for {
		var value json.RawMessage
		name, err := claims.Token()
		if err != nil || claims.Decode(&value) != nil {
			return nil
		}
		var subject string
		if name == "sub" && json.Unmarshal(value, &subject) == nil {
			return []byte(subject)
		}
	}
}

// borrowLogin logs in as the gateway, if the operator allows that and the client does not log in itself. It logs
// in again before the broker's session expires (KIP-368).
func (c *conn) borrowLogin() error {
	id := &c.identity
	if !c.proxy.options.Settings.Borrow.SASL || id.own || id.borrowed && (id.renewAt.IsZero() || time.Now().Before(id.renewAt)) {
		return nil
	}
	began := time.Now()
	lifetime, err := c.loginAsGateway()
	if err != nil {
		return &connError{"closed a connection that cannot log in with the gateway's identity; check kafka.sasl", err}
	}
	id.borrowed, id.renewAt = true, time.Time{}
	if lifetime > 0 {
		id.renewAt = began.Add(lifetime / 2)
	}
	return nil
}

func (c *conn) loginAsGateway() (lifetime time.Duration, err error) {
	mechanism := c.proxy.options.Brokers.Mechanism()
	offer, err := roundTrip[*kmsg.SASLHandshakeResponse](c, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: mechanism.Name()})
	if err != nil {
		return 0, err
	}
	if err := kerr.ErrorForCode(offer.ErrorCode); err != nil {
		return 0, fmt.Errorf("%w (the broker offers %q)", err, offer.SupportedMechanisms)
	}
	session, token, err := mechanism.Authenticate(c.ctx, c.broker.RemoteAddr().String())
	for done := false; err == nil && !done; {
		var reply *kmsg.SASLAuthenticateResponse
		if reply, err = roundTrip[*kmsg.SASLAuthenticateResponse](c, &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: token}); err != nil {
			break
		}
		if err = kerr.ErrorForCode(reply.ErrorCode); err == nil {
			lifetime = time.Duration(reply.SessionLifetimeMillis) * time.Millisecond
			done, token, err = session.Challenge(reply.SASLAuthBytes)
		}
	}
	return lifetime, err
}
