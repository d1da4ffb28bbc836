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

// The stories take real time, so only the tests of the command play them.
func TestScenes(t *testing.T) {
	d, err := Start(t.Context(), Options{Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	var accounts []Account
	for _, scene := range scenes() {
		account, err := d.play(t.Context(), scene)
		if err != nil || !account.balanced() {
			t.Fatalf("account %+v, error %v", account, err)
		}
		accounts = append(accounts, account)
	}

	for i, want := range []struct {
		failure string
		// causes maps owner, outcome and code to the field.
		causes map[string]string
	}{
		{"", map[string]string{}},
		{"", map[string]string{
			"payments diverted wrong_type": "total", "payments diverted unknown_field": "userId",
			"payments diverted malformed": "", "payments diverted missing_version": "",
		}},
		{"INVALID_RECORD", map[string]string{"finance rejected constraint": "amount"}},
	} {
		a, causes := accounts[i], map[string]string{}
		for _, c := range a.Causes {
			causes[c.Owner+" "+c.Outcome+" "+string(c.Violation.Code)] = c.Violation.Field
		}
		if a.Landed != a.Sent-a.Bad || a.DeadLetters != a.Bad || a.Failure != want.failure || !maps.Equal(causes, want.causes) {
			t.Errorf("account %+v, want %+v", a, want)
		}
	}

	d.Close()
	if _, err := os.Stat(d.Folder); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder outlives the demo: %v", err)
	}
}

func TestReckonNoticesFaults(t *testing.T) {
	s := &scene{topic: "t", producer: "p"}
	first, bad, last := s.add([]byte("1"), false), s.add([]byte("2"), true), s.add([]byte("3"), false)
	s.add([]byte("4"), false)
	s.records[3].err = kerr.InvalidRecord // Its producer knows, so it is not lost.
	letter := &kgo.Record{Key: bad.Key, Value: bad.Value, Headers: []kgo.RecordHeader{{Key: dlq.HeaderViolations, Value: []byte("[{}]")}}}
	altered, foreign := &kgo.Record{Key: last.Key, Value: []byte("x")}, &kgo.Record{Key: []byte("other")}

	type list = []*kgo.Record
	for name, test := range map[string]struct {
		landed, letters          list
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
		a, err := reckon(s, test.landed, test.letters)
		if err != nil || a.Lost != test.lost || a.Leaked != test.leaked || a.Disordered != test.disordered || a.balanced() != (name == "all is well") {
			t.Errorf("%s: account %+v, error %v", name, a, err)
		}
	}
}
