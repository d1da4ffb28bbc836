package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"contractgateway/internal/state/store"
)

const (
	sessionCookie = "gateway_session"
	sessionLength = 7 * 24 * time.Hour
	// temporaryPrefix starts the cookie name of every temporary session.
	temporaryPrefix = sessionCookie + "_"
	temporaryLength = 15 * time.Minute

	// registryTimeout is how long the registry may take before it counts as down.
	registryTimeout = 5 * time.Second
	// maxQueries keeps requests with forged cookies from using all of the registry's connections.
	maxQueries = 2
	// maxRemembered limits both the temporary sessions and the sign-outs that are waiting for the registry.
	maxRemembered = 10_000
)

// Sessions keeps track of the browsers that have signed in.
//
// A session's cookie is a random secret. Every request looks it up in the registry, so a sign-out takes effect on
// all replicas immediately. While the registry is down, no stored session is accepted, because it may have been
// ended on another replica. Signing in during the outage starts a temporary session, which only this replica knows.
type Sessions struct {
	store   *store.Store
	log     *slog.Logger
	queries *semaphore.Weighted
	// temporaryCookie is a cookie name that differs between replicas, so that a browser behind a
	// load balancer can have a temporary session on each replica.
	temporaryCookie string

	mu        sync.Mutex
	temporary map[string]store.Session
	// ended holds the ids of signed-out sessions that have not been deleted from the registry yet.
	ended map[string]bool
}

// NewSessions returns sessions that are stored in the registry. The caller must call FinishSignOuts periodically.
func NewSessions(registry *store.Store, log *slog.Logger) *Sessions {
	return &Sessions{
		store: registry, log: log, queries: semaphore.NewWeighted(maxQueries), temporaryCookie: temporaryPrefix + rand.Text()[:8],
		temporary: map[string]store.Session{}, ended: map[string]bool{},
	}
}

// identity is who has signed in, and by which method.
type identity struct {
	method, subject string
	// credential is the secret that was used to sign in. If it changes, the session ends.
	credential string
}

// session is a valid session, with its cookie's value.
type session struct {
	store.Session
	cookie    string
	temporary bool
}

// belongsTo reports whether the identity started the session, and still has the same credential.
func (s session) belongsTo(who identity) bool {
	return s.Method == who.method && s.Subject == who.subject && hmac.Equal([]byte(s.Credential), []byte(credentialDigest(s.cookie, who)))
}

func sessionID(cookie string) string {
	digest := sha256.Sum256([]byte(cookie))
	return hex.EncodeToString(digest[:])
}

// credentialDigest returns an HMAC of the credential, keyed with the cookie. The registry stores the
// HMAC but not the cookie, so someone who has only one of them cannot test guesses at the credential.
func credentialDigest(cookie string, who identity) string {
	mac := hmac.New(sha256.New, []byte(cookie))
	mac.Write([]byte(who.credential))
	return hex.EncodeToString(mac.Sum(nil))
}

// begin starts a session. It first ends the browser's previous session, which could not be
// signed out once its cookie is replaced.
func (s *Sessions) begin(w http.ResponseWriter, r *http.Request, who identity, now time.Time) *Denial {
	cookie := rand.Text()
	stored := store.Session{
		ID: sessionID(cookie), Method: who.method, Subject: who.subject, Credential: credentialDigest(cookie, who), Expires: now.Add(sessionLength),
	}
	if _, denial := s.endStored(r); denial != nil {
		return denial
	}
	err := s.query(r.Context(), func(ctx context.Context) error { return s.store.AddSession(ctx, stored, now) })
	if err == nil {
		s.endTemporary(w, r)
		SetCookie(w, r, sessionCookie, cookie, sessionLength)
		return nil
	}

	s.log.Warn("cannot store a console session, so it is temporary", "subject", who.subject, "cause", err)
	stored.Expires = now.Add(temporaryLength)
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier := sessionID(cookieValue(r, s.temporaryCookie))
	maps.DeleteFunc(s.temporary, func(id string, old store.Session) bool { return id == earlier || !now.Before(old.Expires) })
	if len(s.temporary) >= maxRemembered {
		return cannotSignIn
	}
	s.temporary[stored.ID] = stored
	SetCookie(w, r, sessionCookie, "", 0)
	SetCookie(w, r, s.temporaryCookie, cookie, temporaryLength)
	return nil
}

