package schemas

import (
	"strconv"

	"github.com/google/uuid"
)

// ID names a schema by a number or by a GUID.
type ID struct {
	Number int32
	GUID   [16]byte
	IsGUID bool
}

// String returns the id as the Schema Registry's URLs spell it.
func (id ID) String() string {
	if id.IsGUID {
		return uuid.UUID(id.GUID).String()
	}
	return strconv.Itoa(int(id.Number))
}
