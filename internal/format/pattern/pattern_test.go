package pattern

import (
	"flag"
	"strings"
	"testing"

	"github.com/dlclark/regexp2/v2"
	"pgregory.net/rapid"
)

// The property test is repeatable. Pass -rapid.seed=0 to explore.
func init() { _ = flag.Set("rapid.seed", "1") }

var matches = []struct{ source, good, bad string }{
	{`^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$`, "9.99", "."},
	{`^(?=.*\d)(?=.*[A-Z]).{4,}$`, "abC1", "abc1"},
	{`(?<=\$\d+\.)\d\d`, "$10.50", "10.50"},
	{`(?<!a|bc)d`, "cd", "bcd"},
	{`^(a|b)\1$`, "bb", "ab"},
	{`^(?<q>['"]).*?\k<q>$`, `'a'`, `'a"`},
	{`(?<=\1(a|b))c`, "aac", "abc"},
	{`^(?:(a)|b)*\1$`, "ab", "aba"}, // Each iteration forgets the captures of the one before.
	{`^(?=(a+))\1b`, "aab", "aa"},
	{`^(?!(a)b)a\1c`, "ac", "aac"},
	{`^(a*)*(?=b)`, "aab", "aa"},
	{`^[\u00e0-\u00ff]\u{1F600}\uD83D\uDE00.$`, "é😀😀😀", "e😀😀😀"},
	{`^\p{Script=Greek}\P{Lu}\p{Lowercase_Letter}$`, "αbc", "αBc"},
	{`^(\p{Extended_Pictographic}|\p{Emoji_Component})+$`, "👍🏽", "a"},
	{`^\cJ\x41\0[\b]\t\-[^]$`, "\nA\x00\b\t-\n", "\nA\x00b\t-\n"},
	{`^(?=.)[\w-.]+{$`, "a-.{", "a,{"},
	{`^a{1001}$`, strings.Repeat("a", 1001), strings.Repeat("a", 1000)},
	{`\bb(?=\B)`, "a bc", "abc"},
	{`^(?=.)\s$`, "\u00a0", "a"},
	// These are RE2, and keep its meaning.
	{`^\s$`, " ", "\u00a0"},
	{`(?i)\A[[:alpha:]]\z`, "A", "1"},
}

func TestMatch(t *testing.T) {
	for _, c := range matches {
		p, err := Compile(c.source)
		if err != nil {
			t.Errorf("%s: %v", c.source, err)
			continue
		}
		budget := NewBudget(0)
		if !p.MatchString(c.good, &budget) || p.Match([]byte(c.bad), &budget) || budget.Exceeded() {
			t.Errorf("%s must match %q and not %q", c.source, c.good, c.bad)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for source, want := range map[string]string{
		`(?=a`: "no closing )", `a)`: "no opening (, at character 2", `[a`: "no closing ]", `[a-`: "no closing ]",
		`a**`: "nothing to repeat", `(?=a)+`: "nothing to repeat", `a{2,1}`: "out of order", `[b-a]`: "out of order",
		`(a)\2`: "none of the 1 groups", `\k<a>`: "none of the 0 groups", `(?<a>.)(?<a>.)\1`: "same name",
		`\A(?=a)`: `escape \A`, `(?i)(?=a)`: "all RE2", `(?=[[:alpha:]])`: "all RE2", `\p{Nope}`: "no Unicode category",
		`\u12`: `escape \u`, `\u{110000}`: "above 10FFFF", `a\`: "backslash ends",
		strings.Repeat("(?=", 300): "nest deeper", strings.Repeat("(?=a)", 20_000): "longer than",
	} {
		_, err := Compile(source)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", source, err, want)
		}
	}
}

func TestBudget(t *testing.T) {
	long := strings.Repeat("a", 1<<20)
	for _, c := range []struct {
		name, source, text string
		exceeded           bool
	}{
		{"exponential", `^(?=a)(a+)+$`, long[:40] + "!", true},
		{"quadratic", `(?=a*b)`, long[:5000], true},
		{"a huge count of nothing", `(?:(?=a)){2000000000}`, "a", true},
		{"a deep stack", `^(?=a)(?:a|b)*$`, long, true},
		{"linear on a large text", `^(?!.*\.\.)\w+$`, long, false},
		{"RE2 spends nothing", `^(a+)+$`, long[:40] + "!", false},
	} {
		p, err := Compile(c.source)
		if err != nil {
			t.Fatal(err)
		}
		first, second := NewBudget(len(c.text)), NewBudget(len(c.text))
		p.MatchString(c.text, &first)
		p.MatchString(c.text, &second)
		if first.Exceeded() != c.exceeded || first != second {
			t.Errorf("%s: %d steps remain, and %d the second time", c.name, first, second)
		}
	}
}

// drawPattern draws a pattern in which \1 may refer to a group that the caller adds.
func drawPattern(t *rapid.T, depth int) string {
	var source string
	for range rapid.IntRange(1, 3).Draw(t, "terms") {
		quantifier := rapid.SampledFrom([]string{"", "", "", "*", "+", "?", "*?", "+?", "{2}", "{1,2}"}).Draw(t, "quantifier")
		switch kind := rapid.IntRange(0, min(2+2*depth, 4)).Draw(t, "kind"); kind {
		case 0:
			source += rapid.SampledFrom([]string{"^", "$", "|"}).Draw(t, "assertion")
		case 1, 2:
			source += rapid.SampledFrom([]string{"a", "b", "é", ".", "[^a]", `\d`, `[a-c\s]`, `\1`}).Draw(t, "atom") + quantifier
		case 3:
			source += rapid.SampledFrom([]string{"(", "(?:"}).Draw(t, "group") + drawPattern(t, depth-1) + ")" + quantifier
		case 4:
			source += rapid.SampledFrom([]string{"(?=", "(?!", "(?<=", "(?<!"}).Draw(t, "look") + drawPattern(t, depth-1) + ")"
		}
	}
	return source
}

func TestAgreesWithRegexp2(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := "([ab]?)" + drawPattern(t, 2)
		p, err := compileECMA(source)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		oracle := regexp2.MustCompile(source, regexp2.ECMAScript|regexp2.Unicode)
		for range 20 {
			text := rapid.StringOfN(rapid.RuneFrom([]rune("aabé1 ")), 0, 6, -1).Draw(t, "text")
			budget := NewBudget(len(text))
			got := p.MatchString(text, &budget)
			if budget.Exceeded() {
				continue
			}
			want, err := oracle.MatchString(text)
			if err == nil && got != want {
				t.Fatalf("%s on %q: got %t", source, text, got)
			}
		}
	})
}

// FuzzMatch checks that any pattern is refused, or gives the same result at the same cost on every run.
func FuzzMatch(f *testing.F) {
	for _, c := range matches {
		f.Add(c.source, c.good)
	}
	f.Fuzz(func(t *testing.T, source, text string) {
		p, err := compileECMA(source)
		if err != nil {
			return
		}
		first, second := NewBudget(len(text)), NewBudget(len(text))
		if p.MatchString(text, &first) != p.MatchString(text, &second) || first != second {
			t.Fatalf("%q on %q is not deterministic", source, text)
		}
	})
}
