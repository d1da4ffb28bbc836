package server

import (
	"encoding/hex"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/sr"
)

func TestChangeEventsAreJudgedByTheirRows(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"json", "avro"} {
		t.Run(format, func(t *testing.T) {
			s := newSchemaSite(t, "")
			captured := func(name string) []string {
				text, err := os.ReadFile("../format/connect/testdata/" + name)
				s.must(err)
				return strings.Split(strings.TrimSpace(string(text)), "\n")
			}
			changes := captured("wrapped.jsonl")
			if format == "avro" {
				s.register(11, sr.TypeAvro, captured("orders.avsc")[0])
				changes = captured("orders.avro.hex")
				for i, line := range changes {
					payload, err := hex.DecodeString(line)
					s.must(err)
					changes[i] = framed(11, string(payload))
				}
			}
			s.write("contracts/orders.yaml", "topic: orders\nversion: 1\nowner: payments\nenvelope: debezium\nformat: "+format+"\npolicy: {default_version: 1}\n"+
				"fields: {ref: uuid, total: {type: decimal, scale: 2, max: 10}, placed: date, created: timestamp}\n")
			server := s.start()
			producer := s.client(server)
			// Only the snapshot's row has too high a total. The delete has an empty ref in its old row.
			s.must(s.send(producer, changes[1:]...))
			if err := s.send(producer, changes[0]); !errors.Is(err, kerr.InvalidRecord) {
				t.Errorf("the bad row gives %v, want it rejected", err)
			}
			s.wantStored(server, changes[1:]...)
			s.wantLetters(server, "1 constraint: total must be at most 10")
		})
	}
}
