-- +goose Up
-- The glob of the family whose contract the event's topic has, or empty.
ALTER TABLE drift_events ADD COLUMN family TEXT NOT NULL DEFAULT '';
CREATE INDEX drift_events_by_family ON drift_events (family, updated);
