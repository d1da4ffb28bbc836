// Package ops holds what an operator can ask of a running gateway, whichever
// front end carries the request. An action returns plain data that is safe to
// show to whoever may call it, and a *Refusal when the request is at fault.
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

// patience is how long the actions that are needed in an outage wait for a
// registry or a broker that hangs.
const patience = 5 * time.Second

// stamp is the present as the store keeps it, so that an answer equals what is read back later.
func stamp() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// Ops holds the parts of one replica, and gives each service the parts that it needs.
// Each request gets a copy, so state that requests share must be behind a pointer.
type Ops struct {
	// Actor is who is asking, as the audit log names them.
	Actor string
	// Seen is when the actor was shown the state that they act on, or zero if that is not known.
	Seen time.Time

	Store *store.Store
	// Settings returns gateway.yaml as it was last read.
	Settings func() *config.Config
	Catalog  *catalog.Catalog
	// Troubles says why the catalog may not hold the rules that were asked for. It may be nil.
	Troubles func() []string
	// WatchFailure says why this replica cannot store its counts or judge them. It may be nil.
	WatchFailure  func() error
	Transport     transport.Transport
	Runner        *ReplayRunner
	PublishMemory *quota.Quota
	Pager         *pager.Pager
	Log           *slog.Logger
}

// As returns the same gateway, acting for someone.
func (o Ops) As(actor string) *Ops {
	o.Actor = actor
	return &o
}
