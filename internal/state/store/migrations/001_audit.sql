-- +goose Up
CREATE TABLE sequences (
    name TEXT PRIMARY KEY,
    last BIGINT NOT NULL
);

CREATE TABLE audit (
    id     BIGINT PRIMARY KEY,
    at     BIGINT NOT NULL,
    actor  TEXT NOT NULL,
    action TEXT NOT NULL,
    topic  TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX audit_by_topic ON audit (topic, id);
