package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"contractgateway/internal/config"
)

// A session is its end, signed with the token that began it. So every replica
// that has the token can check it, none stores it, and it dies with the token.
const (
	sessionCookie = "gateway_session"
	sessionLength = 7 * 24 * time.Hour
)

var (
	noSession   = &Denial{http.StatusUnauthorized, "you are not signed in", "sign in with a token from http.tokens in gateway.yaml"}
	foreignForm = &Denial{http.StatusForbidden, "a web page of another origin may not use the console",
		"open the console's address directly; behind a proxy that changes the host's name, set http.public_url to that address"}
)

// HasTokens reports whether callers must say who they are.
func (g Guard) HasTokens() bool { return len(g.Settings().Tokens) > 0 }

// Visitor is Identify for a browser, which shows a session in place of a token.
func (g Guard) Visitor(r *http.Request, now time.Time) (Caller, *Denial) {
	settings := g.Settings()
	if len(settings.Tokens) == 0 {
		return g.Identify(r)
	}
	// A browser adds a cookie by itself, whichever page makes the request.
	if fromForeignPage(r) && !fromPublicURL(r, settings) {
		return Caller{}, foreignForm
	}
	for _, cookie := range r.CookiesNamed(sessionCookie) {
		text, _, _ := strings.Cut(cookie.Value, ".")
		end, err := strconv.ParseInt(text, 10, 64)
		if err != nil || now.Unix() >= end {
			continue
		}
		for _, token := range settings.Tokens {
			if hmac.Equal([]byte(cookie.Value), []byte(session(token, end))) {
				return Caller{Name: token.Name, Role: Role(token.Role)}, nil
			}
		}
	}
	return Caller{}, noSession
}

// fromPublicURL covers plain HTTP behind a proxy that rewrites Host, where a
// browser sends no Sec-Fetch-Site and Origin names the proxy.
func fromPublicURL(r *http.Request, settings config.HTTP) bool {
	public, err := url.Parse(settings.PublicURL)
	return err == nil && public.Host != "" && strings.EqualFold(r.Header.Get("Origin"), public.Scheme+"://"+public.Host)
}

// SignIn gives a session to the holder of a token that may read.
func (g Guard) SignIn(w http.ResponseWriter, r *http.Request, presented string, now time.Time) *Denial {
	presented = strings.TrimSpace(presented)
	caller, denial := holder(g.Settings().Tokens, presented)
	if denial == nil {
		denial = caller.Require(Read)
	}
	if denial == nil {
		token := config.Token{Name: caller.Name, Token: config.Secret(presented)}
		setSession(w, r, session(token, now.Add(sessionLength).Unix()), int(sessionLength.Seconds()))
	}
	return denial
}

// SignOut makes the browser forget its session.
func SignOut(w http.ResponseWriter, r *http.Request) { setSession(w, r, "", -1) }

func session(token config.Token, end int64) string {
	text := strconv.FormatInt(end, 10)
	mac := hmac.New(sha256.New, []byte(token.Token))
	mac.Write([]byte("console session\x00" + text + "\x00" + token.Name))
	return text + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func setSession(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true,
		// Strict would sign out whoever follows the link in a page.
		SameSite: http.SameSiteLaxMode,
		// TLS ends at a proxy, so only the browser knows whether there is any.
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}
