package auth

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"contractgateway/internal/config"
)

// SessionUnchecked is the denial for a browser whose session cannot be looked up.
var SessionUnchecked = deny(http.StatusUnauthorized, "the registry is down, so your session cannot be checked",
	"sign in again for a temporary session, or wait until the registry is back")

var (
	noSession   = deny(http.StatusUnauthorized, "you are not signed in", "sign in with a token from http.tokens in gateway.yaml")
	foreignForm = deny(http.StatusForbidden, "a web page of another origin may not use the console",
		"open the console's address directly; behind a proxy that changes the host's name, set http.public_url to that address")
	viewOnly = deny(http.StatusForbidden, "this session began while the registry was down, so it cannot change anything",
		"sign in again once the registry is back")
	cannotSignIn = deny(http.StatusServiceUnavailable, "the registry is down, and this replica has too many temporary sessions",
		"try again in a few minutes")
	cannotSignOut = deny(http.StatusServiceUnavailable, "the registry is down, and your session could not be ended",
		"try again once it is back, or replace the token")
	signOutPending = deny(http.StatusAccepted, "this browser is signed out, and the session ends for good once the registry is back",
		"if this replica stops before then, a copy of the cookie stays valid; replace the token if one may have been taken")
	signOutPartial = deny(http.StatusAccepted, "this browser is signed out, but it also had a temporary session on another replica",
		"that session can change nothing, and ends within 15 minutes")
)

// RequireInBrowser is Require for a console request. It also limits a temporary session to reading.
func (c Caller) RequireInBrowser(r *http.Request, role Role) *Denial {
	if c.Temporary && r.Method != http.MethodGet && r.Method != http.MethodHead {
		return viewOnly
	}
	return c.Require(role)
}

// HasTokens reports whether any tokens are configured, in which case callers must authenticate.
func (g Guard) HasTokens() bool { return len(g.Settings().Tokens) > 0 }

// IdentifyBrowser authenticates a console request by its session cookie. The caller gets the
// current role of the token that signed in.
func (g Guard) IdentifyBrowser(r *http.Request, now time.Time) (Caller, *Denial) {
	settings := g.Settings()
	if len(settings.Tokens) == 0 {
		return g.Identify(r)
	}
	// A browser sends the cookie whichever page makes the request, so the origin must be checked.
	if fromForeignPage(r) && !fromPublicURL(r, settings) {
		return Caller{}, foreignForm
	}
	found, denial := g.Sessions.find(r, now)
	if denial != nil {
		return Caller{}, denial
	}
	for _, token := range settings.Tokens {
		if found.belongsTo(identityOf(token)) {
			caller := callerOf(token)
			caller.Temporary = found.temporary
			return caller, nil
		}
	}
	return Caller{}, noSession
}

// fromPublicURL reports whether Origin is http.public_url. Over plain HTTP a browser sends no Sec-Fetch-Site,
// and behind a proxy that rewrites Host, the console's own pages would otherwise look foreign.
func fromPublicURL(r *http.Request, settings config.HTTP) bool {
	public, err := url.Parse(settings.PublicURL)
	return err == nil && public.Host != "" && strings.EqualFold(r.Header.Get("Origin"), public.Scheme+"://"+public.Host)
}

// SignIn starts a session if the presented token has the read or admin role.
func (g Guard) SignIn(w http.ResponseWriter, r *http.Request, presented string, now time.Time) *Denial {
	token, denial := g.checkToken(r, g.Settings().Tokens, strings.TrimSpace(presented))
	if denial == nil {
		denial = callerOf(token).Require(Read)
	}
	if denial != nil {
		return denial
	}
	return g.Sessions.begin(w, r, identityOf(token), now)
}

func identityOf(token config.Token) identity {
	return identity{method: "token", subject: token.Name, credential: string(token.Token)}
}
