-- +goose Up
CREATE TABLE leases (
    name    TEXT PRIMARY KEY,
    holder  TEXT NOT NULL,
    term    BIGINT NOT NULL,
    expires BIGINT NOT NULL
);

CREATE TABLE replicas (
    id      TEXT PRIMARY KEY,
    started BIGINT NOT NULL,
    counted BIGINT NOT NULL,
    ended   BOOLEAN NOT NULL
);

CREATE TABLE flushes (
    counted BIGINT NOT NULL,
    replica TEXT NOT NULL,
    size    BIGINT NOT NULL,
    entries TEXT NOT NULL,
    PRIMARY KEY (counted, replica)
);

CREATE TABLE coverage (
    id    INTEGER PRIMARY KEY,
    state TEXT NOT NULL
);

CREATE TABLE watches (
    topic  TEXT PRIMARY KEY,
    health TEXT NOT NULL,
    memory TEXT NOT NULL
);

CREATE TABLE counts (
    width      BIGINT NOT NULL,
    start      BIGINT NOT NULL,
    topic      TEXT NOT NULL,
    accepted   BIGINT NOT NULL,
    flagged    BIGINT NOT NULL,
    diverted   BIGINT NOT NULL,
    rejected   BIGINT NOT NULL,
    stale      BIGINT NOT NULL,
    untimed    BIGINT NOT NULL,
    undeclared BIGINT NOT NULL,
    tombstones BIGINT NOT NULL,
    shares     TEXT NOT NULL,
    PRIMARY KEY (width, start, topic)
);
CREATE INDEX counts_by_topic ON counts (topic, width, start);

CREATE TABLE incidents (
    id       BIGINT PRIMARY KEY,
    topic    TEXT NOT NULL,
    owner    TEXT NOT NULL,
    resolved BIGINT NOT NULL,
    incident TEXT NOT NULL,
    told     TEXT NOT NULL
);
CREATE UNIQUE INDEX incidents_open ON incidents (topic) WHERE resolved = 0;
CREATE INDEX incidents_by_topic ON incidents (topic, id);
CREATE INDEX incidents_by_end ON incidents (resolved);

CREATE TABLE incident_history (
    id       BIGINT PRIMARY KEY,
    incident BIGINT NOT NULL REFERENCES incidents (id) ON DELETE CASCADE,
    at       BIGINT NOT NULL,
    event    TEXT NOT NULL,
    actor    TEXT NOT NULL,
    detail   TEXT NOT NULL
);
CREATE INDEX incident_history_by_incident ON incident_history (incident, id);
