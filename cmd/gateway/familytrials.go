package main

import (
	"slices"

	"contractgateway/internal/base/text"
	"contractgateway/internal/ops"
)

// writeFamilyTrials is writeTrials with one line for all the members of a family that have the same harmless result.
func writeFamilyTrials(out *output, trials []ops.Trial) (overLimit bool) {
	var lines []ops.Trial
	members := map[int]int64{}
	for _, t := range trials {
		at := slices.IndexFunc(lines, func(other ops.Trial) bool { return foldsInto(t, other) })
		if at < 0 {
			members[len(lines)], lines = 1, append(lines, t)
			continue
		}
		members[at]++
		lines[at].Topic = text.Count(members[at], "topic") + " of " + t.Family
		lines[at].Records += t.Records
	}
	return writeTrials(out, lines)
}

func foldsInto(t, other ops.Trial) bool {
	return t.Family != "" && t.Family == other.Family && t.Diverted == 0 && other.Diverted == 0 &&
		t.Untested == other.Untested && t.Inconclusive == other.Inconclusive && (t.Records == 0) == (other.Records == 0)
}
