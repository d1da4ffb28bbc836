package profile

import (
	"regexp"
	"slices"

	"contractgateway/contract"
)

// Types returns the narrowest set of types that covers n's values. It is empty if there were only nulls.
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
	case c.Timestamp, c.Local, c.iso8601():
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

// IsMap reports whether n's objects have keys that are data, and no field that is in at least half of them.
func (n *Node) IsMap() bool {
	return n.Values != nil && !slices.ContainsFunc(n.Fields, func(f *Node) bool { return !n.rare(f) })
}

// TimeFormat returns the format of n's timestamps. It is empty unless n's types include TypeTimestamp.
func (n *Node) TimeFormat() contract.TimeFormat {
	text := n.Counts.Textual()
	switch {
	case text > 0 && text == n.Counts.Timestamp:
		return contract.TimeRFC3339
	case text > 0 && text == n.Counts.Local:
		return contract.TimeLocal
	case text > 0 && text == n.Counts.iso8601():
		return contract.TimeISO8601
	}
	return n.unixUnit()
}

// iso8601 counts all timestamp strings if some of them need the format iso8601. Otherwise it is zero.
func (c *Counts) iso8601() int64 {
	if c.ISO8601 == 0 {
		return 0
	}
	return c.Timestamp + c.Local + c.ISO8601
}

// timeName matches the usual names of timestamp fields. The values alone are no proof, because an ID can be as large as
// a Unix time.
var timeName = regexp.MustCompile(`(?i)(^|[^a-z])(ts|at|on|exp|iat|nbf|since|until|when)([_-]?(s|ms|us|ns|utc))?$|(?-i:[a-z](At|Ts|On)(Ms|Ns)?$)|` +
	`(time|timestamp|date|epoch|created|updated|modified|expires|expiry|deadline)([_-]?(s|ms|us|ns|sec|seconds|millis|micros|nanos|utc|unix))?$`)

// unixUnit returns the unit of n's values if they are all Unix times in one unit, and n is named like a timestamp.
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
