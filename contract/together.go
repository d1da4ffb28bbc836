package contract

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/policyfile"
)

// CheckFamily returns an error if c is a family that could cover no topic, or if one of the others is a different
// family that matches some of the same topics. The error has the position of c's `topic`.
func (c *Contract) CheckFamily(others []*Contract) error {
	if !c.IsFamily() {
		return nil
	}
	if policyfile.IsReserved(c.Topic) || policyfile.LiteralPrefix(c.Topic) == "_" {
		return c.errorAt("topic", "`"+c.Topic+"` matches only internal or dead-letter topics, which no family covers",
			"start the glob with the prefix of an application's topics, as in `orders.*`")
	}
	for _, other := range others {
		if other.Topic == c.Topic || !other.IsFamily() {
			continue
		}
		both := policyfile.Overlap(c.Topic, other.Topic)
		if both != "" {
			return c.errorAt("topic", fmt.Sprintf("`%s` overlaps `%s` (%s): both match the topic `%s`", c.Topic, other.Topic, cmp.Or(other.File, "in the registry"), both),
				"narrow one glob, give the topics that differ contracts under their exact names, or replace the other family with `gateway apply --replace`")
		}
	}
	return nil
}

// SunsetPassed reports whether the contract has a sunset that is not after now.
func (c *Contract) SunsetPassed(now time.Time) bool {
	return !c.Sunset.IsZero() && !c.Sunset.After(now)
}

// AfterSunsets returns those of one topic's versions that are still live at a time. They must be in ascending order.
// A sunset never leaves a topic without a contract: if all have passed, the version with the latest one stays.
func AfterSunsets(versions []*Contract, at time.Time) []*Contract {
	live := slices.DeleteFunc(slices.Clone(versions), func(c *Contract) bool { return c.SunsetPassed(at) })
	if len(live) == 0 && len(versions) > 0 {
		return []*Contract{lastToSet(versions)}
	}
	return live
}

func lastToSet(versions []*Contract) *Contract {
	return slices.MaxFunc(versions, func(a, b *Contract) int { return cmp.Or(a.Sunset.Compare(b.Sunset), a.Version.Compare(b.Version)) })
}

// Sunsets lists the distinct sunsets of the contracts, earliest first.
func Sunsets(contracts []*Contract) (dates []time.Time) {
	for _, c := range contracts {
		if !c.Sunset.IsZero() {
			dates = append(dates, c.Sunset)
		}
	}
	slices.SortFunc(dates, time.Time.Compare)
	return slices.CompactFunc(dates, time.Time.Equal)
}

// CheckSunsets returns an error for each topic that its sunsets would leave without a live version, or without its
// default_version. The contracts must include every live version of their topics.
func CheckSunsets(contracts []*Contract) error {
	topics := map[string][]*Contract{}
	for _, c := range contracts {
		topics[c.Topic] = append(topics[c.Topic], c)
	}
	var failures []error
	for _, topic := range slices.Sorted(maps.Keys(topics)) {
		slices.SortFunc(topics[topic], func(a, b *Contract) int { return a.Version.Compare(b.Version) })
		failures = append(failures, checkSunsetsOf(topics[topic]))
	}
	return errors.Join(failures...)
}

func checkSunsetsOf(versions []*Contract) error {
	if !slices.ContainsFunc(versions, func(c *Contract) bool { return c.Sunset.IsZero() }) {
		last := lastToSet(versions)
		return last.errorAt("sunset", fmt.Sprintf("version %s would be the last live version of `%s`, which cannot have a `sunset`", last.Version, last.Topic),
			"add the version that replaces it, or remove `sunset`; `gateway retire` ends a topic's contract")
	}
	for _, date := range Sunsets(versions) {
		live := AfterSunsets(versions, date)
		highest := live[len(live)-1]
		for _, c := range versions {
			if c.SunsetPassed(date) && highest.Policy.DefaultVersion != nil && *highest.Policy.DefaultVersion == c.Version {
				return c.errorAt("sunset", fmt.Sprintf("the `sunset` would retire version %s of `%s`, which version %s names as `default_version`", c.Version, c.Topic, highest.Version),
					"change `default_version` first, or remove `sunset`")
			}
		}
	}
	return nil
}

// errorAt returns an error at a top-level key of the text that the contract was read from.
func (c *Contract) errorAt(key, cause, remedy string) error {
	failure := &yamlfile.Error{File: c.File, Cause: cause, Remedy: remedy}
	file, err := yamlfile.Parse(c.File, []byte(c.source))
	if err == nil {
		failure.Line, failure.Column = file.Root.Get(key).Position()
	}
	return failure
}
