package ops

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"contractgateway/internal/base/text"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport"
	"contractgateway/validate"
)

// DeadLetterService finds and shows dead letters.
type DeadLetterService struct {
	Store     *store.Store
	Catalog   *catalog.Catalog
	Transport transport.Transport
}

// DeadLetters returns the service for dead letters.
func (o *Ops) DeadLetters() DeadLetterService {
	return DeadLetterService{o.Store, o.Catalog, o.Transport}
}

// LetterFilter selects some of a topic's dead letters, for a list or for a replay.
type LetterFilter struct {
	Code     string    `json:"code,omitempty" query:"code" doc:"Only dead letters that have a violation with this code"`
	Producer string    `json:"producer,omitempty" query:"producer" maxLength:"512" doc:"Only dead letters from this producer"`
	Since    time.Time `json:"since,omitzero" query:"since" doc:"Only dead letters written at or after this time"`
	Until    time.Time `json:"until,omitzero" query:"until" doc:"Only dead letters written before this time"`
}

// LetterSearch holds the filters that apply to a list of dead letters, but not to a replay.
type LetterSearch struct {
	State dlq.State `query:"state" enum:"waiting,replayed,skipped,rejected" doc:"Only dead letters in this state"`
	Key   string    `query:"key" maxLength:"4096" doc:"Only dead letters whose record has this key. Only admins may search by key"`
}

// ViolationCodes lists the codes by which dead letters can be filtered.
var ViolationCodes = []string{
	string(validate.CodeMalformed), string(validate.CodeDuplicateKey), string(validate.CodeWrongType), string(validate.CodeRequired),
	string(validate.CodeConstraint), string(validate.CodeUnknownField), string(validate.CodeStale), string(validate.CodeNullSLA),
	string(validate.CodeNoContract), string(validate.CodeMissingVersion), string(validate.CodeUnknownVersion),
	string(validate.CodePaused), string(validate.CodeLimit), string(validate.CodeUnsafeRewrite), string(validate.CodeUnknownSchema),
}

type letterSelection struct {
	dlq.Selection
	// historyErr is set if the topic's earlier dead-letter topics could not be read from the registry.
	historyErr error
}

// selectLetters checks a filter, and finds the dead-letter topics to search. It refuses a topic that has no
// contract and does not exist in Kafka, so that a misspelt name does not look like a topic without dead letters.
func (s DeadLetterService) selectLetters(ctx context.Context, topic string, f LetterFilter) (selection letterSelection, err error) {
	snapshot := s.Catalog.Snapshot()
	rules := snapshot.Topic(topic)
	switch {
	case f.Code != "" && !slices.Contains(ViolationCodes, f.Code):
		return selection, Refuse(Invalid, fmt.Errorf("%s is not a violation code", text.Quote(f.Code)), text.Suggest(f.Code, ViolationCodes))
	case !f.Until.IsZero() && !f.Since.Before(f.Until):
		return selection, Refuse(Invalid, errors.New("since is not before until, so no letter could match"), "swap them")
	case snapshot.HoldsDeadLetters(topic):
		return selection, Refuse(Invalid, fmt.Errorf("%s is a dead-letter topic", text.Quote(topic)), "name the topic that the records were sent to")
	case len(rules.Versions) == 0:
		if err := s.Transport.Lookup(ctx, topic); err != nil {
			return selection, kafkaRefusal(topic, err)
		}
	}
	history, historyErr := s.topicHistory(ctx, topic)
	selection = letterSelection{allLetters(rules, history), historyErr}
	selection.Code, selection.Producer, selection.Since, selection.Until = validate.Code(f.Code), f.Producer, f.Since, f.Until
	return selection, nil
}

// LetterPage is one page of a topic's dead letters, without the records' content.
type LetterPage struct {
	Topic           string `json:"topic"`
	DeadLetterTopic string `json:"dead_letter_topic"`
	Incomplete      bool   `json:"incomplete,omitempty" doc:"True if the registry could not be read. Dead letters in earlier dead-letter topics may then be missing"`
	dlq.Page
}

