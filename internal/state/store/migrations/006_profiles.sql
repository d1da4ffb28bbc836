-- +goose Up
CREATE TABLE profile_windows (
    id       BIGINT PRIMARY KEY,
    stored   BIGINT NOT NULL,
    topic    TEXT NOT NULL,
    version  TEXT NOT NULL,
    producer TEXT NOT NULL,
    profile  TEXT NOT NULL
);
CREATE INDEX profile_windows_by_age ON profile_windows (stored);

CREATE TABLE profile_flushes (
    replica TEXT PRIMARY KEY,
    flush   BIGINT NOT NULL,
    stored  BIGINT NOT NULL
);

CREATE TABLE profiles (
    topic    TEXT NOT NULL,
    version  TEXT NOT NULL,
    producer TEXT NOT NULL,
    week     BIGINT NOT NULL,
    profile  TEXT NOT NULL,
    PRIMARY KEY (topic, version, producer, week)
);
