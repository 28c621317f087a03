package join

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
)

// shape describes random lines: how many, over how many words, how long.
type shape struct{ lines, words, longest int }

// generate makes skewed lines, a third of them edits of earlier ones, with empty
// lines, repeated words and words too long for an inline key among them.
func (s shape) generate(seed uint64) []string {
	rng := rand.New(rand.NewPCG(seed, uint64(s.lines)))
	lines := make([]string, s.lines)
	for i := range lines {
		var words []string
		extra := rng.IntN(s.longest + 1)
		if i > 0 && rng.IntN(3) == 0 {
			words = strings.Fields(lines[rng.IntN(i)])
			words, extra = words[min(len(words), rng.IntN(3)):], rng.IntN(3)
		}
		for range extra {
			w := rng.IntN(1 + rng.IntN(s.words))
			words = append(words, fmt.Sprintf("%0*d", 1+w%19, w))
		}
		lines[i] = strings.Join(words, " ")
	}
	return lines
}

// overlaps compares every left line with every right one.
type overlaps struct {
	left, right []int // sizes
	shared      [][]int16
}

func bruteForce(left, right []string) overlaps {
	distinct := func(line string) []string { return slices.Compact(slices.Sorted(strings.FieldsSeq(line))) }
	var o overlaps
	holders := map[string][]int{}
	for j, line := range right {
		o.right = append(o.right, len(distinct(line)))
		for _, word := range distinct(line) {
			holders[word] = append(holders[word], j)
		}
	}
	for _, line := range left {
		row := make([]int16, len(right))
		for _, word := range distinct(line) {
			for _, j := range holders[word] {
				row[j]++
			}
		}
		o.left, o.shared = append(o.left, len(distinct(line))), append(o.shared, row)
	}
	return o
}

func (o overlaps) pairs(rule setsim.Rule, self bool) []Pair {
	var pairs []Pair
	for i, row := range o.shared {
		for j, shared := range row {
			if (!self || i < j) && rule.Matches(int(shared), o.left[i], o.right[j]) {
				pairs = append(pairs, Pair{i, j, rule.Measure.Similarity(int(shared), o.left[i], o.right[j])})
			}
		}
	}
	return pairs
}

func rules(t *testing.T, thresholds ...string) []setsim.Rule {
	var all []setsim.Rule
	for _, text := range thresholds {
		threshold, err := setsim.ParseThreshold(text)
		require.NoError(t, err)
		for _, m := range []setsim.Measure{setsim.Jaccard, setsim.Cosine, setsim.Dice} {
			all = append(all, setsim.Rule{Measure: m, Threshold: threshold})
		}
	}
	return all
}

func load(t testing.TB, lines []string) *Collection {
	c, err := Load(t.Context(), token.Scheme{}, Lines(lines))
	require.NoError(t, err)
	return c
}

func collect(t *testing.T, c *Collection, rule setsim.Rule, filter Filter) []Pair {
	var pairs []Pair
	stats, err := c.Join(t.Context(), rule, filter, func(p Pair) error {
		pairs = append(pairs, p)
		return nil
	})
	require.NoError(t, err)
	require.EqualValues(t, len(pairs), stats.Pairs)
	return pairs
}

// checkJoins compares a self-join and a two-sided join with brute force.
func checkJoins(t *testing.T, lines []string, rules []setsim.Rule, filters ...Filter) {
	left, right := lines[:len(lines)/3], lines[len(lines)/3:]
	two, err := LoadTwo(t.Context(), token.Scheme{}, Lines(left), Lines(right))
	require.NoError(t, err)
	for c, truth := range map[*Collection]overlaps{load(t, lines): bruteForce(lines, lines), two: bruteForce(left, right)} {
		for _, rule := range rules {
			want := truth.pairs(rule, c != two)
			for _, filter := range filters {
				got := collect(t, c, rule, filter)
				slices.SortFunc(got, func(a, b Pair) int { return (a.Left-b.Left)*len(lines) + a.Right - b.Right })
				require.True(t, slices.Equal(want, got), "%v %v two-sided=%v: want %d pairs, got %d", rule, filter, c == two, len(want), len(got))
				stats, err := c.Join(t.Context(), rule, filter, nil)
				require.NoError(t, err)
				require.EqualValues(t, len(want), stats.Pairs)
			}
		}
	}
}

var everyFilter = []Filter{Auto, Size, Prefix, Positional, Suffix, Adapt, Signature}

func TestEveryFilterJoinsAsBruteForce(t *testing.T) {
	for _, s := range []shape{{0, 1, 1}, {1, 5, 3}, {9, 3, 0}, {100, 12, 5}, {100, 60, 20}, {40, 900, 250}} {
		checkJoins(t, s.generate(1), rules(t, "0.2", "0.5", "2/3", "0.8", "1"), everyFilter...)
	}
}

