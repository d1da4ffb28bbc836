package ops

import (
	"context"

	"contractgateway/internal/state/store"
)

// AuditLog holds changes, newest first.
type AuditLog struct {
	Entries []store.AuditEntry `json:"entries"`
}

// AuditLog returns the newest changes to one topic, or to any if topic is empty.
func (o ContractService) AuditLog(ctx context.Context, topic string, limit int) (AuditLog, error) {
	entries, err := o.Store.AuditLog(ctx, topic, limit)
	return AuditLog{entries}, err
}
