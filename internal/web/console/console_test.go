package console_test

import (
	"database/sql"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
	"contractgateway/internal/web/console"
)

const hostileContract = `
topic: orders
version: 1
owner: <script>owner
description: <script>description
fields:
  <script>field: integer
  state: string
  <script>nullable: {type: string, max_null: 5%}
consumers: [{name: <script>consumer, owner: <script>owner}]
policy: {null_window: 3s, drift_rules: [{change: renamed, action: pause}]}
`

var links = regexp.MustCompile(`<a [^>]*href="([^"#]*)`)

// crawl follows every link, and returns the pages by the pattern of their route.
func (b browser) crawl(start ...string) map[string]string {
	routes, pages, seen := http.NewServeMux(), map[string]string{}, map[string]bool{}
	for _, pattern := range console.Patterns() {
		routes.Handle(pattern, http.NotFoundHandler())
	}
	for queue := start; len(queue) > 0; queue = queue[1:] {
		// Visit only one of the many dead letters, and one of the many cursors.
		address := strings.TrimPrefix(queue[0], "./")
		kind := regexp.MustCompile(`(\d+:|cursor=|next=).*`).ReplaceAllString(address, "")
		if seen[kind] {
			continue
		}
		seen[kind] = true
		p := b.get(address)
		_, pattern := routes.Handler(httptest.NewRequest(http.MethodGet, "/"+address, nil))
		if p.status != http.StatusOK && !strings.Contains(address, "script") {
			b.Errorf("%s answers %d:\n%s", address, p.status, p.raw)
		}
		b.wantOnlyText(p)
		if p.status >= http.StatusInternalServerError {
			b.Errorf("%s has failed:\n%s", address, p.raw)
		}
		pages[pattern] += p.raw
		for _, link := range links.FindAllStringSubmatch(p.raw, -1) {
			queue = append(queue, html.UnescapeString(link[1]))
		}
	}
	return pages
}

func (b browser) wantOnlyText(p page) {
	b.Helper()
	download := strings.HasPrefix(p.header.Get("Content-Disposition"), "attachment") && p.header.Get("Content-Type") == "application/yaml"
	if at := strings.Index(p.raw, "<script"); at >= 0 && !download {
		b.Errorf("%s holds markup from outside: %.80s", p.address, p.raw[at:])
	}
	if strings.Contains(p.raw, "ZgotmplZ") || strings.Contains(p.raw, "&amp;lt;") {
		b.Errorf("%s has mangled some text:\n%s", p.address, p.raw)
	}
	if !strings.HasPrefix(p.header.Get("Content-Security-Policy"), "default-src 'none'") {
		b.Errorf("%s has no content policy", p.address)
	}
}

// plantTopic stores a topic in the registry under a name that Kafka would refuse.
func (s *site) plantTopic(topic string) {
	now := time.Now()
	s.must(storetest.OpenAt(s, "sqlite:"+s.registry).Tx(s.Context(), store.LockIncidents, func(q store.Queries) error {
		s.must(q.AddCounts(s.Context(), []tally.Entry{{Key: tally.Key{Topic: topic}, Sum: tally.Sum{Diverted: 1}, LastSeen: now}}))
		s.must(q.SaveWatches(s.Context(), []*incident.Evaluator{{Health: incident.Health{Topic: topic}}}))
		s.must(q.SaveDriftCase(s.Context(), &drift.TrackedEvent{Event: drift.Event{Topic: topic, State: drift.Gone, Change: drift.Change{Kind: contract.ChangeAdded}}}, now))
		return q.SaveCase(s.Context(), &incident.Tracked{Incident: incident.Incident{Topic: topic, Opened: now, Resolved: now}}, incident.Change{}, now)
	}))
}