func TestSplitGroupsJoinAsBruteForce(t *testing.T) {
	shapes, thresholds := []shape{{3000, 18, 12}, {3000, 60, 7}}, []string{"0.6", "0.8"}
	if testing.Short() {
		shapes, thresholds = shapes[:1], thresholds[1:]
	}
	for _, s := range shapes {
		checkJoins(t, s.generate(2), rules(t, thresholds...), Auto)
	}
}

func TestLongSetsThatAreAllAlike(t *testing.T) {
	lines := shape{200, 400, 6}.generate(8)
	rule := rules(t, "0.7")[:1]
	require.False(t, load(t, lines).mostlyAlike(rule[0]))
	for i := range lines {
		lines[i] += " a b c d e f g h i j k l m n o p q r s t u v w x y z"
	}
	require.True(t, load(t, lines).mostlyAlike(rule[0]))
	checkJoins(t, lines, rule, Auto)
}

func TestOrderIsTheSameOnAnyNumberOfThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	lines := shape{1000, 400, 6}.generate(3)
	for i := range 5000 {
		// These fall in one group, which is large enough to be shared out.
		lines = append(lines, fmt.Sprintf("everywhere a%d b%d c%d", i%2500, i/2, i/3))
	}
	var first []Pair
	for _, threads := range []int{1, 2, 5} {
		runtime.GOMAXPROCS(threads)
		pairs := collect(t, load(t, lines), rules(t, "0.25")[0], Auto)
		if first == nil {
			first = pairs
		}
		require.True(t, len(pairs) > 0 && slices.Equal(first, pairs), "%d threads", threads)
	}
}

func TestEveryFilterSearchesAsBruteForce(t *testing.T) {
	for _, s := range []shape{{0, 4, 4}, {100, 10, 5}, {150, 80, 20}} {
		lines := s.generate(4)
		queries := append(shape{20, 2 * s.words, s.longest}.generate(5), lines[:len(lines)/10]...)
		c, truth := load(t, lines), bruteForce(queries, lines)
		encoder := c.NewEncoder()
		for _, rule := range append(rules(t, "0.25", "0.5", "0.8", "1"), setsim.Rule{}, setsim.Rule{Measure: setsim.Cosine}) {
			want := make([][]Hit, len(queries))
			for _, p := range truth.pairs(rule, false) {
				want[p.Left] = append(want[p.Left], Hit{p.Right, p.Similarity})
			}
			for _, filter := range everyFilter {
				index, err := c.NewIndex(rule, filter)
				require.NoError(t, err)
				searcher := index.NewSearcher()
				for i, query := range queries {
					slices.SortStableFunc(want[i], func(a, b Hit) int {
						return int(bit(a.Similarity < b.Similarity)) - int(bit(a.Similarity > b.Similarity))
					})
					q := encoder.Encode([]string{query})
					require.True(t, slices.Equal(want[i], searcher.Search(q, 0)), "%v %v %q", rule, filter, query)
					for _, k := range []int{1, 4} {
						require.True(t, slices.Equal(want[i][:min(k, len(want[i]))], searcher.Search(q, k)), "%v %v %q k=%d", rule, filter, query, k)
					}
				}
			}
		}
	}
}

func TestEachFilterPrunesMoreThanTheOneItExtends(t *testing.T) {
	c, rule := load(t, shape{800, 300, 30}.generate(6)), rules(t, "0.6")[0]
	candidates := func(f Filter) int64 {
		stats, err := c.Join(t.Context(), rule, f, nil)
		require.NoError(t, err)
		return stats.Candidates
	}
	for filter, base := range map[Filter]Filter{Prefix: Size, Positional: Prefix, Suffix: Positional, Adapt: Prefix, Signature: Positional, Auto: Positional} {
		require.Less(t, candidates(filter), candidates(base), filter.String())
	}
}

func TestJoinStopsWhenAsked(t *testing.T) {
	lines := make([]string, 2000)
	for i := range lines {
		lines[i] = fmt.Sprint("a b c d ", i)
	}
	c, rule, enough := load(t, lines), rules(t, "0.5")[0], errors.New("enough")
	for _, filter := range []Filter{Auto, Prefix} {
		_, err := c.Join(t.Context(), rule, filter, func(Pair) error { return enough })
		require.ErrorIs(t, err, enough)

		ctx, cancel := context.WithCancel(t.Context())
		visits := 0
		_, err = c.Join(ctx, rule, filter, func(Pair) error {
			visits++
			cancel()
			return nil
		})
		cancel()
		require.ErrorIs(t, err, context.Canceled)
		require.Equal(t, 1, visits)
	}
}

func BenchmarkJoin(b *testing.B) {
	lines := shape{100_000, 50_000, 30}.generate(7)
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			load(b, lines)
		}
	})
	c := load(b, lines)
	for _, filter := range []Filter{Auto, Prefix, Positional, Suffix, Adapt, Signature} {
		b.Run(filter.String(), func(b *testing.B) {
			for b.Loop() {
				_, err := c.Join(b.Context(), setsim.Rule{Threshold: setsim.Threshold{Num: 1, Den: 2}}, filter, nil)
				require.NoError(b, err)
			}
		})
	}
}
