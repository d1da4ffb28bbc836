package console

import (
	"fmt"
	"math"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/ops"
)

// maxSenderRows is how many senders are listed until the user asks for all.
const maxSenderRows = 20

// topicView is the page of a topic, or of a family as a whole.
type topicView struct {
	ops.TopicStatus
	Open []incidentView
	// Highest is the highest version in force, or nil.
	Highest       *contract.Contract
	Periods       []period
	Period        period
	Total         tally.Sum
	Accepted, Bad plot
	// Topics holds a family's topics.
	Topics listing[ops.FamilySummary]
	// Event is the selected event type, to which the rates, fields and rules are limited. It may be empty.
	Event                   string
	EventRows               []eventView
	NullRates, FailureRates []rateView
	Fields                  []fieldView
	Rules                   []ops.RuleOutline
	SenderRows              []incident.Sender
	// Consumers are declared in the contracts in force. Groups are the topic's consumer groups in Kafka.
	Consumers     []contract.Consumer
	Groups        []string
	GroupsUnknown bool
	// Profiles is set only for admins. Profile is the selected profile, whose statistics Fields shows.
	Profiles []profile.Summary
	Profile  *profile.Summary
}

func topicPage(req *request) error {
	view := topicView{Periods: periods}
	view.Period = periods[max(slices.IndexFunc(periods, func(p period) bool { return p.Name == req.r.FormValue("period") }), 0)]
	if err := view.readStatus(req); err != nil {
		return err
	}
	if view.Incident != nil {
		view.Open = append(view.Open, viewIncident(*view.Incident, req.now))
	}
	if slices.ContainsFunc(view.Events, func(e ops.EventStatus) bool { return e.Name == req.r.FormValue("event") }) {
		view.Event = req.r.FormValue("event")
	}
	view.SenderRows = view.Senders
	if req.r.FormValue("senders") == "" {
		view.SenderRows = view.Senders[:min(len(view.Senders), maxSenderRows)]
	}
	view.EventRows = eventViews(view.Events, ratesOf(view.TopicStatus), tally.Point{})
	if view.RegistryDown == "" {
		if err := view.readTraffic(req); err != nil {
			return err
		}
	}
	view.addContracts(req.ops.Contracts().InForce(req.topic()).Contracts())
	return req.render("topic", req.topicFrame("Health"), view)
}

func (view *topicView) readStatus(req *request) (err error) {
	if policyfile.IsGlob(req.topic()) {
		return view.readFamily(req)
	}
	if view.TopicStatus, err = req.ops.Status().Topic(req.ctx, req.topic()); err != nil {
		return err
	}
	view.Groups, err = req.ops.Status().ConsumerGroups(req.ctx, req.topic())
	view.GroupsUnknown = err != nil
	return nil
}

func (view *topicView) readFamily(req *request) error {
	glob := req.topic()
	status, err := req.ops.Status().Matching(req.ctx, glob, "")
	if err != nil {
		return err
	}
	if status.Family == nil {
		return ops.Refuse(ops.NotFound, fmt.Errorf("no contract has the topic %s", glob), "search for the topics on the overview")
	}
	view.TopicStatus = *status.Family
	for _, family := range status.Families {
		for _, group := range family.Incidents[:min(len(family.Incidents), maxUrgent)] {
			view.Open = append(view.Open, viewIncident(group, req.now))
		}
	}
	var members []ops.FamilySummary
	for _, t := range status.Topics {
		if t.Family == glob {
			members = append(members, ops.FamilySummary{TopicSummary: t})
		}
	}
	view.Topics = paginate(req, members, describeTopicRow)
	return nil
}

func (view *topicView) readTraffic(req *request) error {
	p := view.Period
	points, err := req.ops.Status().Series(req.ctx, view.Topic, p.width(), p.start(req.now))
	if err != nil {
		return err
	}
	buckets, rates := p.buckets(points, req.now), ratesOf(view.TopicStatus)
	var total tally.Point
	for _, b := range buckets {
		total.Add(b)
	}
	view.Total, view.EventRows = total.Sum, eventViews(view.Events, rates, total)
	view.Accepted = p.plot(buckets, recordsOf("Accepted records", math.Inf(1), func(s tally.Sum) int64 { return s.Accepted }))
	view.Bad = p.plot(buckets, recordsOf("Bad records", 0, tally.Sum.Bad))
	view.addRates(rates, buckets, int64(req.ops.Contracts().InForce(view.Topic).Policy.NullMinRecords))
	if !req.admin() || view.IsFamily() {
		return nil
	}
	profiles, err := req.ops.Drafts().Profiles(req.ctx, view.Topic)
	if err != nil && !notFound(err) {
		return err
	}
	view.Profiles = slices.DeleteFunc(profiles.Profiles, func(s profile.Summary) bool {
		return view.Event != "" && s.Events[view.Event].Records == 0
	})
	for i, s := range view.Profiles {
		if s.Version+" "+s.Producer == req.r.FormValue("profile") {
			view.Profile = &view.Profiles[i]
			break
		} else if view.Profile == nil || s.Last.After(view.Profile.Last) {
			view.Profile = &view.Profiles[i]
		}
	}
	return nil
}

// addContracts lists the consumers, rules and fields. The fields are those of the selected profile's version.
func (view *topicView) addContracts(inForce []*contract.Contract) {
	view.Consumers = consumersOf(inForce)
	view.Rules = slices.DeleteFunc(slices.Clone(view.Contract.Rules), func(rule ops.RuleOutline) bool {
		return view.Event != "" && rule.Event != "" && rule.Event != view.Event
	})
	if len(inForce) > 0 {
		view.Highest = inForce[len(inForce)-1]
	}
	if view.Event != "" && view.Profile != nil {
		view.Profile = new(view.Profile.Events[view.Event])
	}
	var declared *contract.Contract
	for _, c := range inForce {
		if view.Event != "" && c.Event(view.Event) == nil {
			continue
		}
		declared = c
		if view.Profile != nil && c.Version.String() == view.Profile.Version {
			break
		}
	}
	if declared != nil && view.Event != "" {
		declared = declared.ForEvent(declared.Event(view.Event))
	}
	view.Fields = fieldsOf(declared, view.Profile)
}

// consumersOf lists each consumer once, with all the fields that it reads in any version.
func consumersOf(contracts []*contract.Contract) (consumers []contract.Consumer) {
	for _, c := range slices.Backward(contracts) {
		for _, consumer := range c.Consumers {
			at := slices.IndexFunc(consumers, func(known contract.Consumer) bool { return known.Name == consumer.Name })
			switch {
			case at < 0:
				consumers = append(consumers, consumer)
			case len(consumer.Fields) == 0 || len(consumers[at].Fields) == 0:
				consumers[at].Fields = nil
			default:
				consumers[at].Fields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(consumers[at].Fields, consumer.Fields))))
			}
		}
	}
	return consumers
}
