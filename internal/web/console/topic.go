package console

import (
	"cmp"
	"math"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/health/profile"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/ops"
)

// maxNullPlots keeps the page small for a contract with hundreds of null SLAs.
const maxNullPlots = 12

type topicView struct {
	ops.TopicStatus
	Open *incidentView
	// Contract is the highest version in force, or nil.
	Contract      *contract.Contract
	Periods       []period
	Period        period
	Total         tally.Sum
	Accepted, Bad plot
	NullRates     []nullView
	Fields        []fieldView
	// Consumers are declared in the contracts in force. Groups are the topic's consumer groups in Kafka.
	Consumers     []contract.Consumer
	Groups        []string
	GroupsUnknown bool
	// Profiles is set only for admins. Profile is the selected profile, whose statistics Fields shows.
	Profiles []profile.Summary
	Profile  *profile.Summary
}

type nullView struct {
	ops.NullStatus
	Plot *plot
}

// fieldView is a field as the contract declares it and as it appears in traffic. Declared or Seen may be nil.
type fieldView struct {
	Path     string
	Declared *contract.Field
	Seen     *profile.PathSummary
}

// Nulls describes whether the contract allows the field to be null or absent.
func (f fieldView) Nulls() string {
	switch {
	case f.Declared.MaxNull != nil:
		return "up to " + percent(*f.Declared.MaxNull) + " null"
	case f.Declared.Nullable:
		return "nullable"
	case f.Declared.Optional:
		return "optional"
	}
	return ""
}

func topicPage(req *request) error {
	status, err := req.ops.Status().Topic(req.ctx, req.topic())
	if err != nil {
		return err
	}
	view := topicView{TopicStatus: status, Periods: periods}
	view.Period = periods[max(slices.IndexFunc(periods, func(p period) bool { return p.Name == req.r.FormValue("period") }), 0)]
	if status.Incident != nil {
		view.Open = new(viewIncident(*status.Incident, req.now))
	}
	inForce := req.ops.Contracts().InForce(req.topic()).Contracts()
	if len(inForce) > 0 {
		view.Contract = inForce[len(inForce)-1]
	}
	view.Consumers = consumersOf(inForce)
	view.Groups, err = req.ops.Status().ConsumerGroups(req.ctx, req.topic())
	view.GroupsUnknown = err != nil
	if status.RegistryDown == "" {
		if err := view.readTraffic(req); err != nil {
			return err
		}
	}
	declared := view.Contract
	for _, c := range inForce {
		if view.Profile != nil && c.Version.String() == view.Profile.Version {
			declared = c
		}
	}
	view.Fields = fieldsOf(declared, view.Profile)
	return req.render("topic", req.topicFrame("Health"), view)
}

func (view *topicView) readTraffic(req *request) error {
	p := view.Period
	points, err := req.ops.Status().Series(req.ctx, view.Topic, p.width(), p.start(req.now))
	if err != nil {
		return err
	}
	buckets := p.buckets(points, req.now)
	for _, b := range buckets {
		view.Total = view.Total.Plus(b.Sum)
	}
	view.Accepted = p.plot(buckets, recordsOf("Accepted records", math.Inf(1), func(s tally.Sum) int64 { return s.Accepted }))
	view.Bad = p.plot(buckets, recordsOf("Bad records", 0, tally.Sum.Bad))
	slices.SortStableFunc(view.Nulls, func(a, b ops.NullStatus) int {
		return cmp.Or(b.Breached.Compare(a.Breached), cmp.Compare(min(b.Total, 1), min(a.Total, 1)))
	})
	minRecords := int64(req.ops.Contracts().InForce(view.Topic).Policy.NullMinRecords)
	for i, n := range view.Nulls {
		view.NullRates = append(view.NullRates, nullView{NullStatus: n})
		if i < maxNullPlots {
			view.NullRates[i].Plot = new(p.plot(buckets, nullsOf(n.NullRate, len(view.Versions) == 1, minRecords)))
		}
	}
	if !req.admin() {
		return nil
	}
	profiles, err := req.ops.Drafts().Profiles(req.ctx, view.Topic)
	if err != nil && !notFound(err) {
		return err
	}
	view.Profiles = profiles.Profiles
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

// fieldsOf lists the declared fields, followed by the fields that appear only in traffic.
func fieldsOf(c *contract.Contract, seen *profile.Summary) (fields []fieldView) {
	index := map[string]int{}
	if c != nil {
		c.Root.Walk(func(path string, f *contract.Field) {
			if path != "" {
				index[path] = len(fields)
				fields = append(fields, fieldView{Path: path, Declared: f})
			}
		})
	}
	if seen != nil {
		for _, p := range seen.Paths {
			if i, declared := index[p.Path]; declared {
				fields[i].Seen = &p
			} else {
				fields = append(fields, fieldView{Path: p.Path, Seen: &p})
			}
		}
	}
	return fields
}
