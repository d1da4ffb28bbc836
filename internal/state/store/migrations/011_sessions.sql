-- +goose Up
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    method     TEXT NOT NULL,
    subject    TEXT NOT NULL,
    credential TEXT NOT NULL,
    expires    BIGINT NOT NULL
);

CREATE INDEX sessions_by_subject ON sessions (method, subject, expires);
