package validate

import "hash/fnv"

// A record's shape is a sum over its values: the mark of the value's node, times
// one of these. That costs the walk an instruction or two for each value.
const (
	shapeString = 1
	shapeShort  = 0x9b0569
	shapeNull   = 0x51ed27
	shapeLong   = 0x2545f5
	shapeFloat  = 0x3c6ef3
	shapeBool   = 0x6a09e7
	shapeObject = 0x1f83d9
	shapeArray  = 0x5be0cd

	// shortDigits is the length up to which a plain number is surely an int32.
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

func markOf(path string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(path))
	sum := hash.Sum64() * mix
	return (sum^sum>>32)*mix | 1
}

// Shape is a hash of the last record's paths and of the JSON types at each, or
// zero if the record broke the contract. Records that differ in those, or in what
// is null or absent, differ in shape. The order of keys does not matter. Compare
// only shapes from one process.
func (r *Result) Shape() uint64 {
	if len(r.Violations) > 0 {
		return 0
	}
	return r.shape
}
