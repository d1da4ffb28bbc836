package contract

// These limit the text in the fields of one writer schema. A type is copied to each path that uses it, so a small
// schema can stand for a vast amount of text.
const (
	maxLoweredPathBytes  = 8 << 20
	maxLoweredValueBytes = 8 << 20
	maxLoweredDocBytes   = 1 << 20
	// listEntryBytes is the memory that an alias or an enum's value takes beyond its text.
	listEntryBytes = 24
)

// textBudget counts the bytes of paths, enum values and descriptions. Once a count is over its limit, it stays over.
type textBudget struct{ paths, values, docs int }

// fitsPaths charges for count paths. size gives the bytes of each, and is not called once the limit is passed.
func (b *textBudget) fitsPaths(count int, size func(i int) int) bool {
	return charge(&b.paths, maxLoweredPathBytes, count, size)
}

// fitsValues is fitsPaths for an enum's values.
func (b *textBudget) fitsValues(count int, size func(i int) int) bool {
	return charge(&b.values, maxLoweredValueBytes, count, func(i int) int { return listEntryBytes + size(i) })
}

func charge(spent *int, limit, count int, size func(i int) int) bool {
	for i := 0; i < count && *spent <= limit; i++ {
		*spent += size(i)
	}
	return count == 0 || *spent <= limit
}

// description returns doc, or nothing if it does not fit.
func (b *textBudget) description(doc string) string {
	if !charge(&b.docs, maxLoweredDocBytes, 1, func(int) int { return len(doc) }) {
		return ""
	}
	return doc
}

// withinBudget charges for the values of s and the paths below it. It returns unknownSet if they do not fit.
func (l *schemaLowering) withinBudget(s *valueSet) *valueSet {
	longest := len("[]")
	keyPath := func(i int) int {
		longest = max(longest, len(s.keys[i].name)+1)
		return l.pathBytes + len(s.keys[i].name)
	}
	fits := l.budget.fitsValues(len(s.choices), func(i int) int { return len(s.choices[i].text) }) && l.budget.fitsPaths(len(s.keys), keyPath)
	if s.items != nil || s.rest != nil {
		fits = fits && l.budget.fitsPaths(2, func(int) int { return l.pathBytes })
	}
	l.pathBytes += longest
	if !fits {
		return unknownSet
	}
	return s
}
