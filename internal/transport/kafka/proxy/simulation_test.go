package proxy

// The simulation runs the real proxy and ledger against a model of Kafka, in
// virtual time. A seed decides the records, the rules, the delays and the faults.
// Goroutines that are ready at the same instant may still run in either order.

import (
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var (
	schedules = flag.Int("schedules", 50, "how many schedules the simulation runs")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first schedule")
)

// simulate runs one schedule to its end.
func simulate(t *testing.T, seed uint64, blind bool) (s *simulation) {
	synctest.Test(t, func(*testing.T) {
		ctx, stop := context.WithCancel(context.Background())
		s = &simulation{
			ctx: ctx, began: time.Now(), blind: blind, random: rand.New(rand.NewPCG(seed, 0)),
			letters: map[string]bool{}, counts: map[string]int{}, choices: divertingRules, longestDelay: 30 * time.Second,
		}
		defer s.running.Wait()
		defer stop()
		s.cluster = &modelCluster{sim: s, appended: make(chan struct{})}
		s.harmRate = []float64{0.003, 0.01, 0.02}[s.below(3)]
		s.requestTimeout = []time.Duration{2 * time.Second, 5 * time.Second, 30 * time.Second}[s.below(3)]
		s.observes, s.rejects = !blind && s.below(3) == 0, !blind && s.below(4) == 0
		if s.observes {
			s.choices = slices.Concat(s.choices, observingRules)
		}
		if s.rejects {
			s.choices = slices.Concat(s.choices, rejectingRules)
		}
		s.rules = s.choices[s.below(len(s.choices))]
		s.note("the rules are %+v", s.rules)
		for _, name := range []string{"X", "Y", "Z"}[:2+s.below(2)] {
			s.addReplica(name)
		}
		s.check(s.produce())
	})
	return s
}

// produce sends bursts of batches under the faults. Then all is calm, the
// strictest rules apply, and one batch more follows than may keep an older verdict.
func (s *simulation) produce() (p *simProducer, last *simBatch) {
	p = &simProducer{sim: s, responses: make(chan simResponse)}
	batchSize := 1 + s.below(3)
	for range 12 {
		for range 1 + s.below(4) {
			kinds := make([]int, 1+s.below(batchSize))
			for i := range kinds {
				kinds[i] = max(0, s.below(2*neverGood)-neverGood+1)
			}
			p.enqueue(kinds)
		}
		if s.happens("leader moves", 0.1) {
			s.cluster.moveLeader()
		}
		if s.happens("changes of rules", 0.1) {
			s.changeRules(s.choices[s.below(len(s.choices))])
		}
		p.work(time.Now().Add(s.upTo([]time.Duration{20 * time.Millisecond, time.Second, 10 * time.Second}[s.below(3)])), false)
	}
	p.work(time.Now().Add(5*time.Minute), true)
	s.mu.Lock()
	s.calm = true
	s.mu.Unlock()
	s.changeRules(simRules{kinds: "0"})
	for _, r := range s.liveReplicas() {
		r.awake()
	}
	p.work(time.Now().Add(s.longestDelay), false)
	// A replica that woke late has added claims, which take a second round of five to replace.
	for range 10 {
		p.enqueue([]int{0})
	}
	last = p.enqueue([]int{0, 1})
	p.work(time.Now().Add(10*time.Minute), true)
	return p, last
}

// check compares what the producer was told with what the topic and the dead letters hold.
func (s *simulation) check(p *simProducer, last *simBatch) {
	s.cluster.mu.Lock()
	log := slices.Clone(s.cluster.log)
	s.cluster.mu.Unlock()
	s.mu.Lock()
	letters := s.letters
	s.letters = map[string]bool{}
	s.mu.Unlock()

	previous := -1
	for _, record := range p.records {
		at := slices.Index(log, record.key)
		switch {
		case at < 0 && record.acked && (record.kind == 0 || !letters[record.key]):
			s.fault("lost: %s", record.key)
		case record.acked && record.offset >= 0 && record.offset != int64(at):
			s.fault("wrong offset: %s is at %d, not %d", record.key, at, record.offset)
		case at < 0:
		case slices.Contains(log[at+1:], record.key):
			s.fault("repeated: %s", record.key)
		case at < previous:
			s.fault("reordered: %s", record.key)
		case record.kind == neverGood && !s.observes, record == last.records[1]:
			s.fault("let through: %s", record.key)
		}
		previous = max(previous, at)
	}
	switch {
	case p.dead:
		s.fault("the producer died of a sequence error")
	case len(p.queue) > 0:
		s.fault("the producer is stuck")
	case p.failed > 0 && !s.rejects:
		s.fault("%d batches failed", p.failed)
	}
}

func TestSimulation(t *testing.T) {
	t.Parallel()
	totals := map[string]int{}
	for i := range uint64(*schedules) {
		s := simulate(t, *firstSeed+i, false)
		if len(s.faults) > 0 {
			t.Fatalf("%s\nseed %d: %s", strings.Join(s.trace, "\n"), *firstSeed+i, strings.Join(s.faults, "; "))
		}
		for harm, count := range s.counts {
			totals[harm] += count
		}
	}
	t.Logf("%d schedules, with %v", *schedules, totals)
}

// Logging every batch around a change is not enough, and the simulation must be able to tell.
func TestSimulationFindsALossWithoutClaims(t *testing.T) {
	t.Parallel()
	for seed := range uint64(5000) {
		s := simulate(t, seed, true)
		if slices.ContainsFunc(s.faults, func(fault string) bool { return strings.HasPrefix(fault, "lost") }) {
			t.Logf("seed %d: %s", seed, strings.Join(s.faults, "; "))
			return
		}
	}
	t.Error("no schedule lost a record")
}
