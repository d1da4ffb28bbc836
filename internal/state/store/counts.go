package store

import (
	"context"
	"time"

	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/health/tally"
)

// Width is the period that one point of a time series covers.
type Width time.Duration

// The widths of the series.
const (
	Minutes = Width(time.Minute)
	Hours   = Width(time.Hour)
)

// Retention is how long the points of this width are kept.
func (w Width) Retention() time.Duration {
	if w == Minutes {
		return 6 * time.Hour
	}
	return 35 * 24 * time.Hour
}

func (w Width) key() int64 { return time.Duration(w).Milliseconds() }

func (w Width) floor(t time.Time) time.Time { return t.Truncate(time.Duration(w)).UTC() }

const pointColumns = "topic, start, accepted, flagged, diverted, rejected, stale, untimed, undeclared, tombstones, lost, withheld, unchecked, shares, version_shares, event_counts"

func sumFields(s *tally.Sum) []any {
	return []any{&s.Accepted, &s.Flagged, &s.Diverted, &s.Rejected, &s.Stale, &s.Untimed, &s.Unknown, &s.Tombstones, &s.Lost, &s.Withheld, &s.Unchecked}
}

func pointFields(p *tally.Point) []any {
	return append(append([]any{&p.Topic, &p.Start}, sumFields(&p.Sum)...), asJSON(&p.Nulls), asJSON(&p.NullsByVersion), asJSON(&p.Events))
}

// Series returns a topic's points, oldest first, starting with the point that includes
// since. A minute or hour without records has no point.
func (q Queries) Series(ctx context.Context, topic string, width Width, since time.Time) ([]tally.Point, error) {
	return list(ctx, q, pointFields, `SELECT `+pointColumns+` FROM counts WHERE topic = $1 AND width = $2 AND start >= $3 ORDER BY start`,
		topic, width.key(), width.floor(since))
}

// Totals sums a topic's records over the period that ends now. An empty topic selects all
// topics. The current minute counts as a whole minute, so an hour is 60 points. A period
// longer than Minutes.Retention is summed by hours in the same way. A family's glob has the
// sum of its topics, and is selected only by name.
func (q Queries) Totals(ctx context.Context, topic string, period time.Duration, now time.Time) (map[string]tally.Sum, error) {
	width := Minutes
	if period > Minutes.Retention() {
		width = Hours
	}
	filter, args := "", []any{width.key(), width.floor(now.Add(time.Duration(width) - period))}
	if topic != "" {
		filter, args = " AND topic = $3", append(args, topic)
	}
	points, err := list(ctx, q, func(p *tally.Point) []any { return append([]any{&p.Topic}, sumFields(&p.Sum)...) }, `
		SELECT topic, SUM(accepted), SUM(flagged), SUM(diverted), SUM(rejected), SUM(stale), SUM(untimed), SUM(undeclared), SUM(tombstones), SUM(lost), SUM(withheld), SUM(unchecked)
		FROM counts WHERE width = $1 AND start >= $2`+filter+` GROUP BY topic`, args...)
	totals := make(map[string]tally.Sum, len(points))
	for _, p := range points {
		if topic != "" || !policyfile.IsGlob(p.Topic) {
			totals[p.Topic] = p.Sum
		}
	}
	return totals, err
}

// AddCounts adds each entry to the minute and hour series, at the time of the entry's last
// record. It reads and then writes, so only the lease holder may call it.
func (q Queries) AddCounts(ctx context.Context, entries []tally.Entry) error {
	for _, width := range []Width{Minutes, Hours} {
		byStart := map[time.Time][]tally.Entry{}
		for _, e := range entries {
			if !e.LastSeen.IsZero() {
				start := width.floor(e.LastSeen)
				byStart[start] = append(byStart[start], e)
			}
		}
		for start, entries := range byStart {
			if err := q.addPoints(ctx, width, start, entries); err != nil {
				return err
			}
		}
	}
	return nil
}

func (q Queries) addPoints(ctx context.Context, width Width, start time.Time, entries []tally.Entry) error {
	points := map[string]tally.Point{}
	add := func(more tally.Point) {
		p := points[more.Topic]
		p.Add(more)
		points[more.Topic] = p
	}
	for _, e := range entries {
		add(e.Point())
	}
	stored, err := list(ctx, q, pointFields, `SELECT `+pointColumns+` FROM counts WHERE width = $1 AND start = $2`, width.key(), start)
	if err != nil {
		return err
	}
	for _, p := range stored {
		if _, added := points[p.Topic]; added {
			add(p)
		}
	}
	var rows [][]any
	for topic, p := range points {
		rows = append(rows, []any{
			width.key(), topic, start, p.Accepted, p.Flagged, p.Diverted, p.Rejected, p.Stale, p.Untimed, p.Unknown, p.Tombstones, p.Lost,
			p.Withheld, p.Unchecked, asJSON(&p.Nulls), asJSON(&p.NullsByVersion), asJSON(&p.Events),
		})
	}
	return q.upsert(ctx, "counts", "width, "+pointColumns, 3, rows)
}
