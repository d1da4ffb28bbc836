package proxy

import (
	"crypto/tls"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestBadRequestsCloseOnlyTheirConnection(t *testing.T) {
	good := produceTo("orders", plainProducer().batch("a"))
	resized := func(frame []byte) []byte {
		binary.BigEndian.PutUint32(frame, uint32(len(frame)-lengthSize))
		return frame
	}
	whole := frameOf(good, 0)
	twice := produceTo("orders", plainProducer().batch("a"), plainProducer().batch("B"))
	twice.Topics[0].Partitions[1].Partition = 0
	for cause, request := range map[string][]byte{
		"HTTP was sent":                  []byte("GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"),
		"length of -1":                   {0xff, 0xff, 0xff, 0xff},
		"limits.max_request":             {0x7f, 0, 0, 0},
		"limits.max_request_before_auth": frameOf(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: make([]byte, 600<<10)}, 0)[:requestHeaderSize],
		"do not add up":                  resized(slices.Clone(whole[:len(whole)-5])),
		"cannot be read":                 resized(append(slices.Clone(whole), 0)),
		"twice":                          frameOf(twice, 0),
		"no record headers":              frameOf(&kmsg.ProduceRequest{Version: 2, Topics: good.Topics}, 0),
		"Produce version 13":             frameOf(&kmsg.ProduceRequest{Version: 13, Topics: good.Topics}, 0),
		"Fetch version 16":               frameOf(&kmsg.FetchRequest{Version: 16}, 0),
		"Envelope":                       frameOf(&kmsg.EnvelopeRequest{}, 0),
		"SaslHandshake version 0":        frameOf(&kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"}, 0),
	} {
		t.Run(cause, func(t *testing.T) {
			s := newSite(t).start("")
			bystander := s.dial()
			s.dial().sendBytes(request).wantClosed()
			s.awaitLog(cause)
			bystander.send(produceTo("orders", plainProducer().batch("b"))).wantResponse(nil)
			s.wantKeys("orders", "b")
		})
	}
}

func TestClientsOfAnotherProtocolAreToldInThatProtocol(t *testing.T) {
	s := newSite(t).start("")
	if page := s.dial().sendBytes([]byte("GET / HTTP/1.1\r\n\r\n")).wantClosed(); !strings.HasPrefix(page, "HTTP/1.1 400") {
		t.Errorf("an HTTP client got %q", page)
	}
	err := tls.Client(s.dial().socket, &tls.Config{ServerName: "localhost"}).Handshake()
	if err == nil || !strings.Contains(err.Error(), "protocol version") {
		t.Errorf("a TLS client got %v, want an alert", err)
	}
	s.awaitLog("set proxy.tls")
}

func TestVersionsAreThoseThatBothServe(t *testing.T) {
	c := newSite(t).start("").dial()
	offered := map[kmsg.Key][2]int16{}
	request := &kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: "test", ClientSoftwareVersion: "1"}
	for _, api := range c.send(request).receive().(*kmsg.ApiVersionsResponse).ApiKeys {
		offered[kmsg.Key(api.ApiKey)] = [2]int16{api.MinVersion, api.MaxVersion}
	}
	if offered[kmsg.Produce] != [2]int16{0, 12} || offered[kmsg.Fetch][1] != 15 || offered[kmsg.SASLHandshake] != [2]int16{0, 1} {
		t.Errorf("the versions offered are %v", offered)
	}

	request.Version = 99
	var refusal kmsg.ApiVersionsResponse
	c.must(decodeResponse(&refusal, 0, c.send(request).receiveFrame()))
	if refusal.ErrorCode != kerr.UnsupportedVersion.Code || refusal.ApiKeys[0].MaxVersion != request.MaxVersion() {
		t.Errorf("a version from the future got %+v", refusal)
	}

	response := kmsg.ApiVersionsResponse{ApiKeys: []kmsg.ApiVersionsResponseApiKey{{ApiKey: kmsg.DescribeQuorum.Int16()}, {ApiKey: 9999}}}
	clampVersions(&response)
	if len(response.ApiKeys) != 0 {
		t.Errorf("hidden and unknown APIs are offered: %+v", response.ApiKeys)
	}
}

