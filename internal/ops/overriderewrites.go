package ops

import (
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/gate"
)

// rewriteWarnings says what an override does to the topics whose records are stripped or renamed.
func (o OverrideService) rewriteWarnings(asked NewOverride) []string {
	var stripped, rewritten []string
	snapshot := o.Catalog.Snapshot()
	for _, c := range o.Catalog.Source().Contracts {
		if !asked.All && c.Topic != asked.Topic {
			continue
		}
		rules := snapshot.Topic(c.Topic)
		if !rules.Rewrites() {
			continue
		}
		if strips(rules) {
			stripped = append(stripped, c.Topic)
		}
		if strips(rules) || hasAliases(c.Root) {
			rewritten = append(rewritten, c.Topic)
		}
	}
	switch {
	case asked.Mode == contract.ModeOff && rewritten != nil:
		return []string{"mode off also stops `strip` and aliases on " + someTopics(rewritten) +
			", so every field lands as it is sent; mode observe keeps them"}
	case asked.Mode == contract.ModeObserve && stripped != nil:
		return []string{"`strip` goes on for " + someTopics(stripped) + ", in bad records too, and what it removes is kept nowhere; " +
			"a record that cannot be stripped, such as one that is not JSON or has a schema id, lands whole"}
	}
	return nil
}

func strips(rules *gate.Rules) bool {
	return slices.ContainsFunc(rules.Versions, func(v gate.Version) bool { return rules.PolicyOf(&v).UnknownFields == contract.UnknownStrip })
}

func hasAliases(f *contract.Field) bool {
	return f != nil && (len(f.Aliases) > 0 || slices.ContainsFunc(f.Fields, hasAliases) || hasAliases(f.Items) || hasAliases(f.Values))
}

// someTopics names the first few of topics, each once.
func someTopics(topics []string) string {
	const most = 5
	return text.Some(slices.Compact(slices.Sorted(slices.Values(topics))), most)
}
