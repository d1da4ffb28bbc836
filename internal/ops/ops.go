// Package ops implements what an operator can do with a running gateway, as small services
// that the API and the console share. A service returns plain data, which anyone who may
// call the method may see. If the request is at fault, the error is a *Refusal.
package ops

import (
	"log/slog"
	"time"

	"contractgateway/internal/base/quota"
	"contractgateway/internal/config"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport"
	"contractgateway/internal/watch/pager"
)

// outageTimeout limits each wait for the registry or a broker, in the actions that must still respond during an outage.
const outageTimeout = 5 * time.Second

// maxNames is how many topics or fields one message lists.
const maxNames = 5

// storeNow returns the current time at the store's precision, so that a response matches what is read back later.
func storeNow() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// Ops holds the components of one replica, and gives each service the components that it needs.
// Each request gets a copy of Ops, so state that requests share must be behind a pointer.
type Ops struct {
	// Actor is the caller's name, as the audit log records it.
	Actor string
	// Seen is when the caller loaded the console page from which they are acting. It is zero for API requests.
	Seen time.Time

	Store *store.Store
	// Settings returns gateway.yaml as it was last read.
	Settings func() *config.Config
	Catalog  *catalog.Catalog
	// RuleWarnings lists the reasons why the rules in force may differ from the configured rules. It may be nil.
	RuleWarnings func() []string
	// WatchFailure returns the error that keeps this replica from storing or evaluating its record counts. It may be nil.
	WatchFailure  func() error
	Transport     transport.Transport
	Runner        *ReplayRunner
	PublishMemory *quota.Quota
	Pager         *pager.Pager
	Log           *slog.Logger
}

// As returns a copy of o whose Actor is actor.
func (o Ops) As(actor string) *Ops {
	o.Actor = actor
	return &o
}
