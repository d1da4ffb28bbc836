package profile_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/health/profile"
)

func TestAFinderFindsTypesThatNeverShareAWindow(t *testing.T) {
	for key, needed := range map[string]int{"type": 1, "what": 3} {
		var finder profile.Finder
		by := contract.EventType{Field: key}
		for range 10 {
			finder.Add(profileOf(slices.Repeat([]string{`{"` + key + `":"placed","total":1}`}, 100)...))
			text, err := json.Marshal(&finder)
			finder = profile.Finder{}
			if err != nil || json.Unmarshal(text, &finder) != nil || finder.EventType == by {
				t.Fatalf("%v: %s", err, text)
			}
		}
		night := profileOf(slices.Repeat([]string{`{"` + key + `":"archived","shelf":1}`}, needed)...)
		finder.Add(night)
		archived := night.SplitBy(by)["archived"]
		if finder.EventType != by || fmt.Sprint(finder.Earlier) != "[placed]" || archived.Records != int64(needed) || archived.Root.Field("shelf") == nil {
			t.Errorf("by %s, the finder is %+v, and the type %+v", key, finder, archived)
		}
	}
}

func TestSplitsStayBounded(t *testing.T) {
	word := func(i int) string {
		return strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(i))
	}
	p := &profile.Profile{}
	for i := range 200 {
		keys := make([]string, 400)
		for k := range keys {
			keys[k] = `"k` + word(k) + `":[1]`
		}
		p.Add(profile.Record{Value: fmt.Appendf(nil, `{"type":"t%s","own%[1]s":1,%s}`, word(max(i-130, i%2)), strings.Join(keys, ","))})
	}
	p.Merge(&profile.Profile{})
	paths := 0
	for _, event := range p.Events {
		event.Root.Walk(func(string, *profile.Node, *profile.Node) { paths++ })
	}
	if len(p.Events) != 64 || paths > 17_000 || p.Untyped(p.EventType) != 6 {
		t.Errorf("%d types with %d paths, and %d records without one", len(p.Events), paths, p.Untyped(p.EventType))
	}
}
