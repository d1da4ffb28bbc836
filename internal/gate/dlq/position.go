package dlq

import (
	"encoding/json"

	"contractgateway/internal/gate"
)

// maxBatchRecords is more than a batch can hold.
const maxBatchRecords = 1 << 31

// Position is where a bad record would have stood in its partition. A letter is
// written before its batch is, so the record's own offset is not known yet.
type Position struct {
	// LogEnd is the partition's end offset just before the batch was forwarded.
	// Each record with the same key in the producer's earlier batches lies below it.
	LogEnd int64 `json:"log_end"`
	// Ahead counts the good records before this one in its batch, and SameKey
	// those among them that have its key.
	Ahead   int64 `json:"ahead"`
	SameKey int64 `json:"same_key"`
}

// Offset is the lowest offset that the record could have had. Every record
// below it came earlier.
func (p Position) Offset() int64 { return p.LogEnd + p.Ahead }

// header is the value of gateway.position, which is empty for a nil position.
func (p *Position) header() []byte {
	if p == nil {
		return []byte{}
	}
	text, _ := json.Marshal(p) // Integers cannot fail.
	return text
}

func endsWithPosition(headers []gate.Header) bool {
	return len(headers) > 0 && headers[len(headers)-1].Key == HeaderPosition
}

// parsePosition returns nil for a header that holds no possible position.
func parsePosition(header []byte) *Position {
	p := Position{LogEnd: -1}
	err := json.Unmarshal(header, &p)
	if err != nil || p.LogEnd < 0 || p.SameKey < 0 || p.SameKey > p.Ahead || p.Ahead > maxBatchRecords || p.Offset() < 0 {
		return nil
	}
	return &p
}
