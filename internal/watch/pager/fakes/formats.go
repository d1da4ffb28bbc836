package fakes

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// fake is one service's endpoint.
type fake struct {
	path     string
	accepted Response
	// read fills in the request's Text, Action and Key, and returns an error if the request
	// breaks the service's format.
	read    func(*Request) error
	maxBody int
}

var fakes = map[string]fake{
	PagerDuty:    {"/v2/enqueue", Response{Status: http.StatusAccepted, Body: `{"status":"success","message":"Event processed"}`}, readPagerDuty, 512_000},
	Slack:        {"", Response{Status: http.StatusOK, Body: "ok"}, readSlack, maxBody},
	Teams:        {"", Response{Status: http.StatusAccepted}, readTeams, 28_000},
	Alertmanager: {"/api/v2/alerts", Response{Status: http.StatusOK}, readAlertmanager, maxBody},
	Webhook:      {"", Response{Status: http.StatusNoContent}, readWebhook, 20_000},
}

func (f fake) check(r *Request) error {
	return errors.Join(
		require(r.Header.Get("Content-Type") == "application/json", "the content type is not JSON"),
		require(len(r.Body) <= f.maxBody, "the body is too large"),
		require(utf8.Valid(r.Body), "the body is not UTF-8"),
		f.read(r))
}

func require(holds bool, otherwise string) error {
	if holds {
		return nil
	}
	return errors.New(otherwise)
}

func within(text string, limit int) bool { return text != "" && utf8.RuneCountInString(text) <= limit }

func readPagerDuty(r *Request) error {
	var event struct {
		RoutingKey string `json:"routing_key"`
		Action     string `json:"event_action"`
		DedupKey   string `json:"dedup_key"`
		Payload    struct {
			Summary, Source, Severity string
			Timestamp                 time.Time
		}
		Links []struct{ Href string }
	}
	if err := json.Unmarshal(r.Body, &event); err != nil {
		return err
	}
	r.Text, r.Action, r.Key = event.Payload.Summary, event.Action, event.DedupKey
	err := errors.Join(
		require(len(event.RoutingKey) == 32, "routing_key is not 32 characters"),
		require(within(event.DedupKey, 255), "dedup_key is missing or too long"))
	if event.Action != "trigger" {
		return errors.Join(err, require(event.Action == "acknowledge" || event.Action == "resolve", "event_action is unknown"))
	}
	return errors.Join(err,
		require(within(event.Payload.Summary, 1024), "payload.summary is missing or too long"),
		require(event.Payload.Source != "", "payload.source is missing"),
		require(slices.Contains([]string{"critical", "error", "warning", "info"}, event.Payload.Severity), "payload.severity is unknown"),
		require(!slices.Contains(event.Links, struct{ Href string }{}), "a link has no href"))
}

// slackCommand matches the start of a mention in Slack's markup.
var slackCommand = regexp.MustCompile(`<[!@#]`)

func readSlack(r *Request) error {
	type text struct{ Type, Text string }
	var message struct {
		Text   string
		Blocks []struct {
			Type string
			Text text
		}
	}
	if err := json.Unmarshal(r.Body, &message); err != nil {
		return err
	}
	err := errors.Join(
		require(within(message.Text, 4000), "text is missing or too long"),
		require(!slackCommand.MatchString(message.Text), "text mentions someone"),
		require(len(message.Blocks) <= 50, "there are too many blocks"))
	var lines []string
	for _, block := range message.Blocks {
		limit := map[string]int{"section": 3000, "header": 150}[block.Type]
		err = errors.Join(err,
			require(within(block.Text.Text, limit), "a block is unknown, empty or too long"),
			require(block.Text.Type == "plain_text" || block.Text.Type == "mrkdwn" && block.Type == "section", "a block's text has the wrong type"),
			require(!slackCommand.MatchString(block.Text.Text), "a block mentions someone"))
		lines = append(lines, block.Text.Text)
	}
	r.Text = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(strings.Join(lines, "\n"))
	return err
}

