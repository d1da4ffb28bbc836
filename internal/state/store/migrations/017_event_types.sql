-- +goose Up
ALTER TABLE counts ADD COLUMN event_counts TEXT NOT NULL DEFAULT 'null';

-- The table breaches has room for one row for each field, and its key cannot change while older replicas use it.
CREATE TABLE event_breaches (
    topic   TEXT NOT NULL,
    version TEXT NOT NULL,
    event   TEXT NOT NULL,
    field   TEXT NOT NULL,
    PRIMARY KEY (topic, version, event, field)
);
