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

// DeadLetters returns the DeadLetterService.
func (o *Ops) DeadLetters() DeadLetterService {
	return DeadLetterService{o.Store, o.Catalog, o.Transport}
}

// LetterFilter chooses among a topic's dead letters.
type LetterFilter struct {
	Code     string    `json:"code,omitempty" query:"code" doc:"Only letters with a violation of this code"`
	Producer string    `json:"producer,omitempty" query:"producer" maxLength:"512" doc:"Only this producer's letters"`
	Since    time.Time `json:"since,omitzero" query:"since" doc:"Only letters written from this time on"`
	Until    time.Time `json:"until,omitzero" query:"until" doc:"Only letters written before this time"`
}

// LetterSearch narrows a list of letters further. A key is part of a record, so only admins may search by it.
type LetterSearch struct {
	State dlq.State `query:"state" enum:"waiting,replayed,skipped,rejected" doc:"Only letters in this state"`
	Key   string    `query:"key" maxLength:"4096" doc:"Only letters whose record has this key. For admins only"`
}

var violationCodes = []string{
	string(validate.CodeMalformed), string(validate.CodeDuplicateKey), string(validate.CodeWrongType), string(validate.CodeRequired),
	string(validate.CodeConstraint), string(validate.CodeUnknownField), string(validate.CodeStale), string(validate.CodeNullSLA),
	string(validate.CodeNoContract), string(validate.CodeMissingVersion), string(validate.CodeUnknownVersion),
	string(validate.CodePaused), string(validate.CodeLimit), string(validate.CodeUnsafeRewrite),
}

// letterSelection is some of a topic's letters.
type letterSelection struct {
	dlq.Selection
	// noHistory is why the registry did not name the topic's earlier dead-letter topics.
	noHistory error
}

// selectLetters refuses a topic that is neither in Kafka nor has a contract, so
// that a typo does not look like a topic without letters.
func (o DeadLetterService) selectLetters(ctx context.Context, topic string, f LetterFilter) (s letterSelection, err error) {
	snapshot := o.Catalog.Snapshot()
	rules := snapshot.Topic(topic)
	switch {
	case f.Code != "" && !slices.Contains(violationCodes, f.Code):
		return s, Refuse(Invalid, fmt.Errorf("%s is not a violation code", text.Quote(f.Code)), text.Suggest(f.Code, violationCodes))
	case !f.Until.IsZero() && !f.Since.Before(f.Until):
		return s, Refuse(Invalid, errors.New("since is not before until, so no letter could match"), "swap them")
	case snapshot.HoldsDeadLetters(topic):
		return s, Refuse(Invalid, fmt.Errorf("%s is a dead-letter topic", text.Quote(topic)), "name the topic that the records were sent to")
	case len(rules.Versions) == 0:
		if err := o.Transport.Lookup(ctx, topic); err != nil {
			return s, kafkaRefusal(topic, err)
		}
	}
	history, noHistory := o.deadLetterHistory(ctx, topic)
	s = letterSelection{allLetters(rules, history), noHistory}
	s.Code, s.Producer, s.Since, s.Until = validate.Code(f.Code), f.Producer, f.Since, f.Until
	return s, nil
}

// LetterPage is some of a topic's dead letters, without their content.
type LetterPage struct {
	Topic           string `json:"topic"`
	DeadLetterTopic string `json:"dead_letter_topic"`
	Incomplete      bool   `json:"incomplete,omitempty" doc:"Set if the registry did not answer, so that letters in earlier dead-letter topics may be missing"`
	dlq.Page
}

// DeadLetters returns one page, newest first.
func (o DeadLetterService) DeadLetters(ctx context.Context, topic string, filter LetterFilter, search LetterSearch, cursor string, limit int) (LetterPage, error) {
	if search.State != "" && !slices.Contains(dlq.States(), search.State) {
		return LetterPage{}, Refuse(Invalid, fmt.Errorf("%s is not a state of a letter", text.Quote(string(search.State))), "use waiting, replayed, skipped or rejected")
	}
	s, err := o.selectLetters(ctx, topic, filter)
	if err != nil {
		return LetterPage{}, err
	}
	s.State, s.Key = search.State, search.Key
	page, err := o.Transport.List(ctx, s.Selection, cursor, limit)
	if errors.Is(err, dlq.ErrCursor) {
		return LetterPage{}, Refuse(Invalid, err, "leave it out to start from the newest letters")
	}
	return LetterPage{topic, s.From, s.noHistory != nil, page}, kafkaRefusal(topic, err)
}

