package contract

import "contractgateway/internal/yamlfile"

// Warning is something in a file that loads but deserves a look.
type Warning struct {
	File string `json:"file"`
	// Line and Column are zero when the warning concerns the whole file.
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

// String is the place and the message, on one line.
func (w Warning) String() string { return yamlfile.Place(w.File, w.Line, w.Column) + ": " + w.Message }

// noteNotBuilt is the list of contract settings that this build does not act
// on. Package policyfile has the list for the keys under `policy`.
func noteNotBuilt(file *yamlfile.File, c *Contract) {
	var freshness Freshness
	if c.Freshness != nil {
		freshness = *c.Freshness
	}
	var maxNull, aliases bool
	c.Root.Walk(func(_ string, f *Field) {
		maxNull = maxNull || f.MaxNull != nil
		aliases = aliases || len(f.Aliases) > 0
	})
	for _, setting := range []struct {
		name string
		used bool
	}{
		{"freshness.every (silence pages nobody)", freshness.Every > 0},
		{"freshness.active", freshness.Active != nil},
		{"freshness.max_age (unless on_stale is enforce)", freshness.MaxAge > 0 && c.Policy.OnStale != ReactionEnforce},
		{"max_null (only `gateway check` reports it)", maxNull},
		{"aliases", aliases},
		{"producers", len(c.Producers) > 0},
		{"consumers", len(c.Consumers) > 0},
	} {
		if setting.used {
			file.NotBuilt(setting.name)
		}
	}
}
