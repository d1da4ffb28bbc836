package rule

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// testScope has the same scalars in the record, in its object o, and in each item of its list l.
func testScope() Scope {
	object := func() *Type {
		return &Type{Kind: Object, Optional: true, Fields: map[string]*Type{
			"n": {Kind: Number}, "m": {Kind: Number}, "s": {Kind: String}, "b": {Kind: Boolean}, "t": {Kind: Timestamp},
			"ns": {Kind: List, Element: &Type{Kind: Number}},
		}}
	}
	root := object()
	root.Fields["o"], root.Fields["l"] = object(), &Type{Kind: List, Element: object()}
	root.Fields["x"], root.Fields["k"] = &Type{Kind: Any}, &Type{Kind: Map, Element: object()}
	return Scope{Value: root}
}

var (
	usualNumbers   = []string{"0", "1", "2", "-1", "0.1", "0.2", "0.30", "-2.5", "100", "1.0"}
	unusualNumbers = []string{
		"9223372036854775807", "-9223372036854775808", "9223372036854775799", "3037000500", "0.000000000000000001", "1e-19", "1e2", "1.5e30", "-0.0",
	}
)

func randomNumber(random *rand.Rand) string {
	return pick(random, pick(random, usualNumbers, usualNumbers, usualNumbers, unusualNumbers)...)
}

// fill gives the place p, and those below it, random values.
func fill(random *rand.Rand, r *Record, p *Place) {
	if p.parent != nil && random.IntN(8) == 0 {
		return
	}
	switch {
	case p.Kind == Object:
		if p.IsRead() {
			r.OpenObject(p)
		}
		for _, name := range []string{"n", "m", "s", "b", "t", "ns", "o", "l", "x", "k"} {
			if p.Field(name) != nil {
				fill(random, r, p.Field(name))
			}
		}
	case !p.IsRead():
	case p.Kind == List, p.Kind == Map:
		map[Kind]func(*Place){List: r.OpenList, Map: r.OpenObject}[p.Kind](p)
		for i := random.IntN(4); i > 0 && p.Element(p.Kind) != nil; i-- {
			r.AddElement(p.element, []byte{'a' + byte(i)})
			fill(random, r, p.element)
		}
	case p.Kind == Number:
		r.SetNumber(p, []byte(randomNumber(random)))
	case p.Kind == Boolean:
		r.SetBool(p, random.IntN(2) == 0)
	case p.Kind == Timestamp:
		r.SetTime(p, time.Unix(random.Int64N(3)-1, random.Int64N(2)))
	default:
		r.SetString(p, []byte(pick(random, "", "a", "ab", "é", "b")))
	}
}

// writer writes random conditions that can be evaluated directly. Each # in a form stands for a part of some type.
type writer struct {
	random  *rand.Rand
	objects []string
}

var forms = map[byte][]string{
	'b': {
		"#o.b", "has(#o.n)", "#o.s == null", "has(value.o)", "true", "has(#o.ns)", "#n < #n", "#n <= #n", "#n == #n", "#n != #n", "#n >= #n", "#s > #s", "#s == #s",
		"#t < #t", "#t == #t", "#b && #b", "#b || #b", "#b && #b", "#b || #b", "!#b", "#b == #b", "#b ? #b : #b", "#n in [1, 0.1, -2.5]", "#s in ['a', 'é']",
		"#s.startsWith(#s)", "#s.endsWith(#s)", "#s.contains(#s)", "#s.matches('^.$')", "value.l.all(#v, #b)", "value.l.exists(#v, #b)", "#o.ns.all(z, z > #n)",
	},
	'n': {
		"#o.n", "#o.m", "#o.n", "#o.m", "1", "0.3", "#n + #n", "#n - #n", "#n * #n", "#n / #n", "#n % #n", "-#n", "size(#s)", "size(value.l)", "#b ? #n : #n",
		"sum(#o.ns)", "value.l.map(#v, #n).sum()",
	},
	's': {"#o.s", "#o.s", "#o.s", "'a'", "''", "'ab'", "#b ? #s : #s"},
	't': {"#o.t", "#o.t", "#o.t", "#o.t", "timestamp(0)", "date('1970-01-01')", "#b ? #t : #t"},
}

func (w writer) write(kind byte, depth int) string {
	const leaves = 6
	choices := forms[kind]
	if depth == 0 {
		choices = choices[:leaves]
	}
	parts := strings.Split(pick(w.random, choices...), "#")
	text := parts[0]
	for _, part := range parts[1:] {
		switch part[0] {
		case 'o':
			text += pick(w.random, w.objects...)
		case 'v':
			variable := pick(w.random, "p", "q")
			text, w.objects = text+variable, append(w.objects[:len(w.objects):len(w.objects)], variable, variable)
		default:
			text += w.write(part[0], depth-1)
		}
		text += part[1:]
	}
	return "(" + text + ")"
}

