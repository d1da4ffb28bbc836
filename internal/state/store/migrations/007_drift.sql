-- +goose Up
CREATE TABLE drift_topics (
    topic   TEXT PRIMARY KEY,
    updated BIGINT NOT NULL,
    streams TEXT NOT NULL
);

CREATE TABLE drift_events (
    id      BIGINT PRIMARY KEY,
    topic   TEXT NOT NULL,
    state   TEXT NOT NULL,
    live    BOOLEAN NOT NULL,
    updated BIGINT NOT NULL,
    event   TEXT NOT NULL,
    memory  TEXT NOT NULL
);
CREATE INDEX drift_events_by_topic ON drift_events (topic, live);
CREATE INDEX drift_events_by_state ON drift_events (state, id);

CREATE TABLE drift_baselines (
    id       BIGINT PRIMARY KEY,
    topic    TEXT NOT NULL,
    at       BIGINT NOT NULL,
    baseline TEXT NOT NULL
);
CREATE INDEX drift_baselines_by_topic ON drift_baselines (topic, id);

-- The last revision of each version that has been compared with the one before.
CREATE TABLE drift_revisions (
    topic   TEXT NOT NULL,
    version TEXT NOT NULL,
    number  BIGINT NOT NULL,
    PRIMARY KEY (topic, version)
);
INSERT INTO drift_revisions (topic, version, number) SELECT topic, version, number FROM contract_versions;
