package proxy

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/state/catalog"
)

// A record of kind 0 meets all rules, and one of kind neverGood meets none that are enforced.
const neverGood = 4

// simRules is one generation of the topic's rules.
type simRules struct {
	// kinds is the kinds of record that the contract allows. Without any there is no contract.
	kinds  string
	policy string
}

var (
	divertingRules = []simRules{{kinds: "0, 1, 2, 3"}, {kinds: "0, 1, 2"}, {kinds: "0, 3"}, {kinds: "0"}}
	observingRules = []simRules{{}, {kinds: "0", policy: "mode: observe"}}
	rejectingRules = []simRules{{kinds: "0, 1, 2", policy: "on_violation: reject"}}
	simContracts   sync.Map
)

func (r simRules) source(logEveryBatch bool) catalog.Source {
	if r.kinds == "" {
		return catalog.Source{}
	}
	text := fmt.Sprintf("topic: %s\nversion: 1\nowner: payments\nfields: {kind: {type: integer, enum: [%s]}}\npolicy: {default_version: 1, log_every_batch: %t, %s}\n",
		simTopic, r.kinds, logEveryBatch, r.policy)
	parsed, known := simContracts.Load(text)
	if !known {
		c, _, err := contract.Parse("orders.yaml", []byte(text))
		if err != nil {
			panic(err)
		}
		parsed, _ = simContracts.LoadOrStore(text, c)
	}
	return catalog.Source{Contracts: []*contract.Contract{parsed.(*contract.Contract)}}
}

// simulation is one schedule.
type simulation struct {
	ctx     context.Context
	running sync.WaitGroup
	cluster *modelCluster
	began   time.Time
	// blind hides each replica's claims from the others. They log every batch
	// around a change instead, which was the defence of release 1.
	blind bool

	choices                      []simRules
	observes, rejects            bool
	harmRate                     float64
	requestTimeout, longestDelay time.Duration

	// roster is held while a replica starts, so that nothing happens to it before it is listed.
	roster   sync.Mutex
	replicas []*simReplica

	mu      sync.Mutex
	random  *rand.Rand
	calm    bool
	rules   simRules
	letters map[string]bool
	trace   []string
	faults  []string
	// counts says how often each kind of harm was done.
	counts map[string]int
}

func (s *simulation) note(format string, arguments ...any) {
	line := fmt.Sprintf("%12s  ", time.Since(s.began).Round(time.Microsecond)) + fmt.Sprintf(format, arguments...)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trace = append(s.trace, line)
}

func (s *simulation) fault(format string, arguments ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, fmt.Sprintf(format, arguments...))
}

func (s *simulation) below(n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.random.IntN(n)
}

func (s *simulation) upTo(d time.Duration) time.Duration { return time.Duration(s.below(int(d))) }

// happens draws whether a kind of harm is done now.
func (s *simulation) happens(harm string, chance float64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calm || s.random.Float64() >= chance {
		return false
	}
	s.counts[harm]++
	return true
}

// delay is a frame's time on the network. Now and then it is as long as longest.
func (s *simulation) delay(longest time.Duration) time.Duration {
	if longest > 0 && s.happens("delayed requests and responses", s.harmRate) {
		return s.upTo(longest)
	}
	return s.upTo(2 * time.Millisecond)
}

// ledgerDelay stays short of an outage where the topic may be observed, because
// observed traffic does not wait for a ledger that is down.
func (s *simulation) ledgerDelay() time.Duration {
	if s.observes {
		return s.delay(200 * time.Millisecond)
	}
	return s.delay(s.longestDelay)
}

func (s *simulation) losesResponse() bool       { return s.happens("lost responses", 4*s.harmRate) }
func (s *simulation) losesLedgerResponse() bool { return s.happens("lost responses", s.harmRate) }

func (s *simulation) deadLetter(keys []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		s.letters[key] = true
	}
}

func (s *simulation) currentRules() simRules {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rules
}

func (s *simulation) liveReplicas() []*simReplica {
	s.roster.Lock()
	defer s.roster.Unlock()
	return slices.Clone(s.replicas)
}

func (s *simulation) addReplica(name string) {
	s.roster.Lock()
	defer s.roster.Unlock()
	s.replicas = append(s.replicas, s.startReplica(name))
}

// restart crashes a replica, unless another of its goroutines has just done so.
func (s *simulation) restart(r *simReplica) {
	s.roster.Lock()
	defer s.roster.Unlock()
	if at := slices.Index(s.replicas, r); at >= 0 {
		s.note("%s crashes", r.name)
		r.crash()
		s.replicas[at] = s.startReplica(r.name + "'")
	}
}

func (s *simulation) pickReplica() *simReplica {
	replicas := s.liveReplicas()
	return replicas[s.below(len(replicas))]
}

func (s *simulation) asReadBy(reader *simReplica, written ledgerBatch) [][]byte {
	values := slices.Clone(written.values)
	for i, value := range values {
		if s.blind && reader != written.writer && bytes.Contains(value, []byte(`"claim":`)) {
			values[i] = []byte(`{"v":1}`)
		}
	}
	return values
}

// maybeHarm may freeze or crash a replica at one of its steps. The rules often change just then.
func (s *simulation) maybeHarm(r *simReplica) {
	switch {
	case s.happens("freezes", s.harmRate):
		length := s.upTo([]time.Duration{5 * time.Second, 20 * time.Second, 20 * time.Second, 100 * time.Second}[s.below(4)])
		if s.happens("freezes of up to 25 minutes", 0.02) {
			length = s.upTo(25 * time.Minute)
		}
		r.thaws.Store(time.Now().Add(length).UnixNano())
		s.note("%s freezes for %s", r.name, length)
	case s.happens("crashes", s.harmRate/3):
		s.restart(r)
	default:
		return
	}
	if s.happens("changes of rules", 0.7) {
		s.changeRules(s.choices[s.below(len(s.choices))])
	}
}

// changeRules reaches each replica after its own delay, and a frozen one only once it wakes.
func (s *simulation) changeRules(rules simRules) {
	s.note("the rules become %+v", rules)
	s.mu.Lock()
	previous := s.rules
	s.rules = rules
	s.mu.Unlock()
	for _, r := range s.liveReplicas() {
		adopt := func(after time.Duration, rules func() simRules, logEveryBatch bool) {
			if r.awake() && wait.For(r.ctx, after) && r.awake() {
				inForce := r.proxy.options.Catalog
				_ = inForce.Update(rules().source(logEveryBatch), time.Now())
				_, _ = inForce.Tick(time.Now())
				s.note("%s follows %+v", r.name, rules())
			}
		}
		s.running.Go(func() {
			if s.blind {
				adopt(s.upTo(500*time.Millisecond), func() simRules { return previous }, true)
				adopt(3*time.Second, s.currentRules, true)
				adopt(time.Minute, s.currentRules, false)
			} else {
				adopt(s.upTo(3*time.Second), s.currentRules, false)
			}
		})
	}
}