func TestLargeMessagesStreamBothWays(t *testing.T) {
	s := newSite(t).start("")
	c := s.dial()
	value := []byte(strings.Repeat("0123456789", 90_000))
	c.send(produceTo("clicks", plainProducer().batchOf(kmsg.Record{Value: value}))).wantResponse(nil)

	fetch := kmsg.NewPtrFetchRequest()
	fetch.Version, fetch.MaxBytes, fetch.Rack = 12, 2<<20, strings.Repeat("r", 3*readerSize)
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.PartitionMaxBytes = 2 << 20
	fetch.Topics = []kmsg.FetchRequestTopic{{Topic: "clicks", Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	c.send(fetch, fetch)
	for range 2 {
		if got := c.receive().(*kmsg.FetchResponse).Topics[0].Partitions[0].RecordBatches; !strings.Contains(string(got), string(value)) {
			t.Fatalf("the fetch has %d bytes, without the record", len(got))
		}
	}
}

func TestShutdownFinishesRequestsInFlight(t *testing.T) {
	s := newSite(t).start("")
	busy, idle := s.dial(), s.dial()
	idle.send(&kmsg.MetadataRequest{Version: 9}).receive()
	came, release := s.holdProduce("orders")
	busy.send(produceTo("orders", plainProducer().batch("a")))
	<-came
	go s.proxy.Shutdown(t.Context())
	idle.wantClosed()
	release()
	busy.wantResponse(nil)
	busy.wantClosed()
}

func TestConnectionLimits(t *testing.T) {
	s := newSite(t)
	s.settings.Limits.MaxConnections = 1
	s.start("").dial().send(&kmsg.MetadataRequest{Version: 9}).receive()
	s.wantTurnedAway()
	s.awaitLog("limits.max_connections")

	s.settings.Limits.IdleTimeout = 10 * time.Millisecond
	s.start("").dial().wantClosed()
}

func TestUserIsFoundInEachMechanism(t *testing.T) {
	for _, test := range []struct{ mechanism, token, want string }{
		{"PLAIN", "admin\x00ann\x00secret", "ann"},
		{"PLAIN", "ann\x00secret", ""},
		{"SCRAM-SHA-512", "n,,n=a=2Cb=3Dc,r=nonce", "a,b=c"},
		{"OAUTHBEARER", "n,,\x01auth=Bearer e30.eyJzdWIiOiJhbm4ifQ.\x01\x01", "ann"},
		{"OAUTHBEARER", "n,,\x01auth=Bearer opaque\x01\x01", ""},
		{"OAUTHBEARER", "n,,\x01auth=Bearer e30.eyJhIjp7InN1YiI6IngifSwic3ViIjoiYW5uIiwiZ3JvdXBzIjpbImN1d", "ann"},
		{"GSSAPI", "\x00ann\x00secret", ""},
	} {
		if got := string(userIn(test.mechanism, []byte(test.token))); got != test.want {
			t.Errorf("%s %q names %q, want %q", test.mechanism, test.token, got, test.want)
		}
	}
}

func FuzzUserInToken(f *testing.F) {
	f.Add([]byte("\x00ann\x00secret"))
	f.Add([]byte("n,,n=ann,r=nonce"))
	f.Add([]byte("n,,\x01auth=Bearer e30.eyJzdWIiOiJhbm4ifQ.\x01\x01"))
	f.Fuzz(func(t *testing.T, token []byte) {
		for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "OAUTHBEARER"} {
			id := identity{mechanism: mechanism}
			id.noteToken(token)
			if len(id.user) > 3*128 || strings.ContainsRune(id.user, 0) {
				t.Errorf("%s gives the name %q", mechanism, id.user)
			}
		}
	})
}
