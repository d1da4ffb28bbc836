package store

import (
	"context"
	"errors"
)

// next counts a sequence up, from 1. A number is never given twice, also after
// the rows that held it have been pruned.
func (q Queries) next(ctx context.Context, sequence string) (int64, error) {
	return one(ctx, q, scalar[int64], `
		INSERT INTO sequences (name, last) VALUES ($1, 1)
		ON CONFLICT (name) DO UPDATE SET last = sequences.last + 1
		RETURNING last`, sequence)
}

// RulesChanged tells every replica to read the rules again. It belongs in the
// transaction that changes them.
func (q Queries) RulesChanged(ctx context.Context) error {
	if err := q.HoldRules(ctx); err != nil {
		return err
	}
	_, err := q.next(ctx, "rules")
	return err
}

// RulesGeneration counts the calls of RulesChanged.
func (q Queries) RulesGeneration(ctx context.Context) (int64, error) {
	generation, err := one(ctx, q, scalar[int64], `SELECT last FROM sequences WHERE name = 'rules'`)
	if errors.Is(err, ErrNotFound) {
		return 0, nil
	}
	return generation, err
}
