package auth

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"contractgateway/internal/config"
	"contractgateway/internal/state/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

var (
	signInTime = time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)
	onCall     = config.Token{Name: "on-call", Role: "admin", Token: "on-call-token"}
	sensor     = config.Token{Name: "sensor", Role: "publish", Token: "sensor-token"}
)

func newSessions(t *testing.T) *Sessions {
	return NewSessions(storetest.Open(t), slog.New(slog.DiscardHandler))
}

func replicaWith(sessions *Sessions, tokens ...config.Token) Guard {
	settings := config.HTTP{Tokens: tokens, PublicURL: "http://contracts.example/gateway"}
	return Guard{Settings: func() config.HTTP { return settings }, Sessions: sessions}
}

func signIn(sessions *Sessions, origin, token string) ([]*http.Cookie, *Denial) {
	r, w := httptest.NewRequest(http.MethodPost, "/sign-in", nil), httptest.NewRecorder()
	r.Header.Set("Origin", origin)
	denial := replicaWith(sessions, onCall, sensor).SignIn(w, r, token, signInTime)
	return (&http.Response{Header: w.Header()}).Cookies(), denial
}

func TestSignIn(t *testing.T) {
	sessions := newSessions(t)
	for _, token := range []string{"", "on-call", "sensor-token"} {
		if cookies, denial := signIn(sessions, "", token); denial == nil || len(cookies) > 0 {
			t.Errorf("%q got the cookies %v", token, cookies)
		}
	}
	for origin, secure := range map[string]bool{"https://contracts.example": true, "http://localhost:9180": false} {
		cookies, denial := signIn(sessions, origin, " on-call-token\n")
		if denial != nil {
			t.Fatal(denial.Err)
		}
		if c := cookies[0]; c.Secure != secure || !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || strings.Contains(c.Value, "on-call") {
			t.Errorf("from %s the cookie is %s", origin, c)
		}
	}
}

func TestIdentifyBrowser(t *testing.T) {
	sessions := newSessions(t)
	cookies, _ := signIn(sessions, "", "on-call-token")
	issued := cookies[0].Value
	demoted, rotated := onCall, onCall
	demoted.Role, rotated.Token = "read", "another-token"
	for _, c := range []struct {
		name, cookie string
		token        config.Token
		later        time.Duration
		headers      http.Header
		role         Role
		denial       *Denial
	}{
		{name: "just before its end", cookie: issued, token: onCall, later: sessionLength - time.Second, role: Admin},
		{name: "after a change of role", cookie: issued, token: demoted, role: Read},
		{name: "after its end", cookie: issued, token: onCall, later: sessionLength, denial: noSession},
		{name: "with the id that the registry holds", cookie: sessionID(issued), token: onCall, denial: noSession},
		{name: "once the token is gone", cookie: issued, token: sensor, denial: noSession},
		{name: "once the token has changed", cookie: issued, token: rotated, denial: noSession},
		{name: "with the token itself", cookie: "on-call-token", token: onCall, denial: noSession},
		{name: "from a sibling site", cookie: issued, token: onCall, headers: http.Header{"Sec-Fetch-Site": {"same-site"}}, denial: foreignForm},
		{name: "from another origin", cookie: issued, token: onCall, headers: http.Header{"Origin": {"http://other.example"}}, denial: foreignForm},
		{name: "from a hidden origin", cookie: issued, token: onCall, headers: http.Header{"Origin": {"null"}}, denial: foreignForm},
		{name: "through a proxy", cookie: issued, token: onCall, headers: http.Header{"Origin": {"http://contracts.example"}}, role: Admin},
	} {
		r := httptest.NewRequest(http.MethodPost, "/incidents/1/acknowledge", nil)
		if c.headers != nil {
			r.Header = c.headers
		}
		r.AddCookie(&http.Cookie{Name: sessionCookie, Value: c.cookie})
		if caller, denial := replicaWith(sessions, c.token).IdentifyBrowser(r, signInTime.Add(c.later)); caller.Role != c.role || denial != c.denial {
			t.Errorf("%s: got %+v and %v, want %q and %v", c.name, caller, denial, c.role, c.denial)
		}
		if _, denial := replicaWith(sessions, c.token).Identify(r); denial != noToken {
			t.Errorf("%s: the API takes a session for a token", c.name)
		}
	}
}

func TestATemporarySessionIsBriefAndChangesNothing(t *testing.T) {
	sessions := newSessions(t)
	if err := sessions.store.Close(); err != nil {
		t.Fatal(err)
	}
	cookies, denial := signIn(sessions, "", "on-call-token")
	if denial != nil {
		t.Fatal(denial.Err)
	}
	r, g := httptest.NewRequest(http.MethodPost, "/incidents/1/mute", nil), replicaWith(sessions, onCall)
	r.AddCookie(cookies[len(cookies)-1])
	if visitor, denial := g.IdentifyBrowser(r, signInTime.Add(temporaryLength-time.Second)); denial != nil || visitor.RequireInBrowser(r, Admin) != viewOnly {
		t.Errorf("before its end: %+v, %v", visitor, denial)
	}
	if _, denial := g.IdentifyBrowser(r, signInTime.Add(temporaryLength)); denial != noSession {
		t.Errorf("after its end: %v", denial)
	}
}
