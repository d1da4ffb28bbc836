package store

import (
	"context"
	"time"
)

// maxSessions limits the sessions of one subject. Beyond the limit, the oldest sessions are deleted.
const maxSessions = 1000

// Session is one browser's login to the console. Neither the cookie nor the user's credential can be derived from it.
type Session struct {
	// ID is a digest of the cookie.
	ID string
	// Method is how the user logged in, and Subject is the user's identity under that method.
	Method, Subject string
	// Credential is a digest of the credential used to log in, keyed with the cookie.
	Credential string
	Expires    time.Time
}

// AddSession stores a session. It deletes all expired sessions, and the subject's sessions beyond maxSessions.
func (q Queries) AddSession(ctx context.Context, s Session, now time.Time) error {
	err := q.exec(ctx, `
		DELETE FROM sessions WHERE expires <= $3
		OR method = $1 AND subject = $2 AND id NOT IN (
			SELECT id FROM sessions WHERE method = $1 AND subject = $2 ORDER BY expires DESC LIMIT $4)`,
		s.Method, s.Subject, now, maxSessions-1)
	if err != nil {
		return err
	}
	return q.exec(ctx, `INSERT INTO sessions (id, method, subject, credential, expires) VALUES ($1, $2, $3, $4, $5)`,
		s.ID, s.Method, s.Subject, s.Credential, s.Expires)
}

// Session returns the session with this ID, or ErrNotFound if it is unknown or has expired.
func (q Queries) Session(ctx context.Context, id string, now time.Time) (Session, error) {
	columns := func(s *Session) []any { return []any{&s.ID, &s.Method, &s.Subject, &s.Credential, &s.Expires} }
	return one(ctx, q, columns, `SELECT id, method, subject, credential, expires FROM sessions WHERE id = $1 AND expires > $2`, id, now)
}

// DeleteSession ends a session, if it exists.
func (q Queries) DeleteSession(ctx context.Context, id string) error {
	return q.exec(ctx, `DELETE FROM sessions WHERE id = $1`, id)
}