func TestDirectEvaluationAgreesWithCEL(t *testing.T) {
	decided, direct := map[Outcome]int{}, 0
	var r Record
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 0))
		condition := writer{random, []string{"value", "value.o"}}.write('b', 1+random.IntN(4))
		set, err := NewSet(testScope())
		if err != nil {
			t.Fatal(err)
		}
		p, err := set.Add(condition)
		if err != nil && !strings.Contains(err.Error(), "fails on every record") {
			t.Fatalf("seed %d: %s: %v", seed, condition, err)
		}
		if err != nil || p.direct == nil {
			continue
		}
		direct++
		for range 30 {
			r.Reset(set)
			fill(random, &r, set.Value)
			r.Finish()
			got, want := p.Evaluate(&r), p.evaluateGeneral(&r)
			if got != want {
				t.Fatalf("seed %d: %s: got %d, but cel-go gives %d, on %v", seed, condition, got, want, r.slots)
			}
			if p.direct(&r).form != undecided {
				decided[got]++
			}
		}
	}
	if direct < 1400 || min(decided[Passed], decided[Failed], decided[Skipped]) < 3000 {
		t.Errorf("too little was evaluated directly: %d rules, with the outcomes %v", direct, decided)
	}
}

func TestArithmeticAgreesWithFractions(t *testing.T) {
	random, r := rand.New(rand.NewPCG(1, 0)), &Record{steps: math.MaxInt64}
	operand := func() (decimal, *big.Rat) {
		text := pick(random, randomNumber(random), fmt.Sprintf("%d.%d", random.Int64()>>random.IntN(64)-5, random.Int64()>>random.IntN(64)))
		d, _ := parseDecimal([]byte(text))
		exact, _ := new(big.Rat).SetString(text)
		return d, exact
	}
	for range 5000 {
		x, exactX := operand()
		y, exactY := operand()
		if x.compare(y) != exactX.Cmp(exactY) {
			t.Fatalf("%v and %v are in the wrong order", exactX, exactY)
		}
		for name, a := range calculations {
			got, isNumber := numberOf(a.calculate(r, x.val(), y.val()))
			if isNumber == (a.divides && exactY.Sign() == 0) || isNumber && got.asFraction().Cmp(a.long(new(big.Rat), exactX, exactY)) != 0 {
				t.Fatalf("%v %s %v is not %v", exactX, name, exactY, got.asFraction())
			}
		}
		got, _ := numberOf(round(r, x.val(), decimal{short: short{units: 1}}.val()))
		want, _ := new(big.Rat).SetString(exactX.FloatString(1))
		if got.asFraction().Cmp(want) != 0 {
			t.Fatalf("%v is rounded to %v", exactX, got.asFraction())
		}
	}
}

func TestShortFloatIsTheShortestDecimal(t *testing.T) {
	random, found := rand.New(rand.NewPCG(1, 0)), 0
	for range 20_000 {
		f := float64(random.Int64()>>random.IntN(64)) / math.Pow10(random.IntN(9)) * pick(random, 1, -1, 1.1, math.NaN(), math.Inf(1))
		n, ok := shortFloat(f)
		if !ok {
			continue
		}
		found++
		want, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'e', -1, 64))
		if (decimal{short: n}).asFraction().Cmp(want) != 0 {
			t.Fatalf("%v became %v", f, n)
		}
	}
	if found < 2000 {
		t.Errorf("only %d floats were short", found)
	}
}

// FuzzRules checks that a rule is refused or gives an outcome, and that both ways of evaluating it agree.
func FuzzRules(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(writer{rand.New(rand.NewPCG(seed, 0)), []string{"value", "value.o"}}.write('b', 2))
	}
	f.Add(`value.k.all(key, value.k[key].s != .key) && value.x in [1, "a"] && {"a": -1.5e3}["a"] < 2u && "é" in headers`)
	f.Add(`sum(value.l.map(p, p.s)) == size([value.o, value.n].filter(z, has(z))) || value.s.substring(1).trim() == string(round(value.n, 2))`)
	f.Fuzz(func(t *testing.T, condition string) {
		set, err := NewSet(testScope())
		if err != nil {
			t.Fatal(err)
		}
		p, err := set.Add(condition)
		if err != nil {
			return
		}
		var r Record
		for seed := range uint64(10) {
			r.Reset(set)
			fill(rand.New(rand.NewPCG(seed, 0)), &r, set.Value)
			r.Finish()
			got, want := p.Evaluate(&r), p.evaluateGeneral(&r)
			if got != want && want != TooCostly {
				t.Fatalf("got %d, but cel-go gives %d, on %v", got, want, r.slots)
			}
		}
	})
}
