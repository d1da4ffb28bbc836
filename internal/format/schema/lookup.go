package schema

// Entry is the result of looking up a schema id. Exactly one of its fields is set.
type Entry struct {
	File *File
	// Problem says in plain words why the id gives no usable schema. Unlike an outage, it is a fault of the record.
	Problem string
}
