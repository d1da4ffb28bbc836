package config

import (
	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/policyfile"
)

func (r *reader) rules(n *yamlfile.Node) {
	rules := &r.c.Rules
	rules.DefaultOwner = n.Get("default_owner").Name()
	policyfile.Read(n.Get("defaults"), rules.Defaults.Keys())
	for _, entry := range n.Get("topics").List() {
		var rule TopicRule
		policyfile.Read(entry, rule.Policy.Keys(), "match", "owner")
		rule.Match, rule.Owner = readMatch(entry), entry.Get("owner").Name()
		if rule.Match != "" && rule.Policy.DeadLetterTopic == rule.Match {
			entry.Get("dead_letter_topic").Fail("`dead_letter_topic` is the topic itself", "name another, such as `dead-letter.{topic}`")
		}
		earlier := rules.MatchOf(rule.Match)
		if earlier != "" {
			entry.Get("match").Warn("this rule never applies, because " + text.Quote(earlier) + " matches first; move it up")
		}
		rules.Topics = append(rules.Topics, rule)
	}
	rules.checkDeadLetters(n)
	for _, entry := range n.Get("overrides").List() {
		entry.Only("match", "mode", "until")
		rules.Overrides = append(rules.Overrides, Override{
			Match: readMatch(entry),
			Mode:  policyfile.Mode[contract.Mode](entry.Require("mode", "add `mode: observe`")),
			Until: entry.Get("until").Time(),
		})
	}
}

func readMatch(n *yamlfile.Node) string {
	return readGlob(n.Require("match", "name a topic or a glob, as in `match: \"payments.*\"`"))
}

func readGlob(n *yamlfile.Node) string {
	glob := yamlfile.As(n, "a topic name or a glob", policyfile.ParseGlob)
	if glob == ".*" {
		n.Warn("`.*` is a glob for topics that start with a dot; write `\"*\"` for every topic")
	}
	return glob
}
