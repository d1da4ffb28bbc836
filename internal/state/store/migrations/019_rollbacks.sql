-- +goose Up
ALTER TABLE contract_revisions ADD COLUMN restores BIGINT NOT NULL DEFAULT 0;