func TestTextFromOutsideStaysTextOnEveryPage(t *testing.T) {
	t.Parallel()
	s := newSite(t, tokens+"default_owner: <script>fallback\ntopics: [{match: signups, enforce_from: 2999-01-01}]", hostileContract,
		strings.NewReplacer("version: 1", "version: 2", "state: string", "<script>added: string").Replace(hostileContract))
	admin, reader := s.browser("the-token-of-an-admin"), s.browser("the-token-of-a-reader")
	s.produce("signups", "<script>producer", `{"<script>field":"<script>value","plan":"platinum"}`, 300)
	s.produce("orders", "<script>producer", `{"<script>field_new":1,"state":"<script>value","<script>nullable":"x"}`, 300)
	admin.await("topics/orders/drift", "/resume")
	admin.await("incidents/1", "Review the change")
	admin.await("drafts", "signups")
	s.plantTopic("<script>topic")

	for _, action := range []struct{ address, from, says string }{
		{"incidents/1/acknowledge", "incidents/1", "&lt;script&gt;admin acknowledged it"},
		{"incidents/1/mute", "incidents/1", "pages are held until"},
		{"incidents/1/unmute", "incidents/1", "The incident is not muted"},
		{"drift/1/resume", "topics/orders/drift", "Reported"},
		{"drift/1/ignore", "topics/orders/drift", "Ignored by &lt;script&gt;admin"},
		{"drift/1/promote", "topics/orders/drift", "Promoted by &lt;script&gt;admin"},
		{"topics/orders/replays?dry_run=1", "", "A dry run publishes nothing"},
		{"drift/1/accept", "topics/orders/drift", "&lt;script&gt;field_new: integer"},
	} {
		p := admin.post(action.address, "from", action.from, "for", "1h")
		admin.want(p, http.StatusOK, action.says)
		admin.wantOnlyText(p)
	}
	admin.want(admin.post("drift/1/accept", "download", "1"), http.StatusOK, "version: 3", "<script>field_new: integer")
	admin.await("replays/1", "Why letters are left")

	start := []string{
		"", "sign-in?next=%22%3E%3Cscript%3E", "?q=%3Cscript%3Esearch", "%3Cscript%3E",
		"topics/orders/dead-letters?code=%3Cscript%3E", "topics/%3Cscript%3Etopic/versions", "?owner=%3Cscript%3Eowner",
	}
	pages := admin.crawl(start...)
	want := map[string]string{
		"GET /sign-in":                              "admin",
		"GET /{$}":                                  "topic owner search",
		"GET /rollout":                              "fallback",
		"GET /topics/{topic}":                       "topic owner description field nullable producer consumer",
		"GET /topics/{topic}/versions":              "topic owner field added",
		"GET /incidents":                            "topic owner field",
		"GET /incidents/{id}":                       "topic owner field producer consumer",
		"GET /drift":                                "topic field field_new consumer",
		"GET /drift/check":                          "field field_new producer",
		"GET /topics/{topic}/drift":                 "topic field field_new producer consumer",
		"GET /drafts":                               "owner fallback",
		"GET /topics/{topic}/drafts":                "owner field producer",
		"GET /topics/{topic}/drafts/{version}":      "",
		"GET /dead-letters":                         "topic owner",
		"GET /topics/{topic}/dead-letters":          "topic field producer",
		"GET /topics/{topic}/dead-letters/{letter}": "owner field producer value key header content",
		"GET /replays/{id}":                         "field",
	}
	for _, pattern := range console.Patterns() {
		names, listed := want[pattern]
		if strings.HasPrefix(pattern, "GET ") && (!listed || pages[pattern] == "") {
			t.Errorf("%s was not checked", pattern)
		}
		for name := range strings.FieldsSeq(names) {
			if !strings.Contains(pages[pattern], "&lt;script&gt;"+name) {
				t.Errorf("%s does not show <script>%s", pattern, name)
			}
		}
	}

	if !strings.Contains(pages["GET /topics/{topic}"], "platinum") {
		t.Error("an admin does not see a field's values")
	}
	for pattern, raw := range reader.crawl(start...) {
		if leak := regexp.MustCompile(`platinum|script&gt;(value|key|header|content)|method="post" action="(?:drift|topics|incidents|replays)`).FindString(raw); leak != "" {
			t.Errorf("%s shows a reader %q", pattern, leak)
		}
	}
}

func TestWhoGetsIn(t *testing.T) {
	t.Parallel()
	s := newSite(t, tokens)
	stranger, reader, admin := s.browser(""), s.browser("the-token-of-a-reader"), s.browser("the-token-of-an-admin")
	for _, pattern := range console.Patterns() {
		method, path, _ := strings.Cut(pattern, " /")
		if pattern == "/" || strings.HasPrefix(path, "sign-") {
			continue
		}
		path = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.TrimSuffix(path, "{$}"), "1")
		stranger.want(stranger.send(method, path, "", nil), http.StatusOK, "<h1>Sign in")
		admin.want(admin.send(method, path, "", http.Header{"Sec-Fetch-Site": {"same-site"}}), http.StatusForbidden, "another origin")
		if method == http.MethodPost || strings.Contains(path, "/drafts") {
			reader.want(reader.send(method, path, "", nil), http.StatusForbidden, "this needs admin")
		}
	}

	asked, err := url.Parse(stranger.get("incidents?all=1").address)
	s.must(err)
	next := asked.Query().Get("next")
	stranger.want(stranger.post("sign-in", "token", "a-guess", "next", next), http.StatusUnauthorized, "does not know the token", next)
	if p := stranger.post("sign-in", "token", "the-token-of-a-reader", "next", next); p.address != "incidents?all=1" {
		t.Errorf("signing in leads to %s", p.address)
	}
	stranger.post("sign-out")
	stranger.want(stranger.get(""), http.StatusOK, "<h1>Sign in")
	stranger.want(stranger.get("assets/console.css"), http.StatusOK, "prefers-color-scheme")
}

func TestAnEmptyGatewayNamesTheNextCommand(t *testing.T) {
	t.Parallel()
	local := newSite(t, "").browser("")
	for address, command := range map[string]string{
		"sign-in": "gateway apply", "incidents": "gateway page test", "drift": "gateway drift check",
		"dead-letters": "gateway check", "drafts": "gateway draft", "rollout": "gateway rollout start",
	} {
		local.want(local.get(address), http.StatusOK, command)
	}
	local.want(local.get("incidents/7"), http.StatusNotFound, "There is no incident 7")
	local.want(local.send(http.MethodGet, "", "", http.Header{"X-Real-Ip": {"192.0.2.1"}}), http.StatusForbidden, "only callers on its own machine")
}

func TestPagesSayThatTheRegistryIsDown(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", hostileContract)
	db, err := sql.Open("sqlite", s.registry+"?_pragma=busy_timeout(30000)")
	s.must(err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "DROP TABLE watches; DROP TABLE incidents")
	s.must(err)
	local := s.browser("")
	local.want(local.get(""), http.StatusOK, "The registry is down", "topics/orders")
	local.want(local.get("topics/orders"), http.StatusOK, "The registry is down", "&lt;script&gt;field")
	local.want(local.get("incidents"), http.StatusServiceUnavailable, "The registry is down", "records still flow")
	if strings.Contains(local.get("").raw, "Nothing needs attention") {
		t.Error("the overview says that all is well")
	}
}
