-- +goose Up
-- Copies of the Schema Registry's schemas.
CREATE TABLE writer_schemas (
    -- A digest of the Schema Registry's URLs, the context, the topic and the schema id.
    name   TEXT PRIMARY KEY,
    topic  TEXT NOT NULL,
    stored BIGINT NOT NULL,
    weight BIGINT NOT NULL,
    source TEXT NOT NULL
);
CREATE INDEX writer_schemas_by_topic ON writer_schemas (topic, stored, weight);

CREATE TABLE schema_versions (
    topic       TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    version     TEXT NOT NULL,
    PRIMARY KEY (topic, fingerprint)
);

-- The text of the writer schemas that profiles name by fingerprint.
CREATE TABLE profiled_schemas (
    topic       TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    used        BIGINT NOT NULL,
    source      TEXT NOT NULL,
    PRIMARY KEY (topic, fingerprint)
);
