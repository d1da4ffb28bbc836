package profile

import (
	"regexp"
	"slices"

	"contractgateway/contract"
)

// Types is the tightest set of types that covers n's values. It is empty if
// there were only nulls.
func (n *Node) Types() contract.Types {
	var types contract.Types
	c := &n.Counts
	add := func(t contract.Types, count int64) {
		if count > 0 {
			types |= t
		}
	}
	add(contract.TypeBoolean, c.Boolean)
	add(contract.TypeArray, c.Array)
	if n.IsMap() {
		add(contract.TypeMap, c.Object)
	} else {
		add(contract.TypeObject, c.Object)
	}
	text := c.Textual()
	switch text {
	case c.UUID:
		add(contract.TypeUUID, text)
	case c.Date:
		add(contract.TypeDate, text)
	case c.Timestamp, c.Local:
		add(contract.TypeTimestamp, text)
	default:
		types |= contract.TypeString
	}
	switch {
	case n.unixUnit() != "":
		types |= contract.TypeTimestamp
	case c.Number > 0:
		types |= contract.TypeNumber
	case c.Integer > 0:
		types |= contract.TypeInteger
	case c.Int64 > 0:
		types |= contract.TypeInt64
	case c.Int32 > 0:
		types |= contract.TypeInt32
	}
	return types
}

// IsMap reports whether n's objects have keys that are data, and no steady ones.
func (n *Node) IsMap() bool {
	return n.Values != nil && !slices.ContainsFunc(n.Fields, func(f *Node) bool { return !n.rare(f) })
}

// TimeFormat is how n's timestamps are written, or empty unless its types include TypeTimestamp.
func (n *Node) TimeFormat() contract.TimeFormat {
	text := n.Counts.Textual()
	switch {
	case text > 0 && text == n.Counts.Timestamp:
		return contract.TimeRFC3339
	case text > 0 && text == n.Counts.Local:
		return contract.TimeLocal
	}
	return n.unixUnit()
}

// timeName matches the names that people give to points in time. An id can be
// as large as a Unix time, so the values alone prove nothing.
var timeName = regexp.MustCompile(`(?i)(^|[^a-z])(ts|at|on|exp|iat|nbf|since|until|when)([_-]?(s|ms|us|utc))?$|(?-i:[a-z](At|Ts|On)(Ms)?$)|` +
	`(time|timestamp|date|epoch|created|updated|modified|expires|expiry|deadline)([_-]?(s|ms|us|sec|seconds|millis|micros|utc|unix))?$`)

// unixUnit is the unit of n's values, if they are all Unix times in one.
func (n *Node) unixUnit() contract.TimeFormat {
	if n.Times == nil || len(n.Times.Units) != 1 || n.Counts.Textual() > 0 {
		return ""
	}
	for unit, count := range n.Times.Units {
		if count == n.Counts.Numeric() && timeName.MatchString(n.Name) {
			return unit
		}
	}
	return ""
}
