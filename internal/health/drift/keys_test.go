package drift

import (
	"slices"
	"strings"
	"testing"
)

func TestKeysThatMayBeValuesRaiseNoEvent(t *testing.T) {
	for name, text := range map[string]string{"with a contract": ordersContract, "without one": ""} {
		t.Run(name, func(t *testing.T) {
			f := settledFeed(t, 1, text)
			f.send(300, func(_ *feed, r record, _ int) record {
				return r.set("Jane Doe", "1").set("acct-987654321", "1").set("https://example.com/jane", "1").set("channel", "1")
			})
			f.want("added channel accepted")
			for _, standing := range f.Check(f.terms) {
				if slices.ContainsFunc(standing.Producers[0].Changes, func(c Checked) bool { return c.Field != "channel" }) {
					t.Errorf("the check shows %+v", standing.Producers[0].Changes)
				}
			}
		})
	}
}

func TestOnlySteadyHeadingsOfABaselineAreNamed(t *testing.T) {
	f := newFeed(t, 1, "")
	withKeys := func(value string) edit {
		return func(_ *feed, r record, n int) record {
			if n%10 == 0 {
				r = r.set("Jane Doe", "%s", value)
			}
			return r.set("Unit Price", "%s", value)
		}
	}
	f.send(1000, withKeys("1"))
	f.SetBaseline(f.version, "test", f.now)
	f.send(300, withKeys("true"))
	f.want(`type_changed ["Unit Price"] open`)
}

func TestANewHeadingBesideDeclaredOnesIsAField(t *testing.T) {
	f := newFeed(t, 1, "topic: orders\nversion: 1\nowner: payments\nfields: {Unit Price: number}\n")
	f.sendTexts(`{"Unit Price":1,"Sales Region":"north","jane@example.com":1}`)
	f.want(`added ["Sales Region"] accepted`)
}

func TestAdoptionLeavesOutKeysThatMayBeValues(t *testing.T) {
	f := newFeed(t, 1, "topic: orders\nversion: 1\nowner: payments\nfields: {id: int32}\npolicy: {unknown_fields: adopt}\n")
	f.sendTexts(`{"id":1,"Jane Doe":1,"scores":{"Jane Doe":7}}`)
	if len(f.Edits) != 1 || f.Edits[0].Field.Name != "scores" || f.Edits[0].Field.Fields != nil {
		t.Errorf("edits %+v, want scores without its keys", f.Edits)
	}
	next := parse(t, "topic: orders\nversion: 1\nowner: payments\nfields: {id: int32}\n")
	f.Amend(next)
	if text := next.YAML(); !strings.Contains(text, "scores") || strings.Contains(text, "Jane") {
		t.Errorf("the next version is:\n%s", text)
	}
}