// List returns one page of a topic's dead letters, newest first.
func (s DeadLetterService) List(ctx context.Context, topic string, filter LetterFilter, search LetterSearch, cursor string, limit int) (LetterPage, error) {
	if search.State != "" && !slices.Contains(dlq.States(), search.State) {
		return LetterPage{}, Refuse(Invalid, fmt.Errorf("%s is not a state of a letter", text.Quote(string(search.State))), "use waiting, replayed, skipped or rejected")
	}
	selection, err := s.selectLetters(ctx, topic, filter)
	if err != nil {
		return LetterPage{}, err
	}
	selection.State, selection.Key = search.State, search.Key
	page, err := s.Transport.List(ctx, selection.Selection, cursor, limit)
	if errors.Is(err, dlq.ErrCursor) {
		return LetterPage{}, Refuse(Invalid, err, "leave it out to start from the newest letters")
	}
	return LetterPage{topic, selection.From, selection.historyErr != nil, page}, kafkaRefusal(topic, err)
}

// WaitingLetters is the number of dead letters that are waiting for a replay.
type WaitingLetters struct {
	Letters int64
	// More is set if only the newest dead letters were counted.
	More bool
}

// CountWaiting counts the dead letters that match a filter and are waiting for a replay.
func (s DeadLetterService) CountWaiting(ctx context.Context, topic string, filter LetterFilter) (waiting WaitingLetters, _ error) {
	selection, err := s.selectLetters(ctx, topic, filter)
	if err != nil {
		return waiting, err
	}
	waiting.Letters, waiting.More, err = s.Transport.Waiting(ctx, selection.Selection)
	return waiting, kafkaRefusal(topic, err)
}

// ErrKeySearch is the error for a caller who is not an admin and searches dead letters by key.
var ErrKeySearch = Refuse(Invalid, errors.New("only an admin may search by key, since keys are part of records"), "use an admin's token, or leave the key out")

// LetterDetail is one dead letter.
type LetterDetail struct {
	Topic string `json:"topic"`
	dlq.Summary
	Record *RecordContent `json:"record,omitempty" doc:"The original record. Only admins receive it"`
}

// RecordContent is a record as its producer sent it.
type RecordContent struct {
	Key     *Bytes         `json:"key,omitempty" doc:"Absent if the key is null"`
	Value   *Bytes         `json:"value,omitempty" doc:"Absent for a tombstone"`
	Headers []RecordHeader `json:"headers"`
}

// RecordHeader is one of a record's own headers.
type RecordHeader struct {
	Name  string `json:"name"`
	Value *Bytes `json:"value,omitempty"`
}

// Bytes is a record's key, value or header value, in printable form.
type Bytes struct {
	Text   string `json:"text"`
	Base64 bool   `json:"base64,omitempty" doc:"True if the bytes are not UTF-8. In that case text holds them in base64"`
	JSON   string `json:"json,omitempty" doc:"A record's value as canonical JSON, whatever its format. Absent if the value cannot be rendered"`
}

func bytesOf(data []byte) *Bytes {
	switch {
	case data == nil:
		return nil
	case utf8.Valid(data):
		return &Bytes{Text: string(data)}
	}
	return &Bytes{Text: base64.StdEncoding.EncodeToString(data), Base64: true}
}

func valueOf(ctx context.Context, rules *gate.Rules, m *gate.Message) *Bytes {
	ctx, cancel := context.WithTimeout(ctx, outageTimeout)
	defer cancel()
	value := bytesOf(m.Value)
	rendered := rules.Render(ctx, m)
	if utf8.Valid(rendered) && json.Valid(rendered) {
		value.JSON = string(rendered)
	}
	return value
}

