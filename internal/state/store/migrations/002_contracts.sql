-- +goose Up
CREATE TABLE contract_revisions (
    topic   TEXT NOT NULL,
    version TEXT NOT NULL,
    number  BIGINT NOT NULL,
    at      BIGINT NOT NULL,
    actor   TEXT NOT NULL,
    format  BIGINT NOT NULL,
    source  TEXT NOT NULL,
    PRIMARY KEY (topic, version, number)
);

-- One row for each version ever published, which names its newest revision.
CREATE TABLE contract_versions (
    topic      TEXT NOT NULL,
    version    TEXT NOT NULL,
    number     BIGINT NOT NULL,
    retired_at BIGINT NOT NULL,
    PRIMARY KEY (topic, version),
    FOREIGN KEY (topic, version, number) REFERENCES contract_revisions (topic, version, number)
);
