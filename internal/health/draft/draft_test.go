package draft_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/jsonl"
	"contractgateway/internal/health/draft"
	"contractgateway/internal/health/profile"
	"contractgateway/validate"
)

const corpus = "../../../../shared/corpus"

var start = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

func profileOf(values ...string) *profile.Profile {
	p := &profile.Profile{}
	for _, value := range values {
		p.Add(profile.Record{Value: confluent.Payload([]byte(value))})
	}
	return p
}

func draftOf(t testing.TB, p *profile.Profile) (draft.Draft, *contract.Contract) {
	t.Helper()
	return draftWith(t, p, draft.Options{Owner: "o"})
}

func draftWith(t testing.TB, p *profile.Profile, options draft.Options) (draft.Draft, *contract.Contract) {
	t.Helper()
	drafts, err := draft.FromWindows([]profile.Window{{Key: profile.Key{Topic: "t"}, Profile: p}}, options)
	if err != nil {
		t.Fatal(err)
	}
	c, _, err := contract.Parse("draft.yaml", []byte(drafts[0].YAML))
	if err != nil {
		t.Fatal(err)
	}
	return drafts[0], c
}

// rejected counts the records that break c, and fails if the others break a null limit.
func rejected(t testing.TB, c *contract.Contract, values []string) (count int64) {
	t.Helper()
	v, err := validate.Compile(c, validate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var r validate.Result
	nulls := make([]validate.NullCount, len(v.NullFields()))
	for _, value := range values {
		if v.Validate(confluent.Payload([]byte(value)), &r) {
			r.AddNulls(nulls)
		} else if count++; count == 1 {
			t.Logf("%.200s: %s", value, r.Violations[0].Message)
		}
	}
	for i, f := range v.NullFields() {
		if f.MaxNull != nil && float64(nulls[i].Nulls) > *f.MaxNull*float64(nulls[i].Total) {
			t.Errorf("%s has nulls %v, over its limit of %v", f.Path, nulls[i], *f.MaxNull)
		}
	}
	return count
}

func repeated(count int, value func(i int) string) (values []string) {
	for i := range count {
		values = append(values, value(i))
	}
	return values
}

func same(count int, value string) []string { return slices.Repeat([]string{value}, count) }

func TestDrafts(t *testing.T) {
	for name, c := range map[string]struct {
		records []string
		want    []string
	}{
		"the largest int64":      {[]string{`{"id":9223372036854775807}`}, []string{"id: int64"}},
		"beyond int64":           {[]string{`{"id":9223372036854775807}`, `{"id":9223372036854775808}`}, []string{"id: integer"}},
		"3.0 suggests number":    {[]string{`{"q":3}`, `{"q":3.0}`}, []string{`q: number`}},
		"a huge exponent":        {[]string{`{"x":7e40000000}`, `{"x":-7e40000000}`}, []string{"x: number"}},
		"nulls alone":            {same(1000, `{"tip":null}`), []string{"the type is unknown", "tip: {type: any, nullable: true}"}},
		"nulls and one number":   {append(same(1000, `{"tip":null}`), `{"tip":1.5}`), []string{"tip: {type: number, nullable: true}"}},
		"a null SLA has room":    {append(same(980, `{"e":"a b"}`), same(20, `{}`)...), []string{"absent in 20 of 1,000 (2%)", "max_null: 9%"}},
		"no SLA from few":        {[]string{`{"e":1}`, `{"e":1}`, `{"e":1}`, `{"e":null}`}, []string{"e: {type: int64, nullable: true}"}},
		"uuid and date":          {[]string{`{"u":"7d444840-9dc0-11d1-b245-5ffdce74fad2","d":"2026-03-01"}`}, []string{"u: uuid", "d: date"}},
		"utc":                    {[]string{`{"at":"2026-03-01T10:00:00Z"}`}, []string{"at: {type: timestamp, zone: utc}"}},
		"another offset":         {[]string{`{"at":"2026-03-01T10:00:00.123456+02:00"}`}, []string{"offsets seen: +02:00", "at: timestamp"}},
		"an offset that is lost": {[]string{`{"at":"2026-03-01T10:00:00+02:00"}`, `{"at":"2026-03-01T10:00:00"}`}, []string{"at: string"}},
		"Unix times need a name": {[]string{`{"createdAt":1772359200000,"seat":1772359200}`}, []string{"createdAt: {type: timestamp, format: unix_ms}", "seat: int64"}},
		"an enum is suggested":   {append(same(20, `{"s":"paid"}`), same(20, `{"s":"true"}`)...), []string{`# could be enum: ["true", paid]` + "\n  s: string"}},
		"a range is suggested":   {repeated(50, func(i int) string { return fmt.Sprintf(`{"q":%d}`, i) }), []string{"# seen from 0 to 49\n  q: int64"}},
		"several types":          {[]string{`{"v":1}`, `{"v":"a"}`}, []string{"50% strings, 50% numbers", "v: [string, int64]"}},
		"a Confluent prefix":     {[]string{"\x00\x00\x00\x00\x07{\"a\":true}"}, []string{"a: boolean"}},
		"not JSON":               {[]string{"\x00\x00\x00\x00\x07\x02\x06abc", "a,b"}, []string{"format: opaque"}},
		"not objects":            {[]string{`[1]`, `{"a":1}`, `null`}, []string{"schema:"}},
		"churning keys": {
			repeated(5000, func(i int) string { return fmt.Sprintf(`{"cart":{"u%d":%d}}`, i, i%3) }),
			[]string{"cart:\n    type: map\n    # seen from 0 to 2\n    values: int64"},
		},
		"churning keys beside steady ones": {
			repeated(500, func(i int) string { return fmt.Sprintf(`{"id":%d,"k%d":1}`, i, i) }),
			[]string{"fields:\n  id: int64\npolicy:"},
		},
		"a vote is a name":          {[]string{`{"r":{"+1":1,"url":"a"}}`}, []string{`"+1": int64`}},
		"addresses are never names": {[]string{`{"to":{"a@example.com":1}}`}, []string{"to: {type: map, values: int64}"}},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				d, parsed := draftWith(t, profileOf(c.records...), draft.Options{Owner: "o", WithValues: true})
				for _, want := range c.want {
					if !strings.Contains(d.YAML, want) {
						t.Fatalf("no %q in:\n%s", want, d.YAML)
					}
				}
				if rejected(t, parsed, c.records) > 0 {
					t.Fatalf("it rejects its own records:\n%s", d.YAML)
				}
				slices.Reverse(c.records)
			}
		})
	}
}

