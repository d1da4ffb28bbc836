package pager

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"contractgateway/internal/config"
	"contractgateway/internal/health/incident"
)

// webhookEvent is a payload in the format of the Standard Webhooks specification.
type webhookEvent struct {
	Type      string      `json:"type"`
	Timestamp time.Time   `json:"timestamp"`
	Data      webhookData `json:"data"`
}

type webhookData struct {
	Title           string             `json:"title"`
	Text            string             `json:"text"`
	URL             string             `json:"url,omitempty"`
	Incident        *incident.Incident `json:"incident,omitempty"`
	OmittedFindings int                `json:"omitted_findings,omitempty"`
}

func webhookBody(_ route, m message) []byte {
	event := webhookEvent{"incident." + string(m.Event), m.At, webhookData{m.title(), m.text(), m.link, &m.Incident, m.omitted}}
	if m.test {
		event.Type, event.Data.Incident = "page.test", nil
	}
	return encode(event)
}

func signWebhook(header http.Header, r route, m message, body []byte) {
	id, timestamp := fmt.Sprintf("msg_%d_%d", m.Incident.Opened.UnixMilli(), m.delivery), strconv.FormatInt(m.now.Unix(), 10)
	header.Set("webhook-id", id)
	header.Set("webhook-timestamp", timestamp)
	var signatures []string
	for _, key := range []config.Secret{r.Secret, r.DecodedSecret} {
		if key != "" {
			signatures = append(signatures, signature([]byte(key), id, timestamp, body))
		}
	}
	if signatures != nil {
		header.Set("webhook-signature", strings.Join(signatures, " "))
	}
}

func signature(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	_, _ = fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
