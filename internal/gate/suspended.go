package gate

import "contractgateway/contract"

// rewriteBad returns the value under which the record just found bad lands, or
// nil to leave it as it came. Only a record that lands is rewritten.
func (g *Gate) rewriteBad(rec *Record) []byte {
	if !g.rules.Policy.Suspended && !g.BadRecordsLand || rec.Value == nil {
		return nil
	}
	if g.version == nil {
		closest := g.closestVersion(rec)
		if closest == nil {
			return nil
		}
		closest.format.Validate(rec.Value, rec.SchemaHeader, &g.result)
	}
	return g.result.Rewritten
}

// closestVersion stands in for the version of a record that names no live one.
// It is the one that declares the most of the record's keys. Among equals it is
// one that strips, and then the highest. It is nil if no version strips.
func (g *Gate) closestVersion(rec *Record) (closest *Version) {
	strips := func(v *Version) bool { return g.rules.PolicyOf(v).UnknownFields == contract.UnknownStrip }
	anyStrips := false
	for i := range g.rules.Versions {
		anyStrips = anyStrips || strips(&g.rules.Versions[i])
	}
	if !anyStrips {
		return nil
	}
	fewest := 0
	for i := range g.rules.Versions {
		v := &g.rules.Versions[i]
		if v.Contract.Format == contract.FormatOpaque {
			continue
		}
		v.format.Validate(rec.Value, rec.SchemaHeader, &g.result)
		unknown := g.result.Unknown
		if closest == nil || unknown < fewest || unknown == fewest && (strips(v) || !strips(closest)) {
			closest, fewest = v, unknown
		}
	}
	return closest
}
