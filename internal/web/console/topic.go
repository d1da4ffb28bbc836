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

// maxNullPlots keeps the page light for a contract with hundreds of SLAs.
const maxNullPlots = 12

type topicView struct {
	ops.TopicStatus
	Open *incidentView
	// Contract is the highest version, or nil.
	Contract      *contract.Contract
	Periods       []period
	Period        period
	Total         tally.Sum
	Accepted, Bad plot
	NullRates     []nullView
	Fields        []fieldView
	// Consumers are those that any live version declares, and Groups those that Kafka knows.
	Consumers     []contract.Consumer
	Groups        []string
	GroupsUnknown bool
	// Profiles is empty but for admins, and Profile is the one that Fields shows.
	Profiles []profile.Summary
	Profile  *profile.Summary
}

type nullView struct {
	ops.NullStatus
	Plot *plot
}

// fieldView is a path as the contract declares it and as traffic shows it. Either may be nil.
type fieldView struct {
	Path     string
	Declared *contract.Field
	Seen     *profile.PathSummary
}

// Nulls says which the contract allows.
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

func topicPage(v *visit) error {
	status, err := v.ops.Status().TopicStatus(v.ctx, v.topic())
	if err != nil {
		return err
	}
	view := topicView{TopicStatus: status, Periods: periods}
	view.Period = periods[max(slices.IndexFunc(periods, func(p period) bool { return p.Name == v.r.FormValue("period") }), 0)]
	if status.Incident != nil {
		view.Open = new(viewIncident(*status.Incident, v.now))
	}
	inForce := v.ops.Contracts().ContractsInForce(v.topic())
	if len(inForce) > 0 {
		view.Contract = inForce[len(inForce)-1]
	}
	view.Consumers = consumersOf(inForce)
	view.Groups, err = v.ops.Status().ConsumerGroups(v.ctx, v.topic())
	view.GroupsUnknown = err != nil
	if status.RegistryDown == "" {
		if err := view.readTraffic(v); err != nil {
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
	return v.render("topic", v.topicFrame("Health"), view)
}

func (view *topicView) readTraffic(v *visit) error {
	p := view.Period
	points, err := v.ops.Status().Series(v.ctx, view.Topic, p.width(), p.start(v.now))
	if err != nil {
		return err
	}
	buckets := p.buckets(points, v.now)
	for _, b := range buckets {
		view.Total = view.Total.Plus(b.Sum)
	}
	view.Accepted = p.plot(buckets, recordsOf("Accepted records", math.Inf(1), func(s tally.Sum) int64 { return s.Accepted }))
	view.Bad = p.plot(buckets, recordsOf("Bad records", 0, tally.Sum.Bad))
	slices.SortStableFunc(view.Nulls, func(a, b ops.NullStatus) int {
		return cmp.Or(b.Breached.Compare(a.Breached), cmp.Compare(min(b.Total, 1), min(a.Total, 1)))
	})
	least := int64(v.ops.Contracts().PolicyInForce(view.Topic).NullMinRecords)
	for i, n := range view.Nulls {
		view.NullRates = append(view.NullRates, nullView{NullStatus: n})
		if i < maxNullPlots {
			view.NullRates[i].Plot = new(p.plot(buckets, nullsOf(n.NullRate, len(view.Versions) == 1, least)))
		}
	}
	if !v.admin() {
		return nil
	}
	profiles, err := v.ops.Drafts().Profiles(v.ctx, view.Topic)
	if err != nil && !notFound(err) {
		return err
	}
	view.Profiles = profiles.Profiles
	for i, s := range view.Profiles {
		if s.Version+" "+s.Producer == v.r.FormValue("profile") {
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

// fieldsOf lists the declared paths, and then those that only traffic has.
func fieldsOf(c *contract.Contract, seen *profile.Summary) (fields []fieldView) {
	index := map[string]int{}
	if c != nil {
		c.Root.Walk(func(path string, f *contract.Field) {
			if path != "" {
				index[path], fields = len(fields), append(fields, fieldView{Path: path, Declared: f})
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
