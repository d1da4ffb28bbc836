package ops

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/kafka/deadletter"
	"contractgateway/internal/kafka/replay"
	"contractgateway/internal/store"
	"contractgateway/internal/yamlfile"
	"contractgateway/validate"
)

// LetterFilter chooses among a topic's dead letters.
type LetterFilter struct {
	Code     string    `json:"code,omitempty" query:"code" doc:"Only letters with a violation of this code"`
	Producer string    `json:"producer,omitempty" query:"producer" maxLength:"512" doc:"Only this producer's letters"`
	Since    time.Time `json:"since,omitzero" query:"since" doc:"Only letters written from this time on"`
	Until    time.Time `json:"until,omitzero" query:"until" doc:"Only letters written before this time"`
}

var violationCodes = []string{
	string(validate.CodeMalformed), string(validate.CodeDuplicateKey), string(validate.CodeWrongType), string(validate.CodeRequired),
	string(validate.CodeConstraint), string(validate.CodeUnknownField), string(validate.CodeStale), string(validate.CodeNullSLA),
	string(validate.CodeNoContract), string(validate.CodeMissingVersion), string(validate.CodeUnknownVersion),
	string(validate.CodePaused), string(validate.CodeLimit),
}

// selectLetters refuses a topic that is neither in Kafka nor has a contract, so
// that a typo does not look like a topic without letters.
func (o *Ops) selectLetters(ctx context.Context, topic string, f LetterFilter) (s replay.Selection, err error) {
	snapshot := o.Catalog.Snapshot()
	rules := snapshot.Topic(topic)
	switch {
	case f.Code != "" && !slices.Contains(violationCodes, f.Code):
		return s, Refuse(Invalid, fmt.Errorf("%s is not a violation code", yamlfile.Quote(f.Code)), yamlfile.Suggest(f.Code, violationCodes))
	case !f.Until.IsZero() && !f.Since.Before(f.Until):
		return s, Refuse(Invalid, errors.New("since is not before until, so no letter could match"), "swap them")
	case snapshot.HoldsDeadLetters(topic):
		return s, Refuse(Invalid, fmt.Errorf("%s is a dead-letter topic", yamlfile.Quote(topic)), "name the topic that the records were sent to")
	case len(rules.Versions) == 0:
		if _, err := o.Letters.Reader.Open(ctx, topic, time.Time{}); err != nil {
			return s, kafkaRefusal(topic, err)
		}
	}
	return replay.Selection{From: rules.Policy.DeadLetterTopic, Filter: deadletter.Filter{
		Topic: topic, Code: validate.Code(f.Code), Producer: f.Producer, Since: f.Since, Until: f.Until,
	}}, nil
}

const aclHint = "grant the gateway's Kafka user what the page on security lists for this; its log has the commands"

// kafkaRefusal words a failure to read or write Kafka for a topic.
func kafkaRefusal(topic string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
		return Refuse(NotFound, fmt.Errorf("there is no topic %s in Kafka", yamlfile.Quote(topic)), "check its spelling, or create it")
	case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
		return Refuse(Unavailable, err, aclHint)
	}
	return Refuse(Unavailable, err, "try again once Kafka answers")
}

// LetterPage is some of a topic's dead letters, without their content.
type LetterPage struct {
	Topic           string `json:"topic"`
	DeadLetterTopic string `json:"dead_letter_topic"`
	replay.Page
}

// DeadLetters returns one page, newest first.
func (o *Ops) DeadLetters(ctx context.Context, topic string, filter LetterFilter, cursor string, limit int) (LetterPage, error) {
	s, err := o.selectLetters(ctx, topic, filter)
	if err != nil {
		return LetterPage{}, err
	}
	page, err := o.Letters.List(ctx, s, cursor, limit)
	if errors.Is(err, replay.ErrCursor) {
		return LetterPage{}, Refuse(Invalid, err, "leave it out to start from the newest letters")
	}
	return LetterPage{topic, s.From, page}, kafkaRefusal(topic, err)
}

// LetterDetail is one dead letter.
type LetterDetail struct {
	Topic string `json:"topic"`
	replay.Summary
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
}

func bytesOf(data []byte) *Bytes {
	switch {
	case data == nil:
		return nil
	case utf8.Valid(data):
		return &Bytes{Text: string(data)}
	}
	return &Bytes{base64.StdEncoding.EncodeToString(data), true}
}

// DeadLetter returns the letter with a place or an id. Set withContent for admins only.
func (o *Ops) DeadLetter(ctx context.Context, topic, name string, withContent bool) (LetterDetail, error) {
	s, err := o.selectLetters(ctx, topic, LetterFilter{})
	if err != nil {
		return LetterDetail{}, err
	}
	summary, letter, err := o.Letters.Find(ctx, s, name)
	switch {
	case errors.Is(err, replay.ErrName):
		return LetterDetail{}, Refuse(Invalid, err, "`gateway dlq list` shows the places")
	case errors.Is(err, replay.ErrNoLetter):
		return LetterDetail{}, Refuse(NotFound, fmt.Errorf("%s has no dead letter %s", topic, name), "it may have expired; `gateway dlq list` shows those that are left")
	case err != nil:
		return LetterDetail{}, kafkaRefusal(topic, err)
	}
	detail := LetterDetail{Topic: topic, Summary: summary}
	if withContent {
		detail.Record = &RecordContent{bytesOf(letter.Original.Key), bytesOf(letter.Original.Value), []RecordHeader{}}
		for _, h := range letter.Original.Headers {
			detail.Record.Headers = append(detail.Record.Headers, RecordHeader{h.Key, bytesOf(h.Value)})
		}
	}
	return detail, nil
}

// SurveyLetters counts each topic's letters that are about to expire, for the
// monitor to warn of. A topic that cannot be read keeps its last count.
func (o *Ops) SurveyLetters(ctx context.Context) error {
	listing, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, o.Letters.Reader.Client)
	if err != nil {
		return fmt.Errorf("list the topics: %w", err)
	}
	counted, err := o.Store.ExpiringLetters(ctx)
	exists, due := map[string]bool{}, map[string]bool{}
	for _, e := range counted {
		due[e.Topic] = true
	}
	for _, t := range listing.Topics {
		if t.Topic != nil {
			exists[*t.Topic] = true
		}
	}
	snapshot := o.Catalog.Snapshot()
	for topic := range exists {
		if !snapshot.HoldsDeadLetters(topic) && exists[snapshot.Topic(topic).Policy.DeadLetterTopic] {
			due[topic] = true
		}
	}
	for topic := range due {
		err = cmp.Or(err, o.surveyTopic(ctx, topic))
	}
	return err
}

func (o *Ops) surveyTopic(ctx context.Context, topic string) error {
	now := time.Now()
	count, first, err := o.Letters.Expiring(ctx, o.Catalog.Snapshot().Topic(topic).Policy.DeadLetterTopic, topic, now)
	if err != nil {
		return err
	}
	return o.Store.SetExpiringLetters(ctx, store.ExpiringLetters{Topic: topic, Letters: count, Expires: first, Since: now})
}
