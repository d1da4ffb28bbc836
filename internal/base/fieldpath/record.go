package fieldpath

// The parts of a record that are not in its value have paths too, so that violations and rates can name them.
const (
	// RecordKey is the path of a record's key. A field of the key is below it, as in (key).id.
	RecordKey = "(key)"
	// Headers is the parent of each header's path, as in (headers).traceparent.
	Headers = "(headers)"
	rules   = "(rules)"
)

// Rule is the path under which a rule's violations and its rate of failure are counted, as in (rules).end_after_start.
func Rule(name string) string { return Key(rules, name) }

// RuleName returns the name of the rule that a path stands for, if it stands for one.
func RuleName(path string) (name string, isRule bool) {
	parent, name, found := CutKey(path)
	return name, found && parent == rules
}