func TestADraftCountsWhatNoContractCouldAccept(t *testing.T) {
	values := append(same(5, `{"a":1}`), `{"a":1,"\u0061":2}`, `{"a":`)
	d, c := draftOf(t, profileOf(values...))
	if got := rejected(t, c, values); got != 2 || d.Rejected != 2 || !strings.Contains(d.YAML, "would reject 2 records") {
		t.Errorf("it rejects %d and says %d:\n%s", got, d.Rejected, d.YAML)
	}
}

func TestVersionsAndCadence(t *testing.T) {
	// Two producers take turns, so the topic's cadence is half of each producer's.
	window := func(version, producer string, from time.Duration) profile.Window {
		p := &profile.Profile{}
		for i := range 200 {
			p.Add(profile.Record{Value: []byte(`{"a":1}`), Unversioned: version == "", Arrival: start.Add(from + time.Duration(i/4)*2*time.Hour)})
		}
		return profile.Window{Key: profile.Key{Topic: "t", Version: version, Producer: producer}, Profile: p}
	}
	drafts, err := draft.FromWindows([]profile.Window{window("2", "new", time.Hour), window("", "old", 0)}, draft.Options{Owner: "o"})
	if err != nil || len(drafts) != 2 {
		t.Fatal(drafts, err)
	}
	for i, d := range drafts {
		for _, want := range []string{fmt.Sprint("\nversion: ", i+1), "default_version: 1", "every: 1h"} {
			if !strings.Contains(d.YAML, want) {
				t.Errorf("no %q in:\n%s", want, d.YAML)
			}
		}
	}
	mislabelled := window("latest", "web", 0)
	mislabelled.Version = ""
	if drafts, err := draft.FromWindows([]profile.Window{mislabelled}, draft.Options{Owner: "o"}); err != nil || drafts[0].Rejected != 200 {
		t.Errorf("records whose header is no version give %v, %v", drafts, err)
	}
	if _, err := draft.FromWindows([]profile.Window{{Profile: &profile.Profile{}}}, draft.Options{Owner: "o"}); !errors.Is(err, draft.ErrNoRecords) {
		t.Errorf("a draft of nothing gives %v", err)
	}
}

var (
	someKeys    = []string{"a", "b", "at", "ts", "", "a.b", "<<", "true", "~", "1", "é\n", "type", "fields", "x@y", "\u2028#", strings.Repeat("k", 200)}
	someScalars = []string{
		`null`, `true`, `0`, `-1`, `3.0`, `1e400`, `4294967296`, `9223372036854775808`, `1772359200`, `1772359200000`, `1772359200.5`, `""`, `"a"`, `"a b"`,
		`"\u0061"`, `"2026-03-01"`, `"2026-03-01T10:00:00Z"`, `"2026-03-01T10:00:00-00:00"`, `"2026-03-01t10:00:00+05:30"`, `"2026-03-01 10:00:00"`,
		`"7d444840-9dc0-11d1-b245-5ffdce74fad2"`,
	}
)

