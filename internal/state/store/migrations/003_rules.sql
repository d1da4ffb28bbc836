-- +goose Up
CREATE TABLE overrides (
    topic    TEXT PRIMARY KEY,
    position BIGINT NOT NULL,
    mode     TEXT NOT NULL,
    set_at   BIGINT NOT NULL,
    ends     BIGINT NOT NULL,
    actor    TEXT NOT NULL,
    reason   TEXT NOT NULL
);

CREATE TABLE breaches (
    topic   TEXT NOT NULL,
    version TEXT NOT NULL,
    field   TEXT NOT NULL,
    PRIMARY KEY (topic, version, field)
);
