package profile

import (
	"cmp"
	"slices"

	"contractgateway/contract"
)

const (
	// A key of strength worthFollowing keeps a split separated. A conventional field names the event types if it
	// explains a key with conventionalStrength. Any other field must explain two keys with ordinaryStrength, each for
	// a type of at least minTypeRecords records.
	worthFollowing, conventionalStrength, ordinaryStrength = 2, 4, 6
	minTypeRecords                                         = 3

	// A split that explains no key is joined after trialRecords examined records. One that explains too little to name
	// the event types is joined after longTrialRecords.
	trialRecords, longTrialRecords = 50, 5000
	// After trialRecords, at most maxSeparated splits stay separated. Together they have about maxSplitPaths paths.
	maxSeparated, maxSplitPaths = 2, 16_384
)

// standing is how good a claim one split has to name the event types.
type standing struct {
	split *Split
	// rank is zero unless the split names event types. Of two with the same rank, the one with the higher score wins.
	rank  int
	score float64
	// strength is the total strength of the keys that the split explains, and followed says that it may yet name types.
	strength float64
	followed bool
}

// The ranks of discriminators.
const (
	rankField = iota + 1
	rankSchemaName
	rankHeader
	rankDeclared
)

// review decides which split names the event types, and sets Events. It drops the splits that cannot, and keeps the
// rest within their bounds. It returns the standing of the best split.
func (p *Profile) review() (best standing) {
	p.dropHopeless()
	var standings []standing
	for _, s := range p.Splits {
		if s.isSeparated() || s.Declared {
			standings = append(standings, p.judge(s))
		}
	}
	slices.SortStableFunc(standings, func(a, b standing) int { return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(b.score, a.score)) })
	p.EventType, p.splitPaths = contract.EventType{}, 0
	if len(standings) > 0 && standings[0].rank > 0 {
		best, p.EventType = standings[0], standings[0].split.By
	}
	for i, standing := range standings {
		s, paths := standing.split, standing.split.paths()
		switch {
		case standing.rank == 0 && !standing.followed,
			i > 0 && (p.splitPaths+paths > maxSplitPaths || p.Examined >= trialRecords && (i >= maxSeparated || best.rank > rankField && standing.rank <= rankField)):
			s.join()
		case paths > maxSplitPaths:
			for _, t := range s.Types {
				t.Profile.trim(maxSplitPaths / len(s.Types))
			}
		}
		p.splitPaths += s.paths()
	}
	p.dropHopeless()
	p.Events = p.SplitBy(p.EventType)
	return best
}

// dropHopeless drops the splits whose discriminator most records lack, and those that can no longer be separated.
func (p *Profile) dropHopeless() {
	p.Splits = slices.DeleteFunc(p.Splits, func(s *Split) bool {
		if len(s.Types) > 0 && !s.isSeparated() && p.Searched < p.Root.Counts.Written() {
			// Root holds records of unknown types, so it cannot stand for the values of s. The types of the
			// records that s counted are then unknown too.
			p.Searched = 0
			return true
		}
		return !s.Declared && (!s.Settled || !s.isSeparated()) && p.Examined >= admittingRecords && s.Missed > s.records()
	})
}

func (s *Split) paths() (paths int) {
	for _, t := range s.Types {
		if t.Profile != nil && t.Profile.paths == 0 {
			t.Profile.enforceLimits()
		}
		if t.Profile != nil {
			paths += t.Profile.paths
		}
	}
	return paths
}

func (p *Profile) judge(s *Split) standing {
	const mostMissed = 0.1
	result := standing{split: s, score: float64(s.records())}
	switch {
	case s.Declared:
		result.rank = rankDeclared
		return result
	case len(s.Types) == 1 && !s.Settled:
		// One value needs a profile of its own only if Root holds other records too.
		result.followed = s.Missed > 0 || p.Searched < p.Root.Counts.Written()
		return result
	case s.By.Header != "":
		result.rank, result.followed = rankHeader, true
	case s.By.SchemaName:
		result.rank, result.followed = rankSchemaName, true
	default:
		result = p.judgeField(s)
	}
	if float64(s.Missed) > mostMissed*float64(s.records()) {
		result.rank = 0
	}
	return result
}

func (p *Profile) judgeField(s *Split) standing {
	const allTypes = ^uint64(0)
	keys, result := s.tellingKeys(), standing{split: s}
	var strongest, strongestAbsent float64
	for _, key := range keys {
		result.strength, strongest = result.strength+key.strength, max(strongest, key.strength)
		if !key.isNull {
			strongestAbsent = max(strongestAbsent, key.strength)
		}
	}
	var found bool
	result.score = result.strength
	if s.isConventional() {
		result.score = 2*result.strength + 1
		found = strongestAbsent >= conventionalStrength || exclusive(keys, conventionalStrength, allTypes)
	} else {
		var frequent uint64
		for i, t := range s.Types {
			if min(t.Profile.Examined, t.Records) >= minTypeRecords {
				frequent |= 1 << i
			}
		}
		found = exclusive(keys, ordinaryStrength, frequent)
	}
	if found || s.Settled {
		result.rank = rankField
	}
	result.followed = result.rank > 0 || p.Examined < trialRecords || exclusive(keys, worthFollowing, allTypes) ||
		strongest >= worthFollowing && p.Examined < longTrialRecords
	return result
}
