-- +goose Up
CREATE TABLE notices (
    id       BIGINT PRIMARY KEY,
    incident BIGINT NOT NULL,
    event    TEXT NOT NULL,
    at       BIGINT NOT NULL,
    notice   TEXT NOT NULL,
    routed   BIGINT NOT NULL
);
CREATE INDEX notices_by_incident ON notices (incident, id);
CREATE INDEX notices_to_route ON notices (id) WHERE routed = 0;

CREATE TABLE deliveries (
    id          BIGINT PRIMARY KEY,
    incident    BIGINT NOT NULL,
    event       TEXT NOT NULL,
    queued      BIGINT NOT NULL,
    owner       TEXT NOT NULL,
    channel     TEXT NOT NULL,
    route       TEXT NOT NULL,
    route_key   TEXT NOT NULL,
    notice      TEXT NOT NULL,
    state       TEXT NOT NULL,
    detail      TEXT NOT NULL,
    attempts    BIGINT NOT NULL,
    first_tried BIGINT NOT NULL,
    finished    BIGINT NOT NULL,
    due         BIGINT NOT NULL
);
CREATE INDEX deliveries_by_incident ON deliveries (incident, route_key, id);
CREATE INDEX deliveries_due ON deliveries (route_key, due) WHERE due > 0;

CREATE TABLE route_turns (
    route_key TEXT PRIMARY KEY,
    turn      BIGINT NOT NULL,
    free_at   BIGINT NOT NULL
);
