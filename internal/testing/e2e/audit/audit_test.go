package audit

import (
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// stored returns the records of one partition, using each character of keys as one record's key.
func stored(keys string) []*kgo.Record {
	var records []*kgo.Record
	for offset, key := range []byte(keys) {
		records = append(records, &kgo.Record{Key: []byte{key}, Value: []byte("v"), Offset: int64(offset)})
	}
	return records
}

func TestCompareNamesEachProblem(t *testing.T) {
	sent := []Record{
		{Key: []byte("a"), Value: []byte("v"), Want: InTopic},
		{Key: []byte("x"), Value: []byte("v"), Want: DeadLettered},
		{Key: []byte("e"), Value: []byte("v"), Want: Either},
		{Key: []byte("b"), Value: []byte("v"), Want: InTopic},
	}
	altered, gap, spread := stored("aeb"), stored("aeb"), stored("bae")
	altered[1].Value = []byte("w")
	gap[2].Offset++
	spread[1].Partition, spread[1].Offset = 1, 0
	spread[2].Partition, spread[2].Offset = 1, 1

	type faults = map[Problem][]string
	for name, test := range map[string]struct {
		topic, deadLetters []*kgo.Record
		want               faults
		repeats            int
	}{
		"all is well":            {stored("aeb"), stored("x"), faults{}, 0},
		"either is diverted":     {stored("ab"), stored("xe"), faults{}, 0},
		"order is per partition": {spread, stored("x"), faults{}, 0},
		"a dead letter repeats":  {stored("aeb"), stored("xx"), faults{}, 1},
		"nothing arrived":        {nil, nil, faults{Lost: {"a", "x", "e", "b"}}, 0},
		"duplicated":             {stored("aeba"), stored("x"), faults{Duplicated: {"a"}}, 0},
		"reordered":              {stored("bae"), stored("x"), faults{Reordered: {"a", "e"}}, 0},
		"leaked":                 {stored("axeb"), stored("x"), faults{Leaked: {"x"}}, 0},
		"diverted":               {stored("ae"), stored("xb"), faults{Diverted: {"b"}}, 0},
		"altered":                {altered, stored("x"), faults{Altered: {"e"}}, 0},
		"foreign":                {stored("aeby"), stored("xz"), faults{Foreign: {"y", "z"}}, 0},
		"a gap in the offsets":   {gap, stored("x"), faults{WrongOffset: {"b"}}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			got := Compare(sent, test.topic, test.deadLetters)
			if !reflect.DeepEqual(got, Report{test.want, test.repeats}) {
				t.Errorf("got %+v, want %v and %d repeats", got, test.want, test.repeats)
			}
			if (got.Err() == nil) != (len(test.want) == 0) {
				t.Errorf("Err() = %v", got.Err())
			}
		})
	}
}

func TestOrderIsPerProducer(t *testing.T) {
	var sent []Record
	for i, key := range []byte("abyz") {
		sent = append(sent, Record{Key: []byte{key}, Value: []byte("v"), Producer: i / 2})
	}
	if err := Compare(sent, stored("yazb"), nil).Err(); err != nil {
		t.Errorf("interleaved producers: %v", err)
	}
	if got := Compare(sent, stored("azby"), nil).Problems; !reflect.DeepEqual(got, map[Problem][]string{Reordered: {"y"}}) {
		t.Errorf("got %v, want y out of order", got)
	}
}
