package drift

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
)

const manyTypes = 15

// typedContract has a field of each type's own, and `amount`, which only the first two have.
var typedContract = func() string {
	text := "topic: orders\nversion: 1\nowner: payments\nfields: {type: string, order_id: int32}\nevent_type: {field: type}\nevents:\n"
	for i := range manyTypes {
		shared := map[bool]string{true: ", amount: number"}[i < 2]
		text += fmt.Sprintf("  %s: {fields: {%s_note: string%s}}\n", typeName(i), typeName(i), shared)
	}
	return text + "consumers: [{name: ledger, owner: finance, fields: [amount]}]\n"
}()

func typeName(i int) string { return "kind_" + string(rune('a'+i)) }

// sendTypes flushes count records, which take the given types in turn, or else all types. replace holds pairs of old
// and new text.
func (f *feed) sendTypes(count int, types []int, replace ...string) {
	p, replacer := f.newProfile(), strings.NewReplacer(replace...)
	f.now = f.now.Add(time.Minute)
	for n := range count {
		i := n % manyTypes
		if types != nil {
			i = types[n%len(types)]
		}
		text := fmt.Sprintf(`{"type":%q,"order_id":%d,"%s_note":"a note"`, typeName(i), 100+n, typeName(i))
		if i < 2 {
			text += fmt.Sprintf(`,"amount":%d.5`, (1+99*i)*(10+n%7))
		}
		p.Add(profile.Record{Value: []byte(replacer.Replace(text + "}")), Arrival: f.now})
	}
	f.add(p)
}

// withAndWithoutEvents runs a test on a settled topic of 15 types, without a contract and with one.
func withAndWithoutEvents(t *testing.T, test func(*feed)) {
	for name, text := range map[string]string{"learned": "", "declared": typedContract} {
		t.Run(name, func(t *testing.T) {
			f := newFeed(t, 0, text)
			f.sendTypes(3000, nil)
			f.SetBaseline("1", "test", f.now)
			test(f.stored())
		})
	}
}

func (f *feed) wantTypes(at int, want ...int) {
	f.Helper()
	var names []string
	for _, i := range want {
		names = append(names, typeName(i))
	}
	if !slices.Equal(f.Events[at].EventTypes, names) {
		f.Fatalf("%s: the types are %v, want %v", f.Events[at], f.Events[at].EventTypes, names)
	}
}

func TestARunOfEachTypeIsNoDrift(t *testing.T) {
	withAndWithoutEvents(t, func(f *feed) {
		for i := range manyTypes {
			f.sendTypes(400, []int{i})
			f.sendTypes(60, []int{i, (i + 4) % manyTypes})
		}
		f.want("")
		if standings := f.Check(f.terms); len(standings) != manyTypes || standings[1].EventType != typeName(1) {
			f.Errorf("the check has %d standings", len(standings))
		}
	})
}

func TestAChangeInOneTypeNamesIt(t *testing.T) {
	for want, replace := range map[string][]string{
		"renamed amount amount_net open": {`"amount"`, `"amount_net"`},
		"removed kind_a_note open":       {`,"kind_a_note":"a note"`, ""},
		"type_changed kind_a_note open":  {`"a note"`, "7"},
	} {
		withAndWithoutEvents(t, func(f *feed) {
			f.sendTypes(50, []int{0}, replace...)
			for range 100 { // The other types say nothing about the change.
				f.sendTypes(40, []int{1, 2})
			}
			f.want(want)
			f.wantTypes(0, 0)
			if summary := f.Events[0].Finding().Summary; !strings.HasSuffix(summary, " in kind_a events from checkout") {
				f.Error(summary)
			}
			f.sendTypes(300, []int{0})
			f.want(strings.Replace(want, "open", "gone", 1))
		})
	}
}

