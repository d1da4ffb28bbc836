package monitor

import (
	"context"
	"fmt"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/state/store"
)

// ExpiringLetters is a Source that warns before Kafka deletes dead letters that have not been replayed.
func ExpiringLetters(ctx context.Context, q store.Queries, _ time.Time, _ func(string, error)) (map[string][]incident.Finding, error) {
	expiring, err := q.ExpiringLetters(ctx)
	findings := map[string][]incident.Finding{}
	for _, e := range expiring {
		subject := fmt.Sprintf("%d diverted records have", e.Letters)
		if e.Letters == 1 {
			subject = "1 diverted record has"
		}
		findings[e.Topic] = []incident.Finding{{
			Kind: incident.LettersExpiring, Severity: incident.Warning, Since: e.Since, Records: e.Letters,
			Summary: subject + " not been replayed, and Kafka may delete dead letters from " + e.Expires.UTC().Format("2006-01-02 15:04 UTC") + " on",
			Action:  "gateway dlq replay " + e.Topic + " --dry-run",
		}}
	}
	return findings, err
}