// Get returns one dead letter. name is its place, as List shows it, or its gateway.id. Set withContent only for admins.
func (s DeadLetterService) Get(ctx context.Context, topic, name string, withContent bool) (LetterDetail, error) {
	selection, err := s.selectLetters(ctx, topic, LetterFilter{})
	if err != nil {
		return LetterDetail{}, err
	}
	summary, letter, err := s.Transport.Find(ctx, selection.Selection, name)
	switch {
	case errors.Is(err, dlq.ErrName):
		return LetterDetail{}, Refuse(Invalid, err, "`gateway dlq list` shows the places")
	case errors.Is(err, dlq.ErrNoLetter) && selection.historyErr != nil:
		return LetterDetail{}, selection.historyErr
	case errors.Is(err, dlq.ErrNoLetter):
		return LetterDetail{}, Refuse(NotFound, fmt.Errorf("%s has no dead letter %s", topic, name), "it may have expired; `gateway dlq list` shows those that are left")
	case err != nil:
		return LetterDetail{}, kafkaRefusal(topic, err)
	}
	detail := LetterDetail{Topic: topic, Summary: summary}
	if withContent {
		detail.Record = &RecordContent{bytesOf(letter.Original.Key), valueOf(ctx, s.Catalog.Snapshot().Topic(topic), &letter.Original), []RecordHeader{}}
		for _, h := range letter.Original.Headers {
			detail.Record.Headers = append(detail.Record.Headers, RecordHeader{h.Key, bytesOf(h.Value)})
		}
	}
	return detail, nil
}

// LetterTopic counts a topic's dead letters, including those that have been replayed.
type LetterTopic struct {
	Topic, Owner              string
	LastHour, LastDay, Last30 int64
}

// Topics lists the topics that had dead letters in the last 30 days. Topics with the most recent dead letters come first.
func (s DeadLetterService) Topics(ctx context.Context) (topics []LetterTopic, err error) {
	var totals [3]map[string]tally.Sum
	for i, period := range []time.Duration{time.Hour, 24 * time.Hour, 30 * 24 * time.Hour} {
		if totals[i], err = s.Store.Totals(ctx, "", period, time.Now()); err != nil {
			return nil, err
		}
	}
	snapshot := s.Catalog.Snapshot()
	for topic := range totals[2] {
		letters := func(i int) int64 { return totals[i][topic].Diverted + totals[i][topic].Rejected }
		if letters(2) > 0 {
			topics = append(topics, LetterTopic{topic, snapshot.Topic(topic).Policy.Owner, letters(0), letters(1), letters(2)})
		}
	}
	slices.SortFunc(topics, func(a, b LetterTopic) int {
		return cmp.Or(cmp.Compare(b.LastHour, a.LastHour), cmp.Compare(b.LastDay, a.LastDay), strings.Compare(a.Topic, b.Topic))
	})
	return topics, nil
}

// CountExpiring stores, for each topic, how many dead letters Kafka will soon delete, so that the
// monitor can warn the owner. A topic whose dead letters cannot be read keeps its previous count.
func (s DeadLetterService) CountExpiring(ctx context.Context) error {
	topics, err := listStreams(ctx, s.Transport)
	if err != nil {
		return fmt.Errorf("list the topics: %w", err)
	}
	history, err := s.topicHistory(ctx, "")
	if err != nil {
		return err
	}
	counted, err := s.Store.ExpiringLetters(ctx)
	snapshot := s.Catalog.Snapshot()
	exists, due := map[string]bool{}, map[string]dlq.Selection{}
	for _, e := range counted {
		due[e.Topic] = allLetters(snapshot.Topic(e.Topic), history)
	}
	for _, topic := range topics {
		exists[topic] = true
	}
	for topic := range exists {
		selection := allLetters(snapshot.Topic(topic), history)
		selection.Others = slices.DeleteFunc(selection.Others, func(name string) bool { return !exists[name] })
		if !snapshot.HoldsDeadLetters(topic) && (exists[selection.From] || len(selection.Others) > 0) {
			due[topic] = selection
		}
	}
	for _, selection := range due {
		err = cmp.Or(err, s.countExpiringOf(ctx, selection))
	}
	return err
}

// countExpiringOf is CountExpiring for the selection's topic. It ignores the selection's other filters.
func (s DeadLetterService) countExpiringOf(ctx context.Context, selection dlq.Selection) error {
	selection.Filter = dlq.Filter{Topic: selection.Topic}
	now := time.Now()
	count, first, err := s.Transport.Expiring(ctx, selection, now)
	if err != nil {
		return err
	}
	return s.Store.SetExpiringLetters(ctx, store.ExpiringLetters{Topic: selection.Topic, Letters: count, Expires: first, Since: now})
}
