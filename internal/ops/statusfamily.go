package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/incident"
)

// FamilySummary is one family's entry in a Status. Its topic is the glob, its counts are the sums of its topics', and
// its incident is about the family as a whole, such as a coming sunset.
type FamilySummary struct {
	TopicSummary
	Topics        int64               `json:"topics" doc:"How many of the family's topics have had records. Deleted topics do not count"`
	NeedAttention int64               `json:"need_attention" doc:"How many of those topics need attention"`
	Incidents     []incident.Incident `json:"incidents,omitempty" doc:"The open incidents that page for the family's topics, the most severe first"`
}

// summariseFamily sums up those of the topics that belong to a family.
func (w trafficState) summariseFamily(rules *gate.Rules, topics []TopicSummary, letters deadLetterCheck) FamilySummary {
	family := FamilySummary{TopicSummary: w.summarise(rules, letters), Incidents: w.familyGroups[rules.Topic]}
	for _, t := range topics {
		if t.Family != rules.Topic {
			continue
		}
		family.Topics++
		family.LastHour = family.LastHour.Plus(t.LastHour)
		if t.Condition == ConditionAttention {
			family.NeedAttention++
		}
	}
	switch {
	case family.NeedAttention > 0:
		family.Condition = ConditionAttention
	case family.Condition == ConditionOK && (family.Topics == 0 || family.LastHour.NoneChecked()):
		family.Condition = ConditionUnknown
	}
	return family
}

func (f FamilySummary) urgency() int {
	rank := max(f.TopicSummary.urgency(), int(min(f.NeedAttention, 1)))
	for i := range f.Incidents {
		rank = max(rank, TopicSummary{Incident: &f.Incidents[i]}.urgency())
	}
	return rank
}

// Overview lists the families and the topics outside them together, those that need attention first. It leaves out
// the families' topics, of which there may be hundreds. Topics is zero in the entry of a single topic.
func (s Status) Overview() []FamilySummary {
	rows := slices.Clone(s.Families)
	for _, t := range s.Topics {
		if !slices.ContainsFunc(s.Families, func(f FamilySummary) bool { return f.Topic == t.Family }) {
			rows = append(rows, FamilySummary{TopicSummary: t})
		}
	}
	slices.SortFunc(rows, func(a, b FamilySummary) int { return cmp.Or(b.urgency()-a.urgency(), cmp.Compare(a.Topic, b.Topic)) })
	return rows
}

// IsFamily reports whether the entry is that of a whole family.
func (s TopicSummary) IsFamily() bool { return policyfile.IsGlob(s.Topic) }

func checkTopicGlob(glob string) error {
	if _, err := policyfile.ParseTopicOrGlob(glob); err != nil {
		return Refuse(Invalid, fmt.Errorf("%.300q is neither a topic's name nor a glob", glob), err.Error())
	}
	return nil
}

// Matching returns the health of the topics and families that a glob matches, of one owner unless that is empty.
// It refuses a glob that matches nothing, so that a job that checks a misspelt glob fails.
func (s StatusService) Matching(ctx context.Context, glob, owner string) (Status, error) {
	if err := checkTopicGlob(glob); err != nil {
		return Status{}, err
	}
	status, w := s.list(ctx, glob, owner)
	if len(status.Topics)+len(status.Families) == 0 && !w.down {
		return Status{}, Refuse(NotFound, fmt.Errorf("%s matches no topic that has a contract or has had a record", glob), "see `gateway status --all` for the names")
	}
	at := slices.IndexFunc(status.Families, func(f FamilySummary) bool { return f.Topic == glob })
	if at >= 0 {
		family := status.Families[at]
		status.Family = new(s.describe(ctx, s.Catalog.Snapshot().Topic(glob), family.TopicSummary, w.health[glob], status.Replica))
		if family.Topics == 0 && !w.down {
			status.Family.NotEvaluated = append(status.Family.NotEvaluated, "any record: no topic of the family has had one, or all such topics have been deleted")
		}
	}
	return status, nil
}

// family returns the status of a family as a whole.
func (s StatusService) family(ctx context.Context, glob string) (TopicStatus, error) {
	status, err := s.Matching(ctx, glob, "")
	if err != nil {
		return TopicStatus{}, err
	}
	if status.Family == nil {
		return TopicStatus{}, Refuse(NotFound, fmt.Errorf("no contract has the topic %s", glob), "list the topics that it matches with `gateway status "+policyfile.ShellWord(glob)+"`")
	}
	return *status.Family, nil
}
