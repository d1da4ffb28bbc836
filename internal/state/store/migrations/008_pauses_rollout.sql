-- +goose Up
CREATE TABLE pauses (
    topic    TEXT NOT NULL,
    producer TEXT NOT NULL,
    since    BIGINT NOT NULL,
    actor    TEXT NOT NULL,
    reason   TEXT NOT NULL,
    PRIMARY KEY (topic, producer)
);

-- At most one row.
CREATE TABLE rollout (
    id       BIGINT PRIMARY KEY CHECK (id = 1),
    started  BIGINT NOT NULL,
    ends     BIGINT NOT NULL,
    actor    TEXT NOT NULL,
    -- The names of the topics that existed at the start, as a sorted JSON array.
    topics   TEXT NOT NULL
);