// WaitingLetters counts those that a replay would take.
type WaitingLetters struct {
	Letters int64
	// More says that only the newest letters were counted.
	More bool
}

// WaitingLetters counts among the letters that a filter chooses.
func (o DeadLetterService) WaitingLetters(ctx context.Context, topic string, filter LetterFilter) (waiting WaitingLetters, _ error) {
	s, err := o.selectLetters(ctx, topic, filter)
	if err != nil {
		return waiting, err
	}
	waiting.Letters, waiting.More, err = o.Transport.Waiting(ctx, s.Selection)
	return waiting, kafkaRefusal(topic, err)
}

// ErrKeySearch refuses a search by key to anyone but an admin.
var ErrKeySearch = Refuse(Invalid, errors.New("only an admin may search by key, since keys are part of records"), "use an admin's token, or leave the key out")

// LetterDetail is one dead letter.
type LetterDetail struct {
	Topic string `json:"topic"`
	dlq.Summary
	Record *RecordContent `json:"record,omitempty" doc:"For admins only"`
}

// RecordContent is a record as its producer sent it.
type RecordContent struct {
	Key     *Bytes         `json:"key,omitempty" doc:"Left out if null"`
	Value   *Bytes         `json:"value,omitempty" doc:"Left out for a tombstone"`
	Headers []RecordHeader `json:"headers"`
}

// RecordHeader is one of a record's own headers.
type RecordHeader struct {
	Name  string `json:"name"`
	Value *Bytes `json:"value,omitempty"`
}

// Bytes is a key or a value.
type Bytes struct {
	Text   string `json:"text"`
	Base64 bool   `json:"base64,omitempty" doc:"Set if the bytes are not UTF-8, so that text is their encoding"`
	// JSON is a value as its format renders it, or empty if it cannot be rendered.
	JSON string `json:"-"`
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

func valueOf(rules *gate.Rules, m *gate.Message) *Bytes {
	value := bytesOf(m.Value)
	if rendered := rules.JSON(m.Record().Version, m.Value); utf8.Valid(rendered) && json.Valid(rendered) {
		value.JSON = string(rendered)
	}
	return value
}

// DeadLetter returns the letter with a place or an id. Set withContent for admins only.
func (o DeadLetterService) DeadLetter(ctx context.Context, topic, name string, withContent bool) (LetterDetail, error) {
	s, err := o.selectLetters(ctx, topic, LetterFilter{})
	if err != nil {
		return LetterDetail{}, err
	}
	summary, letter, err := o.Transport.Find(ctx, s.Selection, name)
	switch {
	case errors.Is(err, dlq.ErrName):
		return LetterDetail{}, Refuse(Invalid, err, "`gateway dlq list` shows the places")
	case errors.Is(err, dlq.ErrNoLetter) && s.noHistory != nil:
		return LetterDetail{}, s.noHistory
	case errors.Is(err, dlq.ErrNoLetter):
		return LetterDetail{}, Refuse(NotFound, fmt.Errorf("%s has no dead letter %s", topic, name), "it may have expired; `gateway dlq list` shows those that are left")
	case err != nil:
		return LetterDetail{}, kafkaRefusal(topic, err)
	}
	detail := LetterDetail{Topic: topic, Summary: summary}
	if withContent {
		detail.Record = &RecordContent{bytesOf(letter.Original.Key), valueOf(o.Catalog.Snapshot().Topic(topic), &letter.Original), []RecordHeader{}}
		for _, h := range letter.Original.Headers {
			detail.Record.Headers = append(detail.Record.Headers, RecordHeader{h.Key, bytesOf(h.Value)})
		}
	}
	return detail, nil
}

// ViolationCodes lists those by which dead letters can be chosen.
func ViolationCodes() []string { return slices.Clone(violationCodes) }

// LetterTopic is how many of a topic's records became dead letters, replayed since or not.
type LetterTopic struct {
	Topic, Owner              string
	LastHour, LastDay, Last30 int64
}

// LetterTopics lists the topics that had any in the last 30 days, those with the most lately first.
func (o DeadLetterService) LetterTopics(ctx context.Context) (topics []LetterTopic, err error) {
	var totals [3]map[string]tally.Sum
	for i, period := range []time.Duration{time.Hour, 24 * time.Hour, 30 * 24 * time.Hour} {
		if totals[i], err = o.Store.Totals(ctx, "", period, time.Now()); err != nil {
			return nil, err
		}
	}
	snapshot := o.Catalog.Snapshot()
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