func TestAChangeToACommonFieldIsOneEvent(t *testing.T) {
	rename := []string{`"order_id"`, `"order_ref_id"`}
	withAndWithoutEvents(t, func(f *feed) {
		f.sendTypes(100, []int{0, 1, 2, 3, 4}, rename...)
		f.want("renamed order_id order_ref_id open")
		f.wantTypes(0, 0, 1, 2, 3, 4)
		f.Accept(f.Events[0], "ann", f.now)
		for range 3 {
			f.stored().sendTypes(600, nil, rename...)
		}
		f.want("renamed order_id order_ref_id accepted")
		if f.terms.Contracts == nil { // Each baseline has followed, so the way back is a change too.
			f.sendTypes(600, nil)
			f.want("renamed order_id order_ref_id accepted; renamed order_ref_id order_id open")
		}
	})
}

func TestAcceptingAFieldOfSomeTypesSaysNothingOfTheOthers(t *testing.T) {
	withAndWithoutEvents(t, func(f *feed) {
		f.sendTypes(50, []int{0}, `"amount"`, `"amount_net"`)
		f.Accept(f.Events[0], "ann", f.now)
		f.sendTypes(50, []int{0, 1}, `"amount"`, `"amount_net"`)
		f.want("renamed amount amount_net accepted; renamed amount amount_net open")
		f.wantTypes(1, 1)
	})
}

func TestPairingCoversEveryTypeOfTheEvent(t *testing.T) {
	withAndWithoutEvents(t, func(f *feed) {
		f.sendTypes(300, nil, `"order_id"`, `"number"`)
		f.want("added number accepted; removed order_id open")
		if err := f.Pair(f.Events[1], "number", contractOf(f.terms, "1"), "ann", f.now); err != nil {
			f.Fatal(err)
		}
		f.Accept(f.Events[1], "ann", f.now)
		for range 3 {
			f.sendTypes(300, nil, `"order_id"`, `"number"`)
		}
		if slices.ContainsFunc(f.Events, func(c *TrackedEvent) bool { return c.State == Open }) {
			f.Error(f.events())
		}
	})
}

func TestTheLossOfTheDiscriminatorIsDrift(t *testing.T) {
	withAndWithoutEvents(t, func(f *feed) {
		for range 90 {
			f.sendTypes(30, nil, `"type"`, `"event_type"`)
		}
		f.want("renamed type event_type open")
	})
}

func TestANewTypeLearnsItsOwnBaseline(t *testing.T) {
	f := newFeed(t, 0, "")
	f.sendTypes(1200, []int{0})
	f.SetBaseline("1", "test", f.now)
	f.stored().sendTypes(1200, []int{2})
	f.want("")
	f.sendTypes(50, []int{0}, `"a note"`, "7") // The first type has kept its baseline.
	f.want("type_changed kind_a_note open")
	f.SetBaseline("1", "test", f.now, typeName(2))
	f.sendTypes(50, []int{2}, `"a note"`, "7")
	f.want("type_changed kind_a_note open; type_changed kind_c_note open")
	f.ResetBaseline("1", "test", f.now, typeName(0))
	f.want("type_changed kind_a_note gone; type_changed kind_c_note open")
}

func TestAMixedBaselineMovesOverQuietly(t *testing.T) {
	for name, text := range map[string]string{
		"no contract": "", "gains events": typedContract,
		"plain contract": "topic: orders\nversion: 1\nowner: payments\nfields: {type: string, order_id: int32, amount: {type: number, nullable: true},\n" +
			"  kind_a_note: {type: string, nullable: true}, kind_c_note: {type: string, nullable: true}}",
	} {
		t.Run(name, func(t *testing.T) {
			mixed := &profile.Profile{}
			for range 600 {
				mixed.Add(profile.Record{Value: []byte(`{"type":"kind_a","order_id":100,"kind_a_note":"a note","amount":12.5}`)})
				mixed.Add(profile.Record{Value: []byte(`{"type":"kind_c","order_id":100,"kind_c_note":"a note"}`)})
			}
			f := newFeed(t, 0, text)
			s := f.stateOf("1", f.now)
			s.Baseline.learn(statsOf(mixed))
			s.Records, s.Settled = mixed.Records, f.now
			for _, i := range []int{2, 2, 0, 0, 2} {
				f.stored().sendTypes(600, []int{i})
			}
			f.want("")
			if got := f.EventTypes("1"); len(got) != 2 {
				t.Errorf("the types are %v", got)
			}
		})
	}
}

