package proxy

import (
	"fmt"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/config"
)

// visitEndpoints calls visit for each struct in v that has a host and a port.
// With fill, it gives each list an element first.
func visitEndpoints(v reflect.Value, fill bool, visit func(host, port reflect.Value)) {
	switch v.Kind() { //nolint:exhaustive // Nothing else holds a struct.
	case reflect.Slice:
		if fill && v.CanSet() {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		for i := range v.Len() {
			visitEndpoints(v.Index(i), fill, visit)
		}
	case reflect.Struct:
		if host, port := v.FieldByName("Host"), v.FieldByName("Port"); host.IsValid() && port.IsValid() {
			visit(host, port)
		}
		for i := range v.NumField() {
			visitEndpoints(v.Field(i), fill, visit)
		}
	}
}

// A newer kmsg that brings another address fails here.
func TestNoServedResponseKeepsABrokersAddress(t *testing.T) {
	s := newSite(t).start("")
	c := &conn{proxy: s.proxy, socket: s.dial().socket}
	checked := 0
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		// Streams lists its own instances. kmsg writes Fetch's addresses in
		// every tagged version, but brokers do so only from 16.
		if key == kmsg.StreamsGroupHeartbeat || key == kmsg.StreamsGroupDescribe || key == kmsg.Fetch && maxVersion(key) < 16 {
			continue
		}
		for version := int16(0); version <= maxVersion(key); version++ {
			response := key.Response()
			response.SetVersion(version)
			visitEndpoints(reflect.ValueOf(response).Elem(), true, func(host, _ reflect.Value) { host.SetString("broker.internal") })
			if !strings.Contains(string(response.AppendTo(nil)), "broker.internal") {
				continue
			}
			checked++
			if namesBrokers(key) {
				c.rewriteAddresses(response)
			}
			if strings.Contains(string(response.AppendTo(nil)), "broker.internal") {
				t.Errorf("%s version %d shows a broker's address", key.Name(), version)
			}
		}
	}
	if checked < 25 {
		t.Errorf("only %d responses had an address to check", checked)
	}
}

func TestEachAdvertisedAddressLeadsToItsBroker(t *testing.T) {
	s := newSite(t, kfake.NumBrokers(3)).start("")
	_, _, err := s.cluster.AddNode(7, 0)
	s.must(err)
	brokers := s.dial().send(&kmsg.MetadataRequest{Version: 12}).receive().(*kmsg.MetadataResponse).Brokers
	if len(brokers) != 4 {
		t.Fatalf("the brokers are %+v, want four", brokers)
	}
	addresses := map[int32]string{}
	for _, b := range brokers {
		addresses[b.NodeID] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
	}
	for id, address := range addresses {
		s.must(s.cluster.MoveTopicPartition("clicks", 0, id))
		if slices.Contains(s.cluster.ListenAddrs(), address) {
			t.Fatalf("broker %d is advertised at its own address", id)
		}
		for other, through := range addresses {
			response := s.dialAt(through).send(produceTo("clicks", plainProducer().batch("a"))).receive().(*kmsg.ProduceResponse)
			if code := response.Topics[0].Partitions[0].ErrorCode; (code == 0) != (other == id) {
				t.Fatalf("with leader %d, the address of %d responds with %v", id, other, kerr.ErrorForCode(code))
			}
			if other != id && !slices.ContainsFunc(response.Brokers, func(b kmsg.ProduceResponseBroker) bool {
				return b.NodeID == id && fmt.Sprintf("%s:%d", b.Host, b.Port) == address
			}) {
				t.Errorf("the refusal names the leader as %+v, want %s", response.Brokers, address)
			}
		}
	}
}

// startOnFixedPorts tries ports until it finds a free range.
func (s *site) startOnFixedPorts() (port int, err error) {
	for range 50 {
		probe, err := net.Listen("tcp", "127.0.0.1:0")
		s.must(err)
		probe.Close()
		s.settings.Proxy.Listen = probe.Addr().String()
		if err := s.tryStart(""); err == nil || !strings.Contains(err.Error(), "--listen") {
			return portOf(probe), err
		}
	}
	s.Fatal("found no free range of ports")
	return 0, nil
}

func TestBrokerPortsFollowFromTheirIDs(t *testing.T) {
	s := newSite(t, kfake.NumBrokers(2))
	s.settings.Proxy.AdvertisedHost = "b{node}.example.com"
	port, err := s.startOnFixedPorts()
	s.must(err)
	// The ports are bound before any client has requested metadata.
	c := s.dialAt("127.0.0.1:" + strconv.Itoa(port+2))
	for _, b := range c.send(&kmsg.MetadataRequest{Version: 12}).receive().(*kmsg.MetadataResponse).Brokers {
		if got, want := fmt.Sprint(b.Host, b.Port), fmt.Sprintf("b%d.example.com%d", b.NodeID, port+1+int(b.NodeID)); got != want {
			t.Errorf("broker %d is at %s, want %s", b.NodeID, got, want)
		}
	}

	s.settings.Proxy.PortSpan = 1
	if _, err := s.startOnFixedPorts(); err == nil || !strings.Contains(err.Error(), "proxy.port_span") {
		t.Errorf("two brokers on one port give %v, want the remedy", err)
	}
}

func TestServerNamePicksTheBroker(t *testing.T) {
	d := directory{settings: config.Proxy{Routing: config.RoutingSNI, AdvertisedHost: "B-{node}0.example.com"}}
	for name, want := range map[string]int32{
		"b-120.example.com": 12, "B-00.Example.com": 0, "b-0.example.com": anyNode, "bootstrap.example.com": anyNode, "": anyNode,
		"b-10.example.org": anyNode, "b--10.example.com": anyNode,
	} {
		if got := d.route(nil, name); got != want {
			t.Errorf("%q leads to broker %d, want %d", name, got, want)
		}
	}
}
