package auth

import (
	"log/slog"
	"maps"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"contractgateway/internal/base/wait"
	"contractgateway/internal/config"
	"contractgateway/internal/web/connlimit"
)

const (
	// An address is slowed after it has sent freeGuesses wrong tokens. It regains one guess every guessInterval.
	freeGuesses   = 10
	guessInterval = 6 * time.Second
	// A slowed request waits for baseDelay, plus delayStep for each other waiting request from
	// the same address, so that guessing in parallel gains little.
	baseDelay = time.Second
	delayStep = 100 * time.Millisecond
	maxDelay  = 5 * time.Second
	// maxAddresses limits how many addresses are tracked separately. All further addresses share one entry.
	maxAddresses = 10_000
)

// Throttle slows down the addresses that keep sending wrong tokens.
//
// It delays requests but never refuses them, because all callers behind a proxy share one address. A valid token is delayed
// as long as a wrong one. Otherwise an attacker could treat any delay as a failure and disconnect early. The exception is a
// token that is too long to guess: once it has been accepted from an address, it is no longer delayed there.
type Throttle struct {
	log *slog.Logger
	// warnings limits the rate of log lines, across all addresses.
	warnings *rate.Limiter

	mu sync.Mutex
	// addresses uses the zero Prefix as the key for all addresses beyond maxAddresses.
	addresses map[netip.Prefix]*address
	swept     time.Time
}

type address struct {
	guesses *rate.Limiter
	// wrong counts the wrong tokens. waiting counts the requests that are being delayed now.
	wrong, waiting int
	warned         time.Time
	// exempt holds the long tokens that were accepted from the address.
	exempt map[config.Secret]bool
}

// NewThrottle returns a Throttle that is not slowing any address yet.
func NewThrottle(log *slog.Logger) *Throttle {
	return &Throttle{log: log, warnings: rate.NewLimiter(rate.Every(12*time.Second), 5), addresses: map[netip.Prefix]*address{}}
}

// await delays a request if its address is slowed. validToken is the request's token, or empty if the token
// was wrong. await returns false if the request is cancelled during the delay. A nil Throttle delays nothing.
func (t *Throttle) await(r *http.Request, validToken config.Secret) bool {
	if t == nil {
		return true
	}
	from, delay := t.enter(networkOf(r.RemoteAddr), validToken)
	if delay == 0 {
		return true
	}
	long := len(validToken) >= config.ShortToken
	if long {
		connlimit.Authenticated(r.Context()) // Otherwise an attacker's connections could push this one out during the delay.
	}
	waited := wait.For(r.Context(), delay)
	t.mu.Lock()
	defer t.mu.Unlock()
	from.waiting--
	if waited && long {
		from.exempt[validToken] = true
	}
	return waited
}

// enter records an attempt to authenticate, and returns how long the request must wait.
func (t *Throttle) enter(network netip.Prefix, validToken config.Secret) (*address, time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	t.sweep(now)
	if t.addresses[network] == nil && len(t.addresses) >= maxAddresses {
		network = netip.Prefix{}
	}
	from := t.addresses[network]
	if validToken != "" {
		if from == nil || from.exempt[validToken] || from.guesses.TokensAt(now) >= 1 {
			return nil, 0
		}
	} else {
		if from == nil {
			from = &address{guesses: rate.NewLimiter(rate.Every(guessInterval), freeGuesses), exempt: map[config.Secret]bool{}}
			t.addresses[network] = from
		}
		from.wrong++
		if from.guesses.AllowN(now, 1) {
			return nil, 0
		}
		t.warn(network, from, now)
	}
	delay := min(baseDelay+time.Duration(from.waiting)*delayStep, maxDelay)
	from.waiting++
	return from, delay
}

// sweep forgets the addresses that have regained all their guesses.
func (t *Throttle) sweep(now time.Time) {
	if now.Sub(t.swept) >= guessInterval {
		t.swept = now
		maps.DeleteFunc(t.addresses, func(_ netip.Prefix, a *address) bool { return a.guesses.TokensAt(now) >= freeGuesses })
	}
}

func (t *Throttle) warn(network netip.Prefix, from *address, now time.Time) {
	if now.Sub(from.warned) < time.Minute || !t.warnings.AllowN(now, 1) {
		return
	}
	from.warned = now
	client := "many addresses"
	if network.IsSingleIP() {
		client = network.Addr().String()
	} else if network.IsValid() {
		client = network.String()
	}
	t.log.Warn("a client keeps sending wrong tokens, so requests from its address are slowed", "client", client, "count", from.wrong)
}

// networkOf returns the client's IPv4 address or, for IPv6, its /64, because one client commonly has
// a whole /64. Headers such as X-Forwarded-For are ignored, because an attacker could vary them.
func networkOf(remote string) netip.Prefix {
	parsed, _ := netip.ParseAddrPort(remote) // An invalid address gives the zero Prefix.
	ip, bits := parsed.Addr().Unmap(), 64
	if ip.Is4() {
		bits = 32
	}
	network, _ := ip.Prefix(bits)
	return network
}
