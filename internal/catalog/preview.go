package catalog

import "time"

// Preview returns the rules that a source would give, and puts nothing in force.
func (c *Catalog) Preview(source Source, now time.Time) (*Snapshot, error) {
	c.mu.Lock()
	newest := c.newest()
	c.mu.Unlock()
	set, err := compile(source, now, newest)
	if err != nil {
		return nil, err
	}
	return &Snapshot{current: set}, nil
}
