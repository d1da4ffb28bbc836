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

// facet is something that can be counted of a field: that it is there, that it
// is null or absent, or that its value has one form.
type facet string

const (
	present facet = "present"
	missing facet = "missing"

	formInt32     facet = "int32"
	formInt64     facet = "int64"
	formInteger   facet = "integer"
	formNumber    facet = "number"
	formString    facet = "string"
	formUUID      facet = "uuid"
	formDate      facet = "date"
	formTimestamp facet = "timestamp"
	formLocal     facet = "local"
	formBoolean   facet = "boolean"
	formObject    facet = "object"
	formArray     facet = "array"
)

var formTypes = map[facet]contract.Types{
	formInt32: contract.TypeInt32, formInt64: contract.TypeInt64, formInteger: contract.TypeInteger, formNumber: contract.TypeNumber,
	formString: contract.TypeString, formUUID: contract.TypeUUID, formDate: contract.TypeDate,
	formTimestamp: contract.TypeTimestamp, formLocal: contract.TypeTimestamp,
	formBoolean: contract.TypeBoolean, formObject: contract.TypeObject, formArray: contract.TypeArray,
}

// The types that JSON writes alike.
const (
	wholes  = contract.TypeInt32 | contract.TypeInt64 | contract.TypeInteger
	numbers = wholes | contract.TypeNumber
	texts   = contract.TypeString | contract.TypeUUID | contract.TypeDate | contract.TypeTimestamp
	objects = contract.TypeObject | contract.TypeMap
)

// fieldOf returns the tightest rule that takes values of these forms.
func fieldOf(forms ...facet) *contract.Field {
	f := &contract.Field{}
	for _, form := range forms {
		f.Types |= formTypes[form]
	}
	if slices.Contains(forms, formLocal) {
		f.TimeFormat = contract.TimeLocal
		if slices.Contains(forms, formTimestamp) {
			f.Types |= contract.TypeString
		}
	}
	return tidy(f)
}

// tidy drops the types that another of the field's includes.
func tidy(f *contract.Field) *contract.Field {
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

// place is where a field is. The record itself, an array's items and a map's values have no key.
type place struct {
	Parent string `json:"Parent,omitempty"`
	Name   string `json:"Name,omitempty"`
	Key    bool   `json:"Key,omitempty"`
}

// shape is what a run of records looked like, by path.
type shape map[string]*sight

// sight is what a run of records held at one path.
type sight struct {
	place
	node *profile.Node
	// weight is how many records each one that was examined stands for.
	weight float64
	// position orders it among its siblings.
	position int
	// count includes the written nulls.
	count, nulls int64
	forms        map[facet]int64
	// offsets counts timestamps by the offset that they were written with.
	offsets map[string]int64
	// size has the quartiles of numbers other than zero, without their sign.
	size spread
	// lag has the 10th, 50th and 90th percentile of arrival minus a timestamp, in minutes.
	lag spread
	// units counts the numbers that could be Unix times.
	units map[contract.TimeFormat]int64
	// values counts texts. It is nil if they are many, or long.
	values map[string]int64
}

type spread struct {
	samples        int64
	low, mid, high float64
}

// nothing stands for a path that a shape lacks.
var nothing = &sight{node: &profile.Node{}, weight: 1}

func (s shape) at(path string) *sight { return cmp.Or(s[path], nothing) }

// chances is how often a field could have been there.
func (s shape) chances(path string, p place) int64 {
	parent := s.at(p.Parent)
	switch {
	case !p.Key:
		return s.at(path).count
	case parent.node.Deep || parent.node.Folds(p.Name):
		return 0
	default:
		return parent.forms[formObject]
	}
}

// examined turns an estimated count into the number of records that it rests on.
func (s shape) examined(count int64) int64 { return int64(math.Ceil(float64(count) / s.at("").weight)) }

// tally counts a facet of a field, and its chances.
func (s shape) tally(path string, p place, f facet) (count, of int64) {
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

// unalias files what was sent under a field's other name under the field.
func (s shape) unalias(path string, p place, alias string) {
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
			moved.place = p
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

// noOffset stands for the offset of a timestamp that was written without one.
const noOffset = "none"

// observe reduces a profile to what drift is judged by.
func observe(p *profile.Profile) shape {
	s, paths := shape{}, map[*profile.Node]string{}
	weight := max(1, float64(p.Records)/float64(max(p.Examined, 1)))
	// If Kafka's timestamps are old too, the records were held up, and their lag says nothing.
	timely := p.Lag.Quantile(0.5) <= widestLag*time.Minute
	p.Root.Walk(func(path string, n, parent *profile.Node) {
		c := &n.Counts
		seen := &sight{node: n, weight: weight, position: len(s), count: c.Written(), nulls: c.Null, forms: map[facet]int64{}}
		if parent != nil {
			seen.place = place{paths[parent], n.Name, n != parent.Items && n != parent.Values}
		}
		for i, count := range [...]int64{c.Int32, c.Int64, c.Integer, c.Number, c.String, c.UUID, c.Date, c.Timestamp, c.Local, c.Boolean, c.Object, c.Array} {
			if count > 0 {
				seen.forms[countedForms[i]] = count
			}
		}
		seen.observeValues(timely)
		s[path], paths[n] = seen, path
	})
	return s
}

var countedForms = [...]facet{
	formInt32, formInt64, formInteger, formNumber, formString, formUUID, formDate, formTimestamp, formLocal, formBoolean, formObject, formArray,
}

func (s *sight) observeValues(timely bool) {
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

// unit is one that some of the numbers are Unix times in, or empty.
func (s *sight) unit() contract.TimeFormat { return cmp.Or(slices.Sorted(maps.Keys(s.units))...) }

// fractional reports whether a number is known not to be whole.
func (s *sight) fractional() bool {
	h := s.node.Numbers
	return h != nil && (h.Min != math.Trunc(h.Min) || h.Max != math.Trunc(h.Max) ||
		slices.ContainsFunc(h.Buckets, func(b profile.Bucket) bool { return b.Count == 1 && b.Mean != math.Trunc(b.Mean) }))
}