func TestARuleSelectsAnEventType(t *testing.T) {
	f := newFeed(t, 0, typedContract+"policy:\n  drift_rules: [{event: kind_a, action: ignore}, {event: kind_b, action: accept}, {event: kind_d, action: pause}]")
	f.terms.Policy.Mode = contract.ModeEnforce
	const rename = "renamed order_id order_ref_id "
	for i, want := range []string{"", rename + "accepted", rename + "accepted; " + rename + "open"} {
		f.sendTypes(50, []int{i}, `"order_id"`, `"order_ref_id"`)
		f.want(want)
	}
	f.sendTypes(50, []int{3}, `"order_id"`, `"order_ref_id"`)
	f.wantTypes(1, 2, 3)
	if c := f.Events[1]; len(c.Paused) != 1 || c.Severity != incident.Critical {
		t.Errorf("%+v", c.Event)
	}
}

func TestTheNextVersionChangesTheRightEvents(t *testing.T) {
	next := func(f *feed) *contract.Contract {
		f.Accept(f.Events[0], "ann", f.now)
		c := parse(t, f.terms.Contracts[0].YAML())
		f.Amend(c)
		return parse(t, c.YAML())
	}
	f := newFeed(t, 0, typedContract+"rules: {positive: value.order_id > 0}")
	f.sendTypes(50, []int{0}, `"order_id"`, `"order_ref_id"`)
	if c := next(f); c.Root.Lookup("order_ref_id") == nil || c.Rules[0].Require != "value.order_ref_id > 0" {
		t.Errorf("a common field:\n%s", c.YAML())
	}
	f = newFeed(t, 0, typedContract)
	f.sendTypes(50, []int{0}, `"order_id"`, `"order_ref_id"`)
	f.sendTypes(50, []int{1})
	if c := next(f); c.Events[0].Root.Lookup("order_ref_id") == nil || c.Events[1].Root.Lookup("order_id") == nil {
		t.Errorf("a common field that one type keeps:\n%s", c.YAML())
	}
	f = newFeed(t, 0, typedContract)
	f.sendTypes(50, []int{0}, `"amount"`, `"amount_net"`)
	if c := next(f); c.Events[0].Root.Lookup("amount_net") == nil || c.Events[1].Root.Lookup("amount") == nil ||
		len(c.Consumers[0].Fields) != 2 || len(f.Events[0].Consumers) != 1 {
		t.Errorf("a field of one type:\n%s", c.YAML())
	}
}

func TestASchemaOfAnotherEventTypeIsNoDrift(t *testing.T) {
	placed, cancelled := avro(`{"name":"total","type":"int"}`), avro(`{"name":"reason","type":"string"}`)
	cancelled.Text = strings.Replace(cancelled.Text, "Order", "Cancelled", 1)
	for _, text := range []string{"", "format: avro\nevent_type: schema_name\nevents: {Order: {fields: {total: int32}}, Cancelled: {fields: {reason: string}}}"} {
		f := newSchemaFeed(t, text)
		for range 2 {
			f.write(placed, "\x02", 300)
			f.write(cancelled, "\x02a", 300)
		}
		f.want("")
		f.write(avro(`{"name":"total","type":"string"}`), "\x02a", 1)
		f.want("type_changed total open")
		if got := f.Events[0].InEvents(); got != "in Order events" {
			t.Errorf("the change is %q", got)
		}
	}
}

