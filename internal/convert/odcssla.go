package convert

import (
	"math/big"
	"regexp"

	"cmp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"

	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// slaKeys maps each supported ODCS service level to its key under `freshness`.
var slaKeys = map[string]string{"latency": "max_age", "ly": "max_age", "frequency": "every", "fy": "every", "freshness": "every"}

var cadences = map[string]string{"hourly": "1h", "daily": "1d", "weekly": "1w"}

// freshness converts the service levels of one ODCS object. c holds the object's converted fields.
func (im *importer) freshness(root, object *yamlfile.Node, c *contract.Contract, paths map[string]string) *mapping {
	var m mapping
	for _, sla := range root.Get("slaProperties").List() {
		property, element := word(sla.Get("property")), cmp.Or(get(sla, "element"), get(root, "slaDefaultElement"))
		name, key := "the service level "+sla.Get("property").Shown(), slaKeys[property]
		if property == "endoflife" {
			// A topic's last version cannot have a sunset, so only the extension sets one.
			end, err := time.Parse(time.RFC3339, textOf(sla.Get("value")))
			if err != nil || !end.Equal(c.Sunset) {
				im.warn(sla, name+" is not enforced; set `sunset` in the contract once the topic has a newer version")
			}
			continue
		}
		if key == "" {
			im.warn(sla, name+" is not enforced")
			continue
		}
		im.warnUnknownKeys(sla, slaEntryKeys)
		columns, applies := im.columns(root, object, element)
		if !applies {
			continue
		}
		length, problem := slaLength(sla)
		if problem == "" && m.values[key] != nil {
			problem = "an earlier one has set `" + key + "`"
		}
		if problem != "" {
			im.warn(sla, name+" is not enforced: "+problem)
			continue
		}
		m.set(key, out.Duration(length))
		if property == "freshness" { // ODCS freshness is the longest allowed silence, so it gets no grace.
			m.set("grace", out.Plain("0s"))
		}
		extended := get(sla, "valueExt")
		if !sameValue(extended, sla.Get("value")) {
			im.warn(extended, "`valueExt` is dropped, and `value` is the limit")
		}
		im.warn(get(sla, "schedule"), "`schedule` says when to check, and is dropped: the gateway checks all the time")
		for _, column := range columns {
			path := cmp.Or(paths[column], column)
			switch {
			case key != "max_age":
			case m.values["time_field"] == nil && givesAge(c, path):
				m.set("time_field", out.Quoted(path))
			default:
				im.warn(element, text.Quote(column)+" does not give a record's age: that takes one timestamp with a known zone, or else the Kafka timestamp")
			}
		}
	}
	return &m
}

// columns lists the properties of object that `element` names, and reports whether
// the service level applies to object.
func (im *importer) columns(root, object, element *yamlfile.Node) (columns []string, applies bool) {
	if element == nil {
		return nil, true
	}
	objects := dataObjects(root)
	for name := range strings.SplitSeq(textOf(element), ",") {
		name = strings.TrimSpace(name)
		column, ours := within(object, name)
		switch {
		case ours:
		case len(objects) == 1:
			column, ours = name, true
		case !slices.ContainsFunc(objects, func(other *yamlfile.Node) bool { _, ok := within(other, name); return ok }):
			im.warn(element, "no object has the element "+text.Quote(name)+", so its service level is not enforced")
		}
		applies = applies || ours
		if column != "" {
			columns = append(columns, column)
		}
	}
	return columns, applies
}

// within removes object's name from the front of element, and reports whether the name was there.
func within(object *yamlfile.Node, element string) (column string, ok bool) {
	for _, name := range objectNames(object) {
		rest, found := strings.CutPrefix(element+".", name+".")
		if found && name != "" {
			return strings.TrimSuffix(rest, "."), true
		}
	}
	return "", false
}

func givesAge(c *contract.Contract, path string) bool {
	f := c.Lookup("", path)
	return f != nil && f.Types == contract.TypeTimestamp && (f.TimeFormat != contract.TimeLocal || f.Zone != "") &&
		!strings.Contains(path, "[]") && !strings.Contains(path, "{}")
}

func slaLength(sla *yamlfile.Node) (length time.Duration, problem string) {
	value, unit := strings.TrimSpace(textOf(sla.Get("value"))), strings.TrimSpace(textOf(sla.Get("unit")))
	// datacontract-cli reads the unit m as minutes, but only for `freshness`.
	if strings.EqualFold(unit, "m") && word(sla.Get("property")) != "freshness" {
		return 0, "the unit `m` could be minutes or months; write `minutes`"
	}
	written := cmp.Or(cadences[strings.ToLower(value)], value)
	if exact(value) != nil {
		written += unit
	}
	length, err := yamlfile.ParseDuration(written)
	if err != nil || length == 0 {
		return 0, text.Quote(written) + " is not a fixed length of time; give a number and a unit from seconds to weeks"
	}
	return length, ""
}

// dottedPath matches the field paths that an ODCS `element` can express.
var dottedPath = regexp.MustCompile(`^[\w.-]+$`)

// serviceLevels converts `freshness` to ODCS service levels. rest holds the keys that ODCS cannot express.
func (e *exporter) serviceLevels() (levels []*yaml.Node, rest *yaml.Node) {
	f := e.c.Freshness
	if f == nil {
		return nil, nil
	}
	carried := []string{"every", "max_age"}
	if f.Every > 0 {
		levels = append(levels, serviceLevel("frequency", f.Every).Node())
	}
	if f.MaxAge > 0 {
		level := serviceLevel("latency", f.MaxAge)
		if dottedPath.MatchString(f.TimeField) {
			level.Set("element", out.Quoted(e.c.Topic+"."+f.TimeField))
			carried = append(carried, "time_field")
		}
		levels = append(levels, level.Node())
	}
	var extension mapping
	extension.overlay(e.printed.Get("freshness"), carried...)
	for _, key := range extension.keys {
		e.warn(cmp.Or(e.source.Get("freshness").Get(key), e.source), "`"+key+"`"+onlyInExtension)
	}
	return levels, extension.nodeOrNil()
}

func serviceLevel(property string, length time.Duration) *out.Map {
	size, unit := time.Millisecond, "ms"
	for larger, name := range map[time.Duration]string{time.Second: "seconds", time.Minute: "minutes", time.Hour: "h", 24 * time.Hour: "d"} {
		if length%larger == 0 && larger > size {
			size, unit = larger, name
		}
	}
	var m out.Map
	m.Set("property", out.Plain(property))
	m.Set("value", out.Plain(out.Decimal(big.NewRat(int64(length), int64(size)))))
	m.Set("unit", out.Plain(unit))
	return &m
}

// endOfLife returns the service level that shows a sunset to other tools, if there is one.
func endOfLife(sunset time.Time) []*yaml.Node {
	if sunset.IsZero() {
		return nil
	}
	var m out.Map
	m.Set("property", out.Plain("endOfLife"))
	m.Set("value", out.Quoted(sunset.UTC().Format(time.RFC3339Nano)))
	return []*yaml.Node{m.Node()}
}
