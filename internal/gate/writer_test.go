package gate_test

import (
	"context"
	"fmt"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/format"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
)

// oneSchema is a cache that knows only the id 1.
type oneSchema struct {
	file   *schema.File
	chosen string
}

func (s *oneSchema) Known(_ string, id confluent.ID) (schema.Entry, bool) {
	if id.Number != 1 {
		return schema.Entry{}, false
	}
	return schema.Entry{File: s.file}, true
}

func (s *oneSchema) Request(topic string, id confluent.ID) (schema.Entry, bool) {
	return s.Known(topic, id)
}

func (s *oneSchema) Failing() bool { return false }

func (s *oneSchema) Chose(_, _, version string) { s.chosen = version }

func (s *oneSchema) Resolve(context.Context, string, confluent.ID) (schema.Entry, error) {
	return schema.Entry{}, context.DeadlineExceeded
}

// rulesWithSchema returns three JSON versions, of which the cache's schema fits the first two.
func rulesWithSchema(t *testing.T, policy contract.Policy) (*gate.Rules, *oneSchema) {
	file, err := format.Parse(schema.Source{Format: schema.JSON, Text: `{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"],"additionalProperties":false}`})
	if err != nil {
		t.Fatal(err)
	}
	const text = "version: %d\nowner: payments\nfields: {%s: integer}\n"
	rules, cache := rulesOf(t, policy, fmt.Sprintf(text, 1, "n"), fmt.Sprintf(text, 2, "n"), fmt.Sprintf(text, 3, "other")), &oneSchema{file: file}
	rules.Schemas = cache
	return rules, cache
}

func TestChoiceOfVersionSurvivesADescription(t *testing.T) {
	fingerprints := map[uint64]bool{}
	for _, tc := range []struct {
		preferred          *contract.Version
		stored, want, told string
	}{
		{want: "2", told: "2"},
		{preferred: &contract.Version{Major: 1}, want: "1", told: "1"},
		{preferred: &contract.Version{Major: 3}, want: "2", told: "2"},
		{stored: "1", want: "1"},
		{stored: "9", want: "2", told: "2"},
	} {
		rules, cache := rulesWithSchema(t, contract.Policy{Mode: contract.ModeEnforce, DefaultVersion: tc.preferred})
		rules.SchemaVersions = map[string]string{cache.file.Schemas[0].Fingerprint(): tc.stored}
		fingerprints[rules.Fingerprint()] = true
		described, err := gate.FromDescription("orders", rules.Describe(), cache)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range []*gate.Rules{rules, described} {
			g, record := gate.Gate{StoresChoices: true}, gate.Record{Value: []byte("\x00\x00\x00\x00\x01" + `{"n":1}`)}
			counts := new(tally.Batch)
			allocations := testing.AllocsPerRun(10, func() {
				g.Begin(r, "checkout", now, counts)
				g.Judge(&record)
			})
			verdict := g.Judge(&record)
			if verdict.Action != gate.Pass || verdict.Version != tc.want || cache.chosen != tc.told || allocations > 0 {
				t.Errorf("%+v: got %+v with %v allocations, and stored %q", tc, verdict, allocations, cache.chosen)
			}
		}
	}
	if len(fingerprints) != 4 {
		t.Errorf("there are %d fingerprints, want one for each case but the retired choice", len(fingerprints))
	}
}

func TestSchemaThatIsNotLookedUp(t *testing.T) {
	rules, _ := rulesWithSchema(t, contract.Policy{Mode: contract.ModeEnforce})
	for want, g := range map[gate.Action]*gate.Gate{gate.Retry: {}, gate.Pass: {AlreadyPassed: true}, gate.Divert: {CannotRetry: true}} {
		var counts tally.Batch
		g.Begin(rules, "checkout", now, &counts)
		verdict := g.Judge(&gate.Record{Value: []byte("\x00\x00\x00\x00\x02{}")})
		if verdict.Action != want || verdict.Unchecked != (want == gate.Pass) || (len(counts.PerKey) == 0) != (want == gate.Retry) {
			t.Errorf("got %+v and the counts %+v, want action %d", verdict, counts.PerKey, want)
		}
	}
}

func TestUnresolvedRecordIsNoViolationOfItsProducer(t *testing.T) {
	rules, _ := rulesWithSchema(t, contract.Policy{Mode: contract.ModeEnforce})
	g, counts := gate.Gate{CannotRetry: true}, new(tally.Batch)
	g.Begin(rules, "checkout", now, counts)
	g.Judge(&gate.Record{Value: []byte("\x00\x00\x00\x00\x02{}")})
	var book tally.Aggregator
	book.Commit(counts, tally.Filtered, now)
	var backlog tally.Backlog
	backlog.Add(book.Drain(), now)
	got := backlog.Waiting()[0].Entries[0]
	if got.Diverted != 1 || got.Unresolved != 1 || len(got.Causes) > 0 {
		t.Errorf("the counts are %+v", got)
	}
}

func TestOpaqueFallbackYieldsOnlyToStoredAndExactMatches(t *testing.T) {
	const text = `{"type":"record","name":"Order","fields":[{"name":"n","type":"long"}]}`
	const exact, fitting = "version: 2\nowner: o\nformat: avro\nschema: " + text, "version: 2\nowner: o\nformat: avro\nfields: {n: integer}"
	file, err := format.Parse(schema.Source{Format: schema.Avro, Text: text})
	if err != nil {
		t.Fatal(err)
	}
	for _, preferred := range []*contract.Version{nil, {Major: 3}} {
		for _, tc := range []struct {
			contract, stored string
			id               byte
			want             string
		}{{exact, "", 1, "2"}, {fitting, "2", 1, "2"}, {fitting, "", 1, "3"}, {exact, "", 9, "3"}} {
			rules := rulesOf(t, contract.Policy{Mode: contract.ModeEnforce, DefaultVersion: preferred}, tc.contract, opaque)
			rules.Schemas, rules.SchemaVersions = &oneSchema{file: file}, map[string]string{file.Schemas[0].Fingerprint(): tc.stored}
			checker, cutShort := gate.NewChecker(rules), &gate.Message{Value: []byte{0, 0, 0, 0, tc.id}}
			err = checker.Resolve(t.Context(), cutShort)
			verdict := checker.Check("checkout", cutShort)
			if err != nil || verdict.Version != tc.want || verdict.Action.Blocks() != (tc.want == "2") {
				t.Errorf("%+v: got %+v, %v", tc, verdict, err)
			}
		}
	}
}

func TestValueIsNotTakenForAGUIDWithoutAContract(t *testing.T) {
	rules := rulesOf(t, contract.Policy{Mode: contract.ModeObserve})
	rules.Schemas = new(oneSchema)
	guid := []byte("\x01sixteen bytes ok")
	for want, record := range map[bool]*gate.Record{false: {Value: guid}, true: {Value: []byte{2}, SchemaID: guid}} {
		var lookups gate.Lookups
		err := lookups.Note(rules, record)
		if err != nil || lookups.HasIDs() != want {
			t.Errorf("%+v: looked up is %t, %v", record, lookups.HasIDs(), err)
		}
	}
}
