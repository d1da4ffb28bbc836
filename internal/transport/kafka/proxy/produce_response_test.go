package proxy

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestNoRecordIsToldAnothersOffset(t *testing.T) {
	s := newSite(t).start("")
	client, err := kgo.NewClient(kgo.SeedBrokers(s.proxy.Addr()), kgo.DefaultProduceTopic("orders"), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ManualFlushing())
	s.must(err)
	defer client.Close()
	told := map[string]int64{}
	for _, keys := range [][]string{{"a", "B", "c"}, {"d", "e"}} {
		for _, key := range keys {
			value := `{"total":1}`
			if key == "B" {
				value = `{}`
			}
			client.Produce(t.Context(), kgo.KeyStringRecord(key, value), func(r *kgo.Record, err error) {
				if err != nil {
					t.Error(err)
				}
				told[string(r.Key)] = r.Offset
			})
		}
		s.must(client.Flush(t.Context()))
	}
	for key, offset := range told {
		if stored := s.read("orders"); offset >= 0 && string(stored[offset].Key) != key {
			t.Errorf("%s is told offset %d, which holds %s", key, offset, stored[offset].Key)
		}
	}
	if told["e"] != 3 {
		t.Errorf("a clean batch's record is told offset %d, want 3", told["e"])
	}
}

func TestAnUnknownOffsetIsMinusOneOnlyForClientsThatDoNotCountUpFromIt(t *testing.T) {
	s := newSite(t).start("")
	for software, want := range map[string]int64{"apache-kafka-java": -1, "librdkafka": -3} {
		c := s.dial()
		c.send(&kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: software, ClientSoftwareVersion: "1"}).receiveFrame()
		if got := c.send(produceTo("orders", plainProducer().batch("a B c"))).wantResponse(nil)[0].BaseOffset; got != want {
			t.Errorf("%s is told base offset %d, want %d", software, got, want)
		}
	}
}
