package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"contractgateway/internal/config"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/auth"
)

type echoRequest struct {
	Name  string    `path:"name"`
	Since time.Time `query:"since"`
	Limit int       `query:"limit" default:"50" minimum:"1"`
	Body  struct {
		Note string `json:"note"`
	}
}

type echoReply struct {
	Request echoRequest
	Actor   string
}

// withEcho is a handler with one more route, which returns its request and what act returns.
func withEcho(log io.Writer, act func() error) (*Handler, Route[echoRequest, echoReply]) {
	defer func(defined int) { routes = routes[:defined] }(len(routes))
	echo := define(operation{id: "echo", method: http.MethodPost, path: "/echo/{name}", role: auth.Admin, maxBody: 100},
		func(_ context.Context, o *ops.Ops, in echoRequest) (echoReply, error) {
			return echoReply{in, o.Actor}, act()
		})
	tokens := []config.Token{{Name: "ci", Role: "admin", Token: "admin-token"}}
	guard := auth.Guard{Settings: func() config.HTTP { return config.HTTP{Tokens: tokens} }}
	return NewHandler(&ops.Ops{Log: slog.New(slog.NewTextHandler(log, nil))}, guard, nil), echo
}

func succeed() error { return nil }

func clientOf(t *testing.T, h http.Handler) *Client {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	client, err := NewClient(server.URL, "admin-token\r\n")
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func send(h http.Handler, method, path, body string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, Prefix+path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer admin-token")
	h.ServeHTTP(w, r)
	return w
}

func wantHinted(t *testing.T, err error, text, hint string) {
	t.Helper()
	var hinted interface{ Hint() string }
	if !errors.As(err, &hinted) {
		t.Fatalf("%v has no hint, want %q", err, hint)
	}
	if !strings.Contains(err.Error(), text) || !strings.Contains(hinted.Hint(), hint) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %q with the hint %q, want %q and %q", err, hinted.Hint(), text, hint)
	}
}

func TestParametersArriveAsTheyWereSent(t *testing.T) {
	h, echo := withEcho(io.Discard, succeed)
	client := clientOf(t, h)
	for _, name := range []string{"orders", "team a/b?c#d%2F", "{name}", "../status", "...", "é"} {
		sent := echoRequest{Name: name, Since: time.Date(2027, 1, 2, 3, 4, 5, 6, time.UTC)}
		sent.Body.Note = "<!channel>"
		got, err := echo.Call(t.Context(), client, sent)
		sent.Limit = 50
		if err != nil || !reflect.DeepEqual(got, echoReply{sent, "ci"}) {
			t.Errorf("sent %+v, got %+v and %v", sent, got, err)
		}
	}
	for _, name := range []string{"", ".", ".."} {
		if _, err := echo.Call(t.Context(), client, echoRequest{Name: name}); err == nil || !strings.Contains(err.Error(), "not a valid name") {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestOnlyRefusalsAreShown(t *testing.T) {
	for cause, want := range map[error]Problem{
		ops.Refuse(ops.Invalid, errors.New("one\ntwo"), "fix both"): {Status: 422, Title: "Unprocessable Entity", Detail: "one\ntwo", Remedy: "fix both"},
		ops.Refuse(ops.NotFound, errors.New("none"), ""):            {Status: 404, Title: "Not Found", Detail: "none", Remedy: ""},
		ops.Refuse(ops.Conflict, errors.New("taken"), "use 2"):      {Status: 409, Title: "Conflict", Detail: "taken", Remedy: "use 2"},
		ops.Refuse(ops.Unavailable, errors.New("down"), "wait"):     {Status: 503, Title: "Service Unavailable", Detail: "down", Remedy: "wait"},
		errors.New("an inner detail"):                               {Status: 500, Title: "Internal Server Error", Detail: "the gateway could not do that", Remedy: "its log has the cause"},
	} {
		var log bytes.Buffer
		h, echo := withEcho(&log, func() error { return cause })
		_, err := echo.Call(t.Context(), clientOf(t, h), echoRequest{Name: "a"})
		if got, _ := errors.AsType[*Problem](err); got == nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%v: got %#v, want %#v", cause, err, want)
		}
		if logged := strings.Contains(log.String(), cause.Error()); logged != (want.Status == 500) {
			t.Errorf("%v: the log has %q", cause, &log)
		}
	}
}

func TestAnActionThatRunsOutOfTimeIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		h, _ := withEcho(&log, func() error {
			time.Sleep(actionTimeout + time.Second)
			return errors.New("an inner detail")
		})
		w := send(h, "POST", "/echo/a", `{"note":""}`)
		if w.Code != http.StatusServiceUnavailable || !strings.Contains(w.Body.String(), "in time") || !strings.Contains(log.String(), "an inner detail") {
			t.Errorf("got %d %s, and the log has %q", w.Code, w.Body, &log)
		}
	})
}

