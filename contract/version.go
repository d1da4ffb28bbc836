package contract

import (
	"cmp"
	"errors"
	"math"
	"strconv"
)

// Version is MAJOR.MINOR.PATCH. Parts that were not written are zero.
type Version struct{ Major, Minor, Patch uint32 }

// errVersion does not quote the invalid text, because that text may come from a record's header.
var errVersion = errors.New("a version is MAJOR[.MINOR[.PATCH]], such as `1` or `2.1`")

// ParseVersion reads MAJOR[.MINOR[.PATCH]] after an optional v. It does not allocate.
func ParseVersion(text string) (Version, error) {
	if text != "" && (text[0] == 'v' || text[0] == 'V') {
		text = text[1:]
	}
	var parts [3]uint32
	part, digits := 0, false
	for i := range len(text) {
		digit := uint32(text[i] - '0')
		switch {
		case digit <= 9 && parts[part] <= (math.MaxUint32-digit)/10:
			parts[part], digits = parts[part]*10+digit, true
		case text[i] == '.' && digits && part < len(parts)-1:
			part, digits = part+1, false
		default:
			return Version{}, errVersion
		}
	}
	if !digits {
		return Version{}, errVersion
	}
	return Version{Major: parts[0], Minor: parts[1], Patch: parts[2]}, nil
}

// String returns the shortest form, such as 1, 1.2 or 1.0.3.
func (v Version) String() string {
	text := strconv.FormatUint(uint64(v.Major), 10)
	if v.Minor != 0 || v.Patch != 0 {
		text += "." + strconv.FormatUint(uint64(v.Minor), 10)
	}
	if v.Patch != 0 {
		text += "." + strconv.FormatUint(uint64(v.Patch), 10)
	}
	return text
}

// Compare returns -1, 0 or 1 as v is lower than, equal to or higher than other.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

// MarshalText writes the version as String does.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads the version as ParseVersion does.
func (v *Version) UnmarshalText(text []byte) error {
	parsed, err := ParseVersion(string(text))
	if err == nil {
		*v = parsed
	}
	return err
}
