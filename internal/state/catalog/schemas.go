package catalog

import (
	"fmt"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/gate"
)

// Unreadable returns an error for each contract whose records this replica cannot read, because it has no Schema Registry.
// Such a contract still compiles, so that one which is already stored affects only its own records.
func (s Source) Unreadable() (problems []error) {
	for _, c := range s.Contracts {
		if s.Schemas == nil && gate.NeedsSchemaRegistry(c) {
			problems = append(problems, noRegistryError(c))
		}
	}
	return problems
}

// newUnreadable is like Unreadable, for the first contract that is new or changed since before.
func (s Source) newUnreadable(before Source) error {
	for _, c := range s.Contracts {
		same := func(old *contract.Contract) bool { return old.Topic == c.Topic && old.YAML() == c.YAML() }
		if s.Schemas == nil && gate.NeedsSchemaRegistry(c) && !slices.ContainsFunc(before.Contracts, same) {
			return noRegistryError(c)
		}
	}
	return nil
}

func noRegistryError(c *contract.Contract) error {
	return fmt.Errorf("topic %s, version %s: %s records with schema ids cannot be read without a Schema Registry; "+
		"set `schema_registry` in gateway.yaml and restart, or write `framing: none` if the records have no ids", c.Topic, c.Version, c.Format)
}
