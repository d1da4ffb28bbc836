package demo

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"testing"

	"contractgateway/internal/gate/dlq"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// This test leaves out the stories, which take real time. The tests in cmd/gateway run them.
func TestScenes(t *testing.T) {
	d, err := Start(t.Context(), Options{Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	var results []SceneResult
	for _, scene := range scenes() {
		result, err := d.runScene(t.Context(), scene)
		if err != nil || !result.allAccountedFor() {
			t.Fatalf("account %+v, error %v", result, err)
		}
		results = append(results, result)
	}

	for i, want := range []struct {
		failure string
		// causes maps owner, version, outcome and code to the field.
		causes map[string]string
	}{
		{"", map[string]string{}},
		{"", map[string]string{
			"payments 1 diverted wrong_type": "total", "payments 1 diverted unknown_field": "userId",
			"payments 1 diverted malformed": "", "payments  diverted missing_version": "",
		}},
		{"INVALID_RECORD", map[string]string{"finance 1 rejected constraint": "amount"}},
		{"", map[string]string{"mobility 1 diverted constraint": "fare", "mobility 2 diverted constraint": "seats"}},
	} {
		a, causes := results[i], map[string]string{}
		for _, c := range a.Causes {
			causes[c.Owner+" "+c.Version+" "+c.Outcome+" "+string(c.Violation.Code)] = c.Violation.Field
		}
		if a.Written != a.Sent-a.Bad || a.DeadLetters != a.Bad || a.Failure != want.failure || !maps.Equal(causes, want.causes) {
			t.Errorf("account %+v, want %+v", a, want)
		}
	}

	d.Close()
	if _, err := os.Stat(d.Folder); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder outlives the demo: %v", err)
	}
}

func TestCompareRecordsNoticesFaults(t *testing.T) {
	s := &scene{topic: "t", producer: "p"}
	first, bad, last := s.add([]byte("1"), false), s.add([]byte("2"), true), s.add([]byte("3"), false)
	s.add([]byte("4"), false)
	s.records[3].err = kerr.InvalidRecord // The producer got an error for this record, so it does not count as lost.
	letter := &kgo.Record{Key: bad.Key, Value: bad.Value, Headers: []kgo.RecordHeader{{Key: dlq.HeaderViolations, Value: []byte("[{}]")}}}
	altered, foreign := &kgo.Record{Key: last.Key, Value: []byte("x")}, &kgo.Record{Key: []byte("other")}

	type list = []*kgo.Record
	for name, test := range map[string]struct {
		written, letters         list
		lost, leaked, disordered int
	}{
		"all is well":    {list{first, foreign, last}, list{letter, letter}, 0, 0, 0},
		"record lost":    {list{first}, list{letter}, 1, 0, 0},
		"record altered": {list{first, altered}, list{letter}, 1, 0, 0},
		"letter lost":    {list{first, last}, nil, 1, 0, 0},
		"leaked":         {list{first, bad, last}, list{letter}, 0, 1, 0},
		"repeated":       {list{first, last, last}, list{letter}, 0, 0, 1},
		"reordered":      {list{last, first}, list{letter}, 0, 0, 1},
	} {
		a, err := compareRecords(s, test.written, test.letters)
		if err != nil || a.Lost != test.lost || a.Leaked != test.leaked || a.Disordered != test.disordered || a.allAccountedFor() != (name == "all is well") {
			t.Errorf("%s: account %+v, error %v", name, a, err)
		}
	}
}
