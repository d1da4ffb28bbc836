package ops

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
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
	string(validate.CodeUnknownEvent), string(validate.CodeRule),
}

func (f LetterFilter) check() error {
	switch {
	case f.Code != "" && !slices.Contains(ViolationCodes, f.Code):
		return Refuse(Invalid, fmt.Errorf("%s is not a violation code", text.Quote(f.Code)), text.Suggest(f.Code, ViolationCodes))
	case !f.Until.IsZero() && !f.Since.Before(f.Until):
		return Refuse(Invalid, errors.New("since is not before until, so no letter could match"), "swap them")
	}
	return nil
}

func (f LetterFilter) narrow(s dlq.Selection) dlq.Selection {
	s.Code, s.Producer, s.Since, s.Until = validate.Code(f.Code), f.Producer, f.Since, f.Until
	return s
}

type letterSelection struct {
	dlq.Selection
	// historyErr is set if the topic's earlier dead-letter topics could not be read from the registry.
	historyErr error
}

// selectLetters checks a filter, and finds the dead-letter topics to search. It refuses a topic that no contract
// names and that does not exist in Kafka, so that a misspelt name does not look like a topic without dead letters.
func (s DeadLetterService) selectLetters(ctx context.Context, topic string, f LetterFilter) (selection letterSelection, err error) {
	if err := f.check(); err != nil {
		return selection, err
	}
	snapshot := s.Catalog.Snapshot()
	rules := snapshot.Topic(topic)
	switch {
	case snapshot.HoldsDeadLetters(topic):
		return selection, Refuse(Invalid, fmt.Errorf("%s is a dead-letter topic", text.Quote(topic)), "name the topic that the records were sent to")
	case len(rules.Versions) == 0, rules.Family != "":
		err := s.Transport.Lookup(ctx, topic)
		// The dead letters of a member that has been deleted can still be read.
		if err != nil && (rules.Family == "" || s.Transport.Lookup(ctx, rules.Policy.DeadLetterTopic) != nil) {
			return selection, kafkaRefusal(topic, err)
		}
	}
	history, historyErr := s.topicHistory(ctx, topic)
	return letterSelection{f.narrow(allLetters(rules, history)), historyErr}, nil
}

// LetterPage is one page of a topic's dead letters, without the records' content.
type LetterPage struct {
	Topic           string `json:"topic"`
	DeadLetterTopic string `json:"dead_letter_topic" doc:"Empty for a glob"`
	Incomplete      bool   `json:"incomplete,omitempty" doc:"True if the registry could not be read. Dead letters in earlier dead-letter topics may then be missing"`

	Letters []ListedLetter `json:"letters"`
	Next    string         `json:"next,omitempty" doc:"The cursor for older letters. A page may be short, or empty, and still have one. A glob has none"`
	More    bool           `json:"more,omitempty" doc:"True if the topics that match a glob may have older letters. Set until, or list one topic"`

	Unsearched []string       `json:"unsearched,omitempty" doc:"Topics that may hold earlier letters, but that the gateway may not describe"`
	Failures   []TopicFailure `json:"failures,omitempty" doc:"The topics that match a glob, but whose letters could not be read"`
}

// ListedLetter is a dead letter without its record.
type ListedLetter struct {
	Topic string `json:"topic" doc:"The topic that the record was sent to"`
	dlq.Summary
}

func listed(topic string, page dlq.Page) []ListedLetter {
	letters := make([]ListedLetter, len(page.Letters))
	for i, summary := range page.Letters {
		letters[i] = ListedLetter{topic, summary}
	}
	return letters
}

// List returns one page of the dead letters of a topic or a glob, newest first.
func (s DeadLetterService) List(ctx context.Context, topic string, filter LetterFilter, search LetterSearch, cursor string, limit int) (LetterPage, error) {
	if search.State != "" && !slices.Contains(dlq.States(), search.State) {
		return LetterPage{}, Refuse(Invalid, fmt.Errorf("%s is not a state of a letter", text.Quote(string(search.State))), "use waiting, replayed, skipped or rejected")
	}
	switch {
	case policyfile.IsGlob(topic) && cursor != "":
		return LetterPage{}, Refuse(Invalid, errors.New("a glob's dead letters are listed without a cursor"), "set until, or name one topic")
	case policyfile.IsGlob(topic):
		return s.listMatching(ctx, topic, filter, search, limit)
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
	return LetterPage{
		Topic: topic, DeadLetterTopic: selection.From, Incomplete: selection.historyErr != nil,
		Letters: listed(topic, page), Next: page.Next, Unsearched: page.Unsearched,
	}, kafkaRefusal(topic, err)
}

// WaitingLetters is the number of dead letters that are waiting for a replay.
type WaitingLetters struct {
	Letters int64
	// More is set if only the newest dead letters were counted.
	More bool
}

// CountWaiting counts the dead letters that match a filter and are waiting for a replay.
func (s DeadLetterService) CountWaiting(ctx context.Context, topic string, filter LetterFilter) (waiting WaitingLetters, _ error) {
	if policyfile.IsGlob(topic) {
		return s.countMatching(ctx, topic, filter)
	}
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

var errLetterName = Refuse(Invalid, dlq.ErrName, "`gateway dlq list` shows the places")

func noLetterError(topic, name string) error {
	return Refuse(NotFound, fmt.Errorf("%s has no dead letter %s", topic, name), "it may have expired; `gateway dlq list` shows those that are left")
}

// Get returns one dead letter. name is its place, as List shows it, or its gateway.id. topic may
// be a glob if only one of its topics has such a letter. Set withContent only for admins.
func (s DeadLetterService) Get(ctx context.Context, topic, name string, withContent bool) (_ LetterDetail, err error) {
	if policyfile.IsGlob(topic) {
		topic, err = s.topicOfLetter(ctx, topic, name)
		if err != nil {
			return LetterDetail{}, err
		}
	}
	selection, err := s.selectLetters(ctx, topic, LetterFilter{})
	if err != nil {
		return LetterDetail{}, err
	}
	summary, letter, err := s.Transport.Find(ctx, selection.Selection, name)
	switch {
	case errors.Is(err, dlq.ErrName):
		return LetterDetail{}, errLetterName
	case errors.Is(err, dlq.ErrNoLetter) && selection.historyErr != nil:
		return LetterDetail{}, selection.historyErr
	case errors.Is(err, dlq.ErrNoLetter):
		return LetterDetail{}, noLetterError(topic, name)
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
