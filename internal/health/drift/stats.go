package drift

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/health/profile"
)

// feature is a countable property of a field: it is present, it is null or absent, or its value has a given form. A
// form is the narrowest kind of a JSON value, such as int32 or uuid.
type feature string

const (
	present feature = "present"
	missing feature = "missing"

	formInt32     feature = "int32"
	formInt64     feature = "int64"
	formInteger   feature = "integer"
	formNumber    feature = "number"
	formString    feature = "string"
	formUUID      feature = "uuid"
	formDate      feature = "date"
	formTimestamp feature = "timestamp"
	formLocal     feature = "local"
	formISO8601   feature = "iso8601"
	formBoolean   feature = "boolean"
	formObject    feature = "object"
	formArray     feature = "array"
)

var formTypes = map[feature]contract.Types{
	formInt32: contract.TypeInt32, formInt64: contract.TypeInt64, formInteger: contract.TypeInteger, formNumber: contract.TypeNumber,
	formString: contract.TypeString, formUUID: contract.TypeUUID, formDate: contract.TypeDate,
	formTimestamp: contract.TypeTimestamp, formLocal: contract.TypeTimestamp, formISO8601: contract.TypeTimestamp,
	formBoolean: contract.TypeBoolean, formObject: contract.TypeObject, formArray: contract.TypeArray,
}

// Each of these families holds types that JSON writes in the same way.
const (
	wholes  = contract.TypeInt32 | contract.TypeInt64 | contract.TypeInteger
	numbers = wholes | contract.TypeNumber
	texts   = contract.TypeString | contract.TypeUUID | contract.TypeDate | contract.TypeTimestamp
	objects = contract.TypeObject | contract.TypeMap
)

// fieldOf returns the narrowest contract field that accepts values of the given forms.
func fieldOf(forms ...feature) *contract.Field {
	f := &contract.Field{}
	for _, form := range forms {
		f.Types |= formTypes[form]
	}
	if slices.Contains(forms, formISO8601) {
		f.TimeFormat = contract.TimeISO8601
	} else if slices.Contains(forms, formLocal) {
		f.TimeFormat = contract.TimeLocal
		if slices.Contains(forms, formTimestamp) {
			f.Types |= contract.TypeString
		}
	}
	return simplifyTypes(f)
}

// simplifyTypes removes each type of f that a wider type of f includes.
func simplifyTypes(f *contract.Field) *contract.Field {
	for _, wider := range [][2]contract.Types{
		{contract.TypeNumber, numbers}, {contract.TypeInteger, wholes}, {contract.TypeInt64, wholes}, {contract.TypeString, texts},
	} {
		if f.Types&wider[0] != 0 {
			f.Types = f.Types&^wider[1] | wider[0]
		}
	}
	if f.Types&contract.TypeTimestamp == 0 {
		f.TimeFormat, f.Zone = "", ""
	}
	return f
}

// location is a field's parent path and key. Key is false for the record itself, array items and map values.
type location struct {
	Parent string `json:"Parent,omitempty"`
	Name   string `json:"Name,omitempty"`
	Key    bool   `json:"Key,omitempty"`
}

// windowStats maps each path in a window of records to its statistics.
type windowStats map[string]*fieldStats

type fieldStats struct {
	location
	node *profile.Node
	// weight is the number of records that each examined record represents.
	weight float64
	// position orders the field among its siblings.
	position int
	// count includes explicit nulls.
	count, nulls int64
	forms        map[feature]int64
	// offsets counts timestamps by their UTC offset.
	offsets map[string]int64
	// size holds the quartiles of the absolute values of the numbers, leaving out zeros.
	size spread
	// lag holds the 10th, 50th and 90th percentiles of the time from a timestamp to its record's arrival, in minutes.
	lag spread
	// units counts the numbers that could be Unix times.
	units map[contract.TimeFormat]int64
	// values counts each distinct string. It is nil if the strings are too many or too long.
	values map[string]int64
}

type spread struct {
	samples        int64
	low, mid, high float64
}

// noStats is the statistics of a path that is not in the window.
var noStats = &fieldStats{node: &profile.Node{}, weight: 1}

func (s windowStats) at(path string) *fieldStats { return cmp.Or(s[path], noStats) }

// chances returns how often the field could have been present.
func (s windowStats) chances(path string, p location) int64 {
	parent := s.at(p.Parent)
	switch {
	case !p.Key:
		return s.at(path).count
	case parent.node.Deep || parent.node.Folds(p.Name):
		return 0
	}
	return parent.forms[formObject]
}

// examined converts an estimated count to the number of sampled records that the estimate is based on.
func (s windowStats) examined(count int64) int64 {
	return int64(math.Ceil(float64(count) / s.at("").weight))
}