func TestEventTypesStayWithinTheirLimits(t *testing.T) {
	s, now := newVersionState(time.Time{}), time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	s.Types = map[string]*versionState{}
	for i := range contract.MaxEvents + 5 {
		one := newVersionState(now.Add(time.Duration(i) * time.Second))
		one.Producers["p"] = &producer{LastSeen: one.LastSeen, Closed: true, Paths: maxTypePaths / 10}
		s.Types[fmt.Sprint(i)] = one
	}
	s.evictTypes()
	if len(s.Types) != contract.MaxEvents || s.Types["4"] != nil || len(s.Types["494"].Producers) != 0 || len(s.Types["495"].Producers) != 1 {
		t.Errorf("%d types are left", len(s.Types))
	}
}

// repeat flushes count rounds of the given records, and stores the topic.
func (f *feed) repeat(count int, texts ...string) {
	f.now = f.now.Add(time.Minute)
	f.sendTexts(slices.Repeat(texts, count)...)
	f.stored()
}

func TestValuesThatMayBeDataDoNotNameEventTypes(t *testing.T) {
	f := newFeed(t, 0, "")
	f.repeat(300, `{"driver":"alice","van":1}`, `{"driver":"bob","bike":1}`)
	f.SetBaseline("1", "test", f.now)
	f.repeat(300, `{"driver":"alice","van":1}`)
	f.repeat(50, `{"driver":"bob","bike":"red"}`)
	f.want("type_changed bike open")
	if summary := f.Events[0].Finding().Summary; !strings.HasSuffix(summary, " in type-2 events from checkout") {
		t.Error(summary)
	}
}

func TestADeployIsNoEventType(t *testing.T) {
	f := newFeed(t, 0, "")
	f.repeat(600, `{"source":"shop","amount":1}`)
	f.SetBaseline("1", "test", f.now)
	for range 90 {
		f.repeat(50, `{"source":"checkout","amount_net":1}`)
	}
	if !strings.Contains(f.events(), "renamed amount amount_net open") {
		t.Errorf("the events are %q", f.events())
	}
}

// A replica that has not seen the earlier records takes the rename for a difference between two event types.
func TestARenameForOneValueOfATypeFieldStaysOpen(t *testing.T) {
	f := newFeed(t, 0, "")
	f.repeat(600, `{"type":"card","amount":1}`, `{"type":"cash","amount":1}`)
	f.SetBaseline("1", "test", f.now)
	var collector profile.Collector
	for range 90 {
		var batch profile.Batch
		var sampler profile.Sampler
		f.now = f.now.Add(time.Minute)
		sampler.Begin(&collector, &batch, profile.Source{}, f.now)
		for range 60 {
			sampler.Add([]byte(`{"type":"card","amount_net":1}`), -1, 0)
			sampler.Add([]byte(`{"type":"cash","amount":1}`), -1, 0)
		}
		collector.Commit(&batch, f.now)
		f.stored().add(collector.Drain(f.now, 0)[0].Profile)
	}
	f.want("renamed amount amount_net open")
}

func TestAProducerWithoutEventTypesHasABaseline(t *testing.T) {
	f := newFeed(t, 0, "")
	f.sendTypes(600, nil)
	f.producer = "legacy"
	f.repeat(600, `{"amount":1}`)
	f.SetBaseline("1", "test", f.now)
	for range 90 {
		f.repeat(50, `{"amount_net":1}`)
	}
	f.want("renamed amount amount_net open")
}

func TestASchemaWithANewVersionInItsNameIsCompared(t *testing.T) {
	for _, names := range [][2]string{{"Order", "OrderV2"}, {"shop.v1.Order", "shop.v2.Order"}} {
		for _, count := range []int{5, 300} {
			old, next := avro(`{"name":"total","type":"int"}`), avro(`{"name":"total","type":"string"}`)
			old.Text, next.Text = strings.Replace(old.Text, "Order", names[0], 1), strings.Replace(next.Text, "Order", names[1], 1)
			f := newSchemaFeed(t, "")
			f.write(old, "\x02", count)
			for range 90 {
				f.write(next, "\x02a", count)
			}
			f.want("type_changed total open")
		}
	}
}
