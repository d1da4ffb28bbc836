package console_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestAFamilyOfEventTypesHasItsPages(t *testing.T) {
	t.Parallel()
	const family = `topic: shop.*
owner: payments
headers: {trace: {type: string, nullable: true}}
fields: {type: string}
event_type: {field: type}
events:
  placed: {fields: {total: number, coupon: {type: string, max_null: 5%}}, freshness: {every: 1h}}
  "<b>held": {fields: {reason: string}}
`
	s := newSite(t, tokens, "version: 1\nsunset: 2099-01-01\n"+family, "version: 2\n"+family)
	b := s.browser("the-token-of-an-admin")
	b.want(b.get("topics/shop.%2A"), http.StatusOK, "No topic of this family is known")
	s.produce("shop.a", "web-a", `{"type":"placed","total":1}`, 100)
	s.produce("shop.b", "web-b", `{"type":"placed","total":1}`, 100)
	b.await("", "2 topics, 2 with a problem")
	if overview := b.get("").raw; strings.Contains(overview, "topics/shop.a") || strings.Count(overview, `class="summary"`) != 1 {
		t.Errorf("the overview does not sum up the family:\n%s", overview)
	}
	b.want(b.get("?q=shop.a"), http.StatusOK, "topics/shop.a")
	b.want(b.get("topics/shop.%2A"), http.StatusOK, "topics/shop.b", "told apart by the field type", "&lt;b&gt;held", "trace: string (optional)",
		"Version 1 will be retired", "Who sends which version", "web-b", "only in placed")
	b.want(b.get("topics/shop.a"), http.StatusOK, `href="topics/shop.%2A"`, "100% null", "in placed", "Null rate of coupon per minute")
	held := b.get("topics/shop.a?event=%3Cb%3Eheld")
	b.want(held, http.StatusOK, "<code>reason</code>")
	b.await("topics/shop.a?event=placed", "as 100 records from web-a show them")
	if strings.Contains(held.raw, "<code>total</code>") || strings.Contains(held.raw, "<b>held") {
		t.Errorf("the page of one event type is wrong:\n%s", held.raw)
	}
	b.want(b.get("incidents/1"), http.StatusOK, "incidents?topic=shop.b", "Event type")
	b.want(b.get("incidents?topic=shop.%2A"), http.StatusOK, "incidents/1")
	b.want(b.get("topics/none.%2A"), http.StatusNotFound, "matches no topic")
}
