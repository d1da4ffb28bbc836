package proxy

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// referenceSlots decodes a Produce frame with kmsg.
func referenceSlots(t *testing.T, version int16, frame []byte) (slots []slot, acks int16) {
	request := kmsg.ProduceRequest{Version: version}
	r := kbin.Reader{Src: frame[requestHeaderSize:]}
	r.NullableString()
	if request.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	if err := cmp.Or(r.Complete(), request.ReadFrom(r.Src)); err != nil {
		t.Fatalf("kmsg refuses a request that was accepted: %v", err)
	}
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			slots = append(slots, slot{append([]byte{}, topic.Topic...), p.Partition, p.Records})
		}
	}
	slices.SortFunc(slots, func(a, b slot) int { return compareBatches(&partitionBatch{slot: a}, &partitionBatch{slot: b}) })
	return slots, request.Acks
}

func sampleProduce(version int16) []byte {
	request := produceTo("orders", []byte("first"), nil, []byte{})
	request.Topics = append(request.Topics, produceTo("clicks", []byte(strings.Repeat("x", 200))).Topics...)
	request.Version, request.TransactionID = version, new("transfer")
	request.Topics[0].UnknownTags.Set(5, []byte("tag"))
	return frameOf(request, 1)
}

func FuzzProduceDecoder(f *testing.F) {
	for version := int16(minProduceVersion); version <= maxProduceVersion; version++ {
		frame := sampleProduce(version)
		if err := (&produceRequest{exchange: exchange{requestHeader: requestHeader{version: version}}}).decode(frame); err != nil {
			f.Fatalf("version %d: %v", version, err)
		}
		f.Add(uint8(version-minProduceVersion), frame[requestHeaderSize:])
	}
	f.Fuzz(func(t *testing.T, offset uint8, body []byte) {
		var r produceRequest
		r.version = minProduceVersion + int16(offset)%(maxProduceVersion-minProduceVersion+1)
		frame := append(make([]byte, requestHeaderSize), body...)
		if r.decode(frame) != nil {
			return
		}
		var got []slot
		for _, p := range r.batches {
			got = append(got, p.slot)
		}
		for name, frame := range map[string][]byte{"sent": frame, "encoded again": bytes.Join(r.encode(frame, r.batches), nil)} {
			if want, acks := referenceSlots(t, r.version, frame); !reflect.DeepEqual(got, want) || acks != r.acks {
				t.Fatalf("decoded %v with acks %d, but kmsg finds %v with acks %d in the request as %s", got, r.acks, want, acks, name)
			}
		}
	})
}

func TestDecodingAllocatesNothing(t *testing.T) {
	var r produceRequest
	r.version = maxProduceVersion
	frame := sampleProduce(r.version)
	if got := testing.AllocsPerRun(10, func() {
		r.batches = r.batches[:0]
		if r.decode(frame) != nil {
			t.Fatal("the request is refused")
		}
	}); got != 0 {
		t.Errorf("decoding allocates %v times", got)
	}
}