func readTeams(r *Request) error {
	var message struct {
		Type        string
		Attachments []struct {
			ContentType string
			ContentURL  json.RawMessage
			Content     struct {
				Type, Version string
				Body          []struct {
					Type, Text string
					Wrap       bool
					Inlines    []struct{ Type, Text string }
				}
			}
		}
	}
	if err := json.Unmarshal(r.Body, &message); err != nil {
		return err
	}
	if message.Type != "message" || len(message.Attachments) != 1 {
		return errors.New("it is not a message with one attachment")
	}
	card := message.Attachments[0]
	err := errors.Join(
		require(card.ContentType == "application/vnd.microsoft.card.adaptive", "contentType is not that of an adaptive card"),
		require(string(card.ContentURL) == "null", "contentUrl is not null"),
		require(card.Content.Type == "AdaptiveCard" && card.Content.Version == "1.2", "the content is not an AdaptiveCard of version 1.2"),
		require(len(card.Content.Body) > 0, "the card is empty"))
	var lines []string
	for _, element := range card.Content.Body {
		if element.Type == "TextBlock" {
			err = errors.Join(err,
				require(element.Text != "" && element.Wrap, "a TextBlock is empty or does not wrap"),
				require(!strings.ContainsAny(element.Text, "*_[<{"), "a TextBlock holds markup"))
		} else {
			err = errors.Join(err, require(element.Type == "RichTextBlock" && len(element.Inlines) > 0, "an element is unknown or empty"))
		}
		for _, run := range element.Inlines {
			err = errors.Join(err, require(run.Type == "TextRun" && !strings.Contains(run.Text, "{{"), "an inline is not a TextRun, or calls a date function"))
			element.Text += run.Text
		}
		lines = append(lines, element.Text)
	}
	r.Text = strings.Join(lines, "\n")
	return err
}

func readAlertmanager(r *Request) error {
	var alerts []struct {
		Labels, Annotations map[string]string
		StartsAt, EndsAt    time.Time
	}
	err := json.Unmarshal(r.Body, &alerts)
	for _, alert := range alerts {
		err = errors.Join(err,
			require(alert.Labels["alertname"] != "", "an alert has no alertname"),
			require(!alert.EndsAt.Before(alert.StartsAt), "an alert ends before it starts"))
		r.Text, r.Action = alert.Annotations["summary"]+"\n"+alert.Annotations["description"], "resolved"
		if alert.EndsAt.After(r.At) {
			r.Action = "firing"
		}
	}
	return errors.Join(err, require(len(alerts) > 0, "there is no alert"))
}

func readWebhook(r *Request) error {
	var event struct {
		Type      string
		Timestamp time.Time
		Data      struct{ Text string }
	}
	if err := json.Unmarshal(r.Body, &event); err != nil {
		return err
	}
	r.Text, r.Action, r.Key = event.Data.Text, event.Type, r.Header.Get("webhook-id")
	stamp := r.Header.Get("webhook-timestamp")
	seconds, _ := strconv.ParseInt(stamp, 10, 64)
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(webhookSecret, "whsec_"))
	mac := hmac.New(sha256.New, key)
	_, _ = fmt.Fprintf(mac, "%s.%s.%s", r.Key, stamp, r.Body)
	signature := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	return errors.Join(
		require(event.Type != "" && !event.Timestamp.IsZero(), "type or timestamp is missing"),
		require(r.Key != "" && !strings.Contains(r.Key, "."), "webhook-id is missing or holds a full stop"),
		require(r.At.Sub(time.Unix(seconds, 0)).Abs() <= 5*time.Minute, "webhook-timestamp is over five minutes off"),
		require(slices.Contains(strings.Fields(r.Header.Get("webhook-signature")), signature), "no signature matches"))
}
