package store

import (
	"context"
	"time"
)

// keptSessions bounds the sessions of one subject. Beyond it the oldest end.
const keptSessions = 1000

// Session is one browser's sign-in to the console. It holds nothing from which
// the browser's cookie or the subject's credential could be worked out.
type Session struct {
	// ID is a digest of the cookie.
	ID string
	// Method is how the person signed in, and Subject is who they are under that method.
	Method, Subject string
	// Credential is a digest, keyed with the cookie, of what they signed in with.
	Credential string
	Expires    time.Time
}

// AddSession stores a session, and deletes those that have expired or are too many.
func (q Queries) AddSession(ctx context.Context, s Session, now time.Time) error {
	_, err := q.exec(ctx, `
		DELETE FROM sessions WHERE expires <= $3
		OR method = $1 AND subject = $2 AND id NOT IN (
			SELECT id FROM sessions WHERE method = $1 AND subject = $2 ORDER BY expires DESC LIMIT $4)`,
		s.Method, s.Subject, now, keptSessions-1)
	if err != nil {
		return err
	}
	_, err = q.exec(ctx, `INSERT INTO sessions (id, method, subject, credential, expires) VALUES ($1, $2, $3, $4, $5)`,
		s.ID, s.Method, s.Subject, s.Credential, s.Expires)
	return err
}

// Session returns one that has not expired, or ErrNotFound.
func (q Queries) Session(ctx context.Context, id string, now time.Time) (Session, error) {
	columns := func(s *Session) []any { return []any{&s.ID, &s.Method, &s.Subject, &s.Credential, &s.Expires} }
	return one(ctx, q, columns, `SELECT id, method, subject, credential, expires FROM sessions WHERE id = $1 AND expires > $2`, id, now)
}

// DeleteSession ends a session, if it exists.
func (q Queries) DeleteSession(ctx context.Context, id string) error {
	_, err := q.exec(ctx, `DELETE FROM sessions WHERE id = $1`, id)
	return err
}