func (s *Sessions) find(r *http.Request, now time.Time) (session, *Denial) {
	cookie, temporaryCookie := cookieValue(r, sessionCookie), cookieValue(r, s.temporaryCookie)
	s.mu.Lock()
	stored, ended := s.temporary[sessionID(temporaryCookie)], s.ended[sessionID(cookie)]
	s.mu.Unlock()
	if now.Before(stored.Expires) {
		return session{stored, temporaryCookie, true}, nil
	}
	if cookie == "" || ended {
		return session{}, noSession
	}
	err := s.query(r.Context(), func(ctx context.Context) (err error) {
		stored, err = s.store.Session(ctx, sessionID(cookie), now)
		return err
	})
	switch {
	case errors.Is(err, store.ErrNotFound):
		return session{}, noSession
	case err != nil:
		return session{}, SessionUnchecked
	}
	return session{stored, cookie, false}, nil
}

// End signs a browser out. It returns a Denial if the sign-out failed or is not complete yet.
func (s *Sessions) End(w http.ResponseWriter, r *http.Request) *Denial {
	elsewhere := s.endTemporary(w, r)
	pending, denial := s.endStored(r)
	if denial != nil {
		return denial
	}
	SetCookie(w, r, sessionCookie, "", 0)
	switch {
	case pending:
		return signOutPending
	case elsewhere:
		return signOutPartial
	}
	return nil
}

// endStored deletes the browser's session from the registry. If the registry is down, it queues the deletion.
func (s *Sessions) endStored(r *http.Request) (pending bool, _ *Denial) {
	cookie := cookieValue(r, sessionCookie)
	if cookie == "" || s.delete(r.Context(), sessionID(cookie)) == nil {
		return false, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.ended) >= maxRemembered {
		return false, cannotSignOut
	}
	s.ended[sessionID(cookie)] = true
	return true, nil
}

// endTemporary removes the browser's temporary session cookies, and reports whether any came from another replica.
func (s *Sessions) endTemporary(w http.ResponseWriter, r *http.Request) (elsewhere bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cookie := range r.Cookies() {
		if strings.HasPrefix(cookie.Name, temporaryPrefix) {
			delete(s.temporary, sessionID(cookie.Value))
			SetCookie(w, r, cookie.Name, "", 0)
			elsewhere = elsewhere || cookie.Name != s.temporaryCookie
		}
	}
	return elsewhere
}

// FinishSignOuts deletes the sessions that were ended while the registry was down.
func (s *Sessions) FinishSignOuts(ctx context.Context) {
	s.mu.Lock()
	ids := slices.Collect(maps.Keys(s.ended))
	s.mu.Unlock()
	for _, id := range ids {
		if s.delete(ctx, id) != nil {
			return // The registry is still down.
		}
		s.mu.Lock()
		delete(s.ended, id)
		s.mu.Unlock()
	}
}

func (s *Sessions) delete(ctx context.Context, id string) error {
	return s.query(ctx, func(ctx context.Context) error { return s.store.DeleteSession(ctx, id) })
}

func (s *Sessions) query(ctx context.Context, run func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	if err := s.queries.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.queries.Release(1)
	return run(ctx)
}

func cookieValue(r *http.Request, name string) string {
	cookie, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// SetCookie sets an HttpOnly cookie for the console, or removes the cookie if life is zero.
func SetCookie(w http.ResponseWriter, r *http.Request, name, value string, life time.Duration) {
	seconds := int(life.Seconds())
	if life == 0 {
		seconds = -1
	}
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true,
		// With Strict, someone who follows a link from an alert would appear to be signed out.
		SameSite: http.SameSiteLaxMode,
		// TLS is terminated by a proxy, so only the browser's Origin header shows whether it is in use.
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}
