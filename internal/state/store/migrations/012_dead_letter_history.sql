-- +goose Up
CREATE TABLE dead_letter_history (
    topics   TEXT NOT NULL,
    template TEXT NOT NULL,
    PRIMARY KEY (topics, template)
);
