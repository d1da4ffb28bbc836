package gate

import (
	"slices"

	"contractgateway/contract"
)

// rewriteBad applies `strip` and aliases to a bad record that will still be written to the topic, because enforcement
// is suspended or the batch has already passed. It returns the new value, or nil to leave the value unchanged.
func (g *Gate) rewriteBad(rec *Record) []byte {
	if !g.rules.Policy.Suspended && !g.AlreadyPassed || rec.Value == nil {
		return nil
	}
	if g.version == nil {
		closest := g.closestVersion(rec)
		if closest == nil {
			return nil
		}
		g.validateUnpaired(closest, rec)
	}
	return g.result.Rewritten
}

// closestVersion chooses the version by which to strip a record that names no live version. It
// picks the version that declares the most of the record's keys. In a tie it prefers a version
// that strips unknown fields, and then the highest version. It returns nil if no version strips.
func (g *Gate) closestVersion(rec *Record) (closest *Version) {
	strips := func(v *Version) bool { return g.rules.PolicyOf(v).UnknownFields == contract.UnknownStrip }
	if !slices.ContainsFunc(g.rules.Versions, func(v Version) bool { return strips(&v) }) {
		return nil
	}
	fewest := 0
	for i := range g.rules.Versions {
		v := &g.rules.Versions[i]
		if v.Contract.Format == contract.FormatOpaque || IsBinary(v.Contract) {
			continue
		}
		g.validateUnpaired(v, rec)
		unknown := g.result.Unknown
		if closest == nil || unknown < fewest || unknown == fewest && (strips(v) || !strips(closest)) {
			closest, fewest = v, unknown
		}
	}
	return closest
}
