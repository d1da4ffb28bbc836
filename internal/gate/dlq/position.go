package dlq

import (
	"encoding/json"
)

// maxBatchRecords is more records than any Kafka batch can hold.
const maxBatchRecords = 1 << 31

// Position is where a bad record would have been in its partition. It is not a plain offset, because
// a dead letter is written before the rest of its batch, when the batch's offsets are not known yet.
type Position struct {
	// LogEnd is the partition's end offset just before the batch was forwarded. All records with
	// the same key in the producer's earlier batches have lower offsets.
	LogEnd int64 `json:"log_end"`
	// Ahead counts the good records before this record in its batch. SameKey counts those that also have its key.
	Ahead   int64 `json:"ahead"`
	SameKey int64 `json:"same_key"`
}

// Offset is the lowest offset that the record could have had. Every record at a lower offset was sent earlier.
func (p Position) Offset() int64 { return p.LogEnd + p.Ahead }

// header is the value of gateway.position, which is empty for a nil position.
func (p *Position) header() []byte {
	if p == nil {
		return []byte{}
	}
	text, _ := json.Marshal(p) // Integers cannot fail.
	return text
}

// parsePosition returns nil if the header does not hold a valid position.
func parsePosition(header []byte) *Position {
	p := Position{LogEnd: -1}
	err := json.Unmarshal(header, &p)
	if err != nil || p.LogEnd < 0 || p.SameKey < 0 || p.SameKey > p.Ahead || p.Ahead > maxBatchRecords || p.Offset() < 0 {
		return nil
	}
	return &p
}
