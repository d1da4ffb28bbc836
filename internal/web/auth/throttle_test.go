package auth

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"contractgateway/internal/config"
	"contractgateway/internal/testing/logtest"
)

const (
	longToken  = "a-token-too-long-to-guess"
	shortToken = "short"
	guesser    = "192.0.2.1:1000"
)

// throttled is a guard in a synctest bubble. The client addresses are only strings, and nothing connects to them.
type throttled struct {
	*testing.T
	guard Guard
	log   logtest.Buffer
}

func withThrottle(t *testing.T, test func(*throttled)) {
	synctest.Test(t, func(t *testing.T) {
		g := &throttled{T: t, guard: guard(false, config.Token{Name: "long", Token: longToken}, config.Token{Name: "short", Token: shortToken})}
		g.guard.Throttle = NewThrottle(slog.New(slog.NewTextHandler(&g.log, nil)))
		test(g)
	})
}

func (g *throttled) try(ctx context.Context, from, token string) (time.Duration, *Denial) {
	r, began := httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil), time.Now()
	r.RemoteAddr = from
	r.Header.Set("Authorization", "Bearer "+token)
	_, denial := g.guard.Identify(r)
	return time.Since(began), denial
}

func (g *throttled) want(from, token string, delay time.Duration, denial *Denial) {
	g.Helper()
	if took, got := g.try(g.Context(), from, token); took != delay || got != denial {
		g.Errorf("%s from %s: %v after %s, want %v after %s", token, from, got, took, denial, delay)
	}
}

func (g *throttled) useUpGuesses(from string) {
	g.Helper()
	for range freeGuesses {
		g.want(from, "guess", 0, wrongToken)
	}
}

func TestOnlyTheGuessersAddressIsSlowed(t *testing.T) {
	withThrottle(t, func(g *throttled) {
		g.useUpGuesses(guesser)
		g.want("192.0.2.1:2000", "guess", time.Second, wrongToken)
		g.want("[::ffff:192.0.2.1]:2000", "guess", time.Second, wrongToken)
		g.want("192.0.2.2:1000", shortToken, 0, nil)
		g.useUpGuesses("[2001:db8::1]:1000")
		g.want("[2001:db8::2]:1000", "guess", time.Second, wrongToken)
		g.want("[2001:db8:1::1]:1000", "guess", 0, wrongToken)
		if log := g.log.String(); strings.Count(log, "\n") != 2 || !strings.Contains(log, "client=192.0.2.1 count=11") {
			g.Errorf("the log is %s", log)
		}
		time.Sleep(freeGuesses * guessInterval)
		g.want(guesser, longToken, 0, nil)
		if left := len(g.guard.Throttle.addresses); left > 0 {
			g.Errorf("%d addresses are remembered", left)
		}
	})
}

func TestTimingDoesNotRevealAValidToken(t *testing.T) {
	withThrottle(t, func(g *throttled) {
		g.useUpGuesses(guesser)
		for _, token := range []string{"guess", shortToken, longToken} {
			ctx, cancel := context.WithTimeout(g.Context(), time.Millisecond)
			if _, denial := g.try(ctx, guesser, token); denial != cancelledWhileDelayed {
				g.Errorf("hanging up early on %s gives %v", token, denial)
			}
			cancel()
		}
		g.want(guesser, shortToken, time.Second, nil)
		g.want(guesser, shortToken, time.Second, nil)
		g.want(guesser, longToken, time.Second, nil)
		g.want(guesser, longToken, 0, nil)
	})
}

func TestAGuesserCannotLockOutItsOwnAddress(t *testing.T) {
	withThrottle(t, func(g *throttled) {
		g.useUpGuesses(guesser)
		var guesses sync.WaitGroup
		for range 1000 {
			guesses.Go(func() { _, _ = g.try(g.Context(), guesser, "guess") })
		}
		synctest.Wait()
		g.want(guesser, shortToken, maxDelay, nil)
		guesses.Wait()
	})
}

func TestAddressesBeyondTheBoundAreSlowedAsOne(t *testing.T) {
	withThrottle(t, func(g *throttled) {
		for i := range maxAddresses + freeGuesses {
			g.want(fmt.Sprintf("[2001:db8:%x::1]:1000", i), "guess", 0, wrongToken)
		}
		g.want(guesser, "guess", time.Second, wrongToken)
		g.want(guesser, longToken, time.Second, nil)
		if size := len(g.guard.Throttle.addresses); size != maxAddresses+1 {
			g.Errorf("%d addresses are remembered", size)
		}
	})
}