func TestMalformedRequestsGetProblems(t *testing.T) {
	h, _ := withEcho(io.Discard, func() error { return errors.New("the action ran") })
	for _, c := range []struct {
		method, path, body string
		status             int
		want               string
	}{
		{"GET", "/nothing", "", 404, "no such route"},
		{"GET", "/echo/a", "", 405, "use POST"},
		{"POST", "/echo/a", "", 400, "body is required"},
		{"POST", "/echo/a", `{"note":"hunter2"`, 400, "unexpected end"},
		{"POST", "/echo/a", `{"note":["hunter2"]}`, 422, "body.note: expected string"},
		{"POST", "/echo/a", `{"note":"","nope":"hunter2"}`, 422, "body.nope"},
		{"POST", "/contracts", `{"contracts":null}`, 422, "body.contracts"},
		{"POST", "/echo/a?limit=0", `{"note":""}`, 422, "query.limit"},
		{"POST", "/echo/a?limt=1", `{"note":""}`, 422, "query.limt"},
		{"POST", "/echo/a", `{"note":"` + strings.Repeat("hunter2", 20) + `"}`, 413, "send less"},
	} {
		w := send(h, c.method, c.path, c.body)
		if text := w.Body.String(); w.Code != c.status || w.Header().Get("Content-Type") != problemType ||
			!strings.Contains(text, c.want) || !strings.Contains(text, `"hint"`) || strings.Contains(text, "hunter2") {
			t.Errorf("%s %s %s: %d %s %s", c.method, c.path, c.body, w.Code, w.Header().Get("Content-Type"), text)
		}
	}
}

func TestBodyMayStartWithByteOrderMark(t *testing.T) {
	h, _ := withEcho(io.Discard, succeed)
	if w := send(h, "POST", "/echo/a", "\uFEFF{\r\n\"note\": \"\"}\r\n"); w.Code != http.StatusOK {
		t.Errorf("%d %s", w.Code, w.Body)
	}
}

func TestDrainWaitsForActionsAndTakesNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, _ := withEcho(io.Discard, func() error {
			time.Sleep(time.Second)
			return nil
		})
		statuses, began := make(chan int, 2), time.Now()
		post := func() { statuses <- send(h, "POST", "/echo/a", `{"note":""}`).Code }
		go post()
		synctest.Wait()
		time.AfterFunc(time.Millisecond, post)
		h.Drain(t.Context())
		if waited, late, early := time.Since(began), <-statuses, <-statuses; waited != time.Second || late != 503 || early != 200 {
			t.Errorf("waited %s; the early request got %d and the late one %d", waited, early, late)
		}
	})
}

func TestClientSaysWhyNoGatewayResponds(t *testing.T) {
	call := func(server string) error {
		client, err := NewClient(server, "hunter2")
		if err == nil {
			_, err = GetCaller.Call(t.Context(), client, struct{}{})
		}
		return err
	}
	serve := func(h http.Handler) string { return clientOf(t, h).server }

	closed := httptest.NewServer(nil)
	closed.Close()
	wantHinted(t, call(closed.Listener.Addr().String()), "no gateway answers at "+closed.URL, "gateway serve")
	wantHinted(t, call(serve(http.NotFoundHandler())), "status 404", "HTTP port")
	wantHinted(t, call(serve(http.RedirectHandler("https://gateway.example/x", http.StatusFound))), "status 302", "https://gateway.example;")
	wantHinted(t, call(serve(Starting())+Prefix+"/"), "still starting", "/readyz")
	wantHinted(t, call(strings.Replace(serve(Starting()), "http", "https", 1)), "no gateway answers", "write http://")
	wantHinted(t, call(serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		socket, _, _ := http.NewResponseController(w).Hijack()
		socket.Close()
	}))), "no gateway answers", "not at its Kafka port")
	for _, address := range []string{"", "ftp://localhost", "http://ci:hunter2@localhost", "http://localhost?token=hunter2", "localhost:port"} {
		wantHinted(t, call(address), "address cannot be used", "--server")
	}
}
