package console_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/server"
	"contractgateway/internal/state/catalog"
)

// site is a whole gateway, behind a reverse proxy that adds a path.
type site struct {
	*testing.T
	gateway        *server.Server
	root, registry string
}

const tokens = `http: {tokens: [
  {name: "<script>admin", role: admin, token: the-token-of-an-admin},
  {name: analyst, role: read, token: the-token-of-a-reader}]}
`

func newSite(t *testing.T, config string, contracts ...string) *site {
	s, dir := &site{T: t}, t.TempDir()
	s.registry = filepath.Join(dir, "registry.db")
	options := server.Options{
		Embedded: true, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Registry: "sqlite:" + s.registry,
		ConfigFile: filepath.Join(dir, "gateway.yaml"), Contracts: t.TempDir(),
		Timing: catalog.Timing{Delay: time.Millisecond}, WatchPace: 250 * time.Millisecond,
	}
	s.must(os.WriteFile(options.ConfigFile, []byte(config), 0o600))
	for i, text := range contracts {
		s.must(os.WriteFile(filepath.Join(options.Contracts, string(rune('a'+i))+".yaml"), []byte(text), 0o600))
	}
	var err error
	s.gateway, err = server.Start(t.Context(), options)
	s.must(err)
	t.Cleanup(s.gateway.Close)
	proxy := httptest.NewServer(http.StripPrefix("/gateway", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: s.gateway.HTTPAddr()})
	}}))
	t.Cleanup(proxy.Close)
	s.root = proxy.URL + "/gateway/"
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) produce(topic, producer, value string, times int) {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.gateway.Addr()), kgo.AllowAutoTopicCreation(), kgo.MetadataMinAge(50*time.Millisecond))
	s.must(err)
	defer client.Close()
	var records []*kgo.Record
	for range times {
		records = append(records, &kgo.Record{Topic: topic, Key: []byte("<script>key"), Value: []byte(value), Headers: []kgo.RecordHeader{
			{Key: "contract-version", Value: []byte("1")}, {Key: "contract-producer", Value: []byte(producer)}, {Key: "<script>header", Value: []byte("<script>content")},
		}})
	}
	s.must(client.ProduceSync(s.Context(), records...).FirstErr())
}

type browser struct {
	*site
	client *http.Client
}

type page struct {
	status       int
	header       http.Header
	address, raw string
}

// browser returns a browser that has signed in with the token. With an empty token, it has no session.
func (s *site) browser(token string) browser {
	jar, err := cookiejar.New(nil)
	s.must(err)
	b := browser{s, &http.Client{Jar: jar}}
	if token != "" {
		b.post("sign-in", "token", token)
	}
	return b
}

func (b browser) get(address string) page { return b.send(http.MethodGet, address, "", nil) }

func (b browser) post(address string, pairs ...string) page {
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return b.send(http.MethodPost, address, form.Encode(), nil)
}

func (b browser) send(method, address, form string, header http.Header) page {
	b.Helper()
	request, err := http.NewRequestWithContext(b.Context(), method, b.root+address, strings.NewReader(form))
	b.must(err)
	if header != nil {
		request.Header = header
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.client.Do(request)
	b.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	b.must(err)
	return page{response.StatusCode, response.Header, strings.TrimPrefix(response.Request.URL.String(), b.root), string(body)}
}

func (b browser) want(p page, status int, texts ...string) {
	b.Helper()
	for _, text := range texts {
		if p.status != status || !strings.Contains(p.raw, text) {
			b.Fatalf("%s answers %d, want %d and %q:\n%s", p.address, p.status, status, text, p.raw)
		}
	}
}

// await reloads a page until the page contains the given text.
func (b browser) await(address, text string) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if p := b.get(address); strings.Contains(p.raw, text) {
			return
		} else if time.Now().After(deadline) {
			b.want(p, http.StatusOK, text)
		}
	}
}