// randomRecords draws from few keys and scalars, so that paths get all manner of mixtures.
func randomRecords(rng *rand.Rand) []string {
	keys, scalars := slices.Clone(someKeys), slices.Clone(someScalars)
	rng.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	rng.Shuffle(len(scalars), func(i, j int) { scalars[i], scalars[j] = scalars[j], scalars[i] })
	keys, scalars = keys[:1+rng.IntN(4)], scalars[:1+rng.IntN(3)]
	churn, anyRoot := rng.IntN(3) == 0, rng.IntN(6) == 0
	var value func(depth int) string
	value = func(depth int) string {
		var parts []string
		switch kind := rng.IntN(4 + 3*depth); {
		case kind < 2 || depth == 0 && !anyRoot:
			for _, key := range keys {
				if churn && rng.IntN(2) == 0 {
					key += fmt.Sprint(rng.IntN(99))
				}
				if quoted, _ := json.Marshal(key); rng.IntN(4) > 0 && depth < 4 {
					parts = append(parts, string(quoted)+": "+value(depth+1))
				}
			}
			return "{" + strings.Join(parts, " ,") + "}"
		case kind == 2:
			for range rng.IntN(3) {
				parts = append(parts, value(depth+1))
			}
			return "[ " + strings.Join(parts, ",") + "]"
		}
		return scalars[rng.IntN(len(scalars))]
	}
	return repeated(1+rng.IntN(60), func(int) string { return value(0) })
}

func TestADraftAcceptsItsRecordsInAnyOrderAndHoweverTheyWereSplit(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		values := randomRecords(rng)
		whole := profileOf(values...)
		rng.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		merged := &profile.Profile{}
		for part := range slices.Chunk(values, 1+rng.IntN(len(values))) {
			var stored profile.Profile
			if text, err := json.Marshal(profileOf(part...)); err != nil || json.Unmarshal(text, &stored) != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			merged.Merge(&stored)
		}
		for _, p := range []*profile.Profile{whole, merged} {
			if d, c := draftOf(t, p); rejected(t, c, values) != d.Rejected {
				t.Fatalf("seed %d: it rejects its own records:\n%s", seed, d.YAML)
			}
		}
	}
}

func FuzzDraft(f *testing.F) {
	f.Add(`{"a":[1,{"b":null}],"c":"2026-03-01"}`, `{"a":{},"\u0063":1e9}`)
	f.Add(strings.Repeat(`{"a":[`, 20)+`"]"`+strings.Repeat(`]}`, 20), `{"a":`)
	f.Fuzz(func(t *testing.T, first, second string) {
		if d, c := draftOf(t, profileOf(first, second)); rejected(t, c, []string{first, second}) != d.Rejected {
			t.Fatalf("it rejects its own records:\n%s", d.YAML)
		}
	})
}

func recordsIn(t *testing.T, path string) (values []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for reader := jsonl.NewReader(bytes.NewReader(text)); ; {
		record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return values
		} else if err != nil {
			t.Fatal(path, err)
		}
		values = append(values, string(record.Text))
	}
}

func needCorpus(t *testing.T) {
	t.Helper()
	if _, err := os.Stat(corpus); err != nil {
		t.Skip("the corpus is absent")
	}
}

func TestADraftAcceptsEachFileOfTheCorpus(t *testing.T) {
	needCorpus(t)
	files := 0
	err := filepath.WalkDir(corpus, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) == ".gz" { // `gateway draft` refuses compressed files.
			return err
		}
		files++
		values := recordsIn(t, path)
		d, c := draftOf(t, profileOf(values...))
		if isJSON := strings.HasSuffix(path, "json"); rejected(t, c, values) > 0 || isJSON != (c.Format == contract.FormatJSON) {
			t.Errorf("%s is drafted as:\n%.1000s", path, d.YAML)
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatal(files, err)
	}
}

func TestHalfOfTheEarthquakesPredictsTheOther(t *testing.T) {
	needCorpus(t)
	values := recordsIn(t, corpus+"/earthquakes.ndjson")
	first, second := values[:len(values)/2], values[len(values)/2:]
	d, c := draftOf(t, profileOf(first...))
	count := rejected(t, c, second)
	t.Logf("it rejects %d of %d", count, len(second))
	if 100*count > int64(len(second)) || c.Freshness == nil || c.Freshness.Every != time.Hour {
		t.Errorf("the draft is:\n%s", d.YAML)
	}
}

func TestADraftLeavesOutDataThatRelease1ProfiledAsAField(t *testing.T) {
	p := profileOf(slices.Repeat([]string{`{"a":1,"total":2}`}, 50)...)
	p.Root.Fields[0].Name = "acct-987654321"
	if d, _ := draftOf(t, p); strings.Contains(d.YAML, "987654321") || !strings.Contains(d.YAML, "total") {
		t.Errorf("the draft is\n%s", d.YAML)
	}
}

func TestADraftKnowsNanosecondsAndOtherOffsets(t *testing.T) {
	for record, want := range map[string]contract.TimeFormat{
		`{"ts": "2026-05-04T09:30:00.250+0000"}`: contract.TimeISO8601,
		`{"ts": 1777887000250000001}`:            contract.TimeUnixNs,
	} {
		_, c := draftOf(t, profileOf(record))
		f := c.Root.Fields[0]
		if f.Types != contract.TypeTimestamp || f.TimeFormat != want || rejected(t, c, []string{record}) > 0 {
			t.Errorf("%s gave %s in the format %q, want a timestamp in %q that accepts it", record, f.Types, f.TimeFormat, want)
		}
	}
}
