package console

// Patterns lists every route, so that tests notice a new one.
func Patterns() (patterns []string) {
	for _, route := range routes {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}