// countOf returns how often a field had a feature, and how often it could have had it.
func (s windowStats) countOf(path string, p location, f feature) (count, of int64) {
	at := s.at(path)
	of = s.chances(path, p)
	switch f {
	case present:
		return at.count, of
	case missing:
		return of - at.count + at.nulls, of
	}
	return at.forms[f], at.count - at.nulls
}

// mergeAlias moves the statistics of the values sent under an alias to the field's own path.
func (s windowStats) mergeAlias(path string, p location, alias string) {
	other := fieldpath.Key(p.Parent, alias)
	if s[other] == nil {
		return
	}
	for _, from := range slices.Collect(maps.Keys(s)) {
		if !fieldpath.Within(from, other) {
			continue
		}
		moved, to := s[from], path+from[len(other):]
		delete(s, from)
		if from == other {
			moved.location = p
		} else {
			moved.Parent = path + moved.Parent[len(other):]
		}
		if own := s[to]; own != nil {
			moved.count, moved.nulls = moved.count+own.count, moved.nulls+own.nulls
			for form, count := range own.forms {
				moved.forms[form] += count
			}
		}
		s[to] = moved
	}
}

// noOffset is the offset name of a timestamp that was written without a UTC offset.
const noOffset = "none"

// statsOf extracts from a profile the statistics that drift detection uses.
func statsOf(p *profile.Profile) windowStats {
	s, paths := windowStats{}, map[*profile.Node]string{}
	weight := max(1, float64(p.Records)/float64(max(p.Examined, 1)))
	// If the Kafka timestamps are old too, the records were delayed in transit, so their lag says nothing about zones.
	timely := p.Lag.Quantile(0.5) <= maxLagSpread*time.Minute
	p.Root.Walk(func(path string, n, parent *profile.Node) {
		c := &n.Counts
		seen := &fieldStats{node: n, weight: weight, position: len(s), count: c.Written(), nulls: c.Null, forms: map[feature]int64{}}
		if parent != nil {
			seen.location = location{paths[parent], n.Name, n != parent.Items && n != parent.Values}
		}
		for i, count := range [...]int64{c.Int32, c.Int64, c.Integer, c.Number, c.String, c.UUID, c.Date, c.Timestamp, c.Local, c.ISO8601, c.Boolean, c.Object, c.Array} {
			if count > 0 {
				seen.forms[countedForms[i]] = count
			}
		}
		seen.addValues(timely)
		s[path], paths[n] = seen, path
	})
	return s
}

var countedForms = [...]feature{
	formInt32, formInt64, formInteger, formNumber, formString, formUUID, formDate, formTimestamp, formLocal, formISO8601, formBoolean, formObject, formArray,
}

func (s *fieldStats) addValues(timely bool) {
	n := s.node
	if n.Numbers != nil {
		sizes := profile.Histogram{}
		for _, b := range n.Numbers.Buckets {
			b.Mean = math.Abs(b.Mean)
			if b.Mean > 0 {
				sizes.Buckets = append(sizes.Buckets, b)
			}
		}
		slices.SortFunc(sizes.Buckets, func(a, b profile.Bucket) int { return cmp.Compare(a.Mean, b.Mean) })
		s.size = spread{int64(float64(sizes.Count()) / s.weight), sizes.Quantile(0.25), sizes.Quantile(0.5), sizes.Quantile(0.75)}
	}
	if len(n.Tokens) > 0 {
		s.values = map[string]int64{}
		for _, token := range n.Tokens {
			s.values[token.Text] = token.Count
		}
	}
	if n.Times == nil {
		return
	}
	s.units, s.offsets = n.Times.Units, map[string]int64{}
	for minutes, count := range n.Times.Offsets {
		s.offsets[profile.OffsetName(minutes)] = count
	}
	if n.Counts.Local > 0 {
		s.offsets[noOffset] = n.Counts.Local
	}
	lag := n.Times.Lag
	if mid := lag.Quantile(0.5).Minutes(); timely && math.Abs(mid) < profile.MaxLag {
		s.lag = spread{int64(float64(lag.Count()) / s.weight), lag.Quantile(0.1).Minutes(), mid, lag.Quantile(0.9).Minutes()}
	}
}

// unit returns a unit in which some of the numbers could be Unix times, or "" if there is none.
func (s *fieldStats) unit() contract.TimeFormat { return cmp.Or(slices.Sorted(maps.Keys(s.units))...) }

// fractional reports whether at least one of the numbers is known to have a fractional part.
func (s *fieldStats) fractional() bool {
	h := s.node.Numbers
	return h != nil && (h.Min != math.Trunc(h.Min) || h.Max != math.Trunc(h.Max) ||
		slices.ContainsFunc(h.Buckets, func(b profile.Bucket) bool { return b.Count == 1 && b.Mean != math.Trunc(b.Mean) }))
}
