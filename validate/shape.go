package validate

import "hash/fnv"

// Result.Shape is a sum over the record's values. Each value adds the hash of its
// path multiplied by the constant for its type, which takes one or two instructions.
const (
	shapeString = 1
	shapeShort  = 0x9b0569
	shapeNull   = 0x51ed27
	shapeLong   = 0x2545f5
	shapeFloat  = 0x3c6ef3
	shapeBool   = 0x6a09e7
	shapeObject = 0x1f83d9
	shapeArray  = 0x5be0cd
	// shapeTyped is the base of the constants for the scalar types of Avro and Protobuf.
	shapeTyped = 0xa54ff53b

	// shortDigits is the length up to which an integer literal always fits in an int32.
	shortDigits = 9
)

func numberShape(plain bool, length int) uint64 {
	switch {
	case !plain:
		return shapeFloat
	case length > shortDigits:
		return shapeLong
	}
	return shapeShort
}

func hashPath(path string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(path))
	sum := hash.Sum64() * mix
	return (sum^sum>>32)*mix | 1
}

// Shape returns a hash of the last record's field paths and the JSON type at each path, or zero if
// the record has violations. A null field and an absent field give different hashes. The order of
// keys does not matter. The hash is seeded, so do not compare values from different processes.
func (r *Result) Shape() uint64 {
	if len(r.Violations) > 0 {
		return 0
	}
	return r.shape
}
