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
	// An address is slowed once it has sent freeGuesses wrong tokens. It earns one back every guessInterval.
	freeGuesses   = 10
	guessInterval = 6 * time.Second
	// A slowed request waits for baseDelay, and delayStep more for each other
	// that waits from its address, so that guessing in parallel gains little.
	baseDelay = time.Second
	delayStep = 100 * time.Millisecond
	maxDelay  = 5 * time.Second
	// maxAddresses bounds those that are told apart. Further ones count as one.
	maxAddresses = 10_000
)

// Throttle slows down the addresses that keep sending wrong tokens.
//
// It delays and never refuses, because everyone behind a proxy shares an address.
// A right token is delayed like a wrong one, or a guesser could take any pause
// for a no and hang up. The exception is a token too long to be guessed, once it
// has been accepted from the address, so that its holders work at full speed.
type Throttle struct {
	log *slog.Logger
	// warnings limits the log's lines for all addresses together.
	warnings *rate.Limiter

	mu sync.Mutex
	// addresses has the zero Prefix for those beyond maxAddresses.
	addresses map[netip.Prefix]*address
	swept     time.Time
}

type address struct {
	guesses *rate.Limiter
	// wrong counts the wrong tokens, and waiting the requests that are being delayed.
	wrong, waiting int
	warned         time.Time
	// exempt holds the long tokens that were accepted from the address.
	exempt map[config.Secret]bool
}

// NewThrottle returns one that has seen no wrong token.
func NewThrottle(log *slog.Logger) *Throttle {
	return &Throttle{log: log, warnings: rate.NewLimiter(rate.Every(12*time.Second), 5), addresses: map[netip.Prefix]*address{}}
}

// await returns once a request may learn whether its token is right, which is
// empty if it is not. It returns false if the request ends first. A nil Throttle slows nothing.
func (t *Throttle) await(r *http.Request, right config.Secret) bool {
	if t == nil {
		return true
	}
	from, delay := t.enter(networkOf(r.RemoteAddr), right)
	if delay == 0 {
		return true
	}
	long := len(right) >= config.ShortToken
	if long {
		connlimit.Authenticated(r.Context()) // Else the guesser's connections could displace it while it waits.
	}
	waited := wait.For(r.Context(), delay)
	t.mu.Lock()
	defer t.mu.Unlock()
	from.waiting--
	if waited && long {
		from.exempt[right] = true
	}
	return waited
}

// enter counts a token, and returns how long its request must wait.
func (t *Throttle) enter(network netip.Prefix, right config.Secret) (*address, time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	t.sweep(now)
	if t.addresses[network] == nil && len(t.addresses) >= maxAddresses {
		network = netip.Prefix{}
	}
	from := t.addresses[network]
	if right != "" {
		if from == nil || from.exempt[right] || from.guesses.TokensAt(now) >= 1 {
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

// sweep forgets the addresses that have earned all their guesses back.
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

// networkOf is an IPv4 address, or the /64 that one IPv6 client commonly has to
// itself. Headers such as X-Forwarded-For are not read, since a guesser could vary them.
func networkOf(remote string) netip.Prefix {
	parsed, _ := netip.ParseAddrPort(remote) // Without an address, the zero Prefix results.
	ip, bits := parsed.Addr().Unmap(), 64
	if ip.Is4() {
		bits = 32
	}
	network, _ := ip.Prefix(bits)
	return network
}
