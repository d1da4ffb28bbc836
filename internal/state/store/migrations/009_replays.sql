-- +goose Up
CREATE TABLE replays (
    id       BIGINT PRIMARY KEY,
    topic    TEXT NOT NULL,
    updated  BIGINT NOT NULL,
    running  BOOLEAN NOT NULL,
    stopping BOOLEAN NOT NULL,
    detail   TEXT NOT NULL
);

CREATE INDEX replays_by_topic ON replays (topic, id);

CREATE TABLE expiring_letters (
    topic   TEXT PRIMARY KEY,
    letters BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    since   BIGINT NOT NULL
);
