package contract

// YAML is the contract as one self-contained file.
func (c *Contract) YAML() string { return c.source }
