package demo

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/gate"
	"contractgateway/internal/server/demo/orders"
)

// scene is a fixed list of records that one producer sends to one topic.
type scene struct {
	title, topic, producer string
	records                []sample
	// oneByOne sends each record in its own batch, because a rejected record fails its whole batch.
	oneByOne bool
}

// sample is one record of a scene. Its key is unique in the demo.
type sample struct {
	*kgo.Record
	bad bool
	// err is the error that the producer got for this record, if any.
	err error
}

func (s *scene) add(value []byte, bad bool) *kgo.Record {
	record := &kgo.Record{
		Topic: s.topic, Key: []byte(s.producer + "/" + strconv.Itoa(len(s.records))), Value: value,
		Headers: versionOne(),
	}
	s.records = append(s.records, sample{Record: record, bad: bad})
	return record
}

func versionOne() []kgo.RecordHeader {
	return []kgo.RecordHeader{{Key: gate.VersionHeader, Value: []byte("1")}}
}

func scenes() []*scene { return []*scene{healthyOrders(), brokenOrders(), refunds(), rides()} }

func healthyOrders() *scene {
	s := &scene{title: "A healthy producer", topic: "orders", producer: "checkout-1.4"}
	generator := orders.New(1, 0)
	for range 1000 {
		s.add(generator.Next())
	}
	return s
}

func brokenOrders() *scene {
	s := &scene{title: "Its next release has bugs", topic: "orders", producer: "checkout-1.5"}
	generator := orders.New(2, 0.08)
	for i := range 1000 {
		order, bad := generator.Next()
		switch {
		case bad:
			s.add(order, true)
		case i%100 == 10:
			s.add(bytes.Replace(order, []byte(`"user_id":`), []byte(`"userId":`), 1), true)
		case i%250 == 20:
			s.add(order[:len(order)-1], true)
		case i%500 == 30:
			s.add(order, true).Headers = nil
		default:
			s.add(order, false)
		}
	}
	return s
}

func refunds() *scene {
	s := &scene{title: "A topic whose contract says `on_violation: reject`", topic: "refunds", producer: "support-desk", oneByOne: true}
	for i, amount := range []int{40, -25, 15} {
		s.add(fmt.Appendf(nil, `{"order_id":%d,"amount":%d,"reason":"late"}`, orders.FirstID+i, amount), amount < 0)
	}
	return s
}
