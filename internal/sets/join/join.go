package join

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/sets/setsim"
)

// Filter is a way to find candidates. All give the same answers.
type Filter uint8

// The filters.
const (
	// Auto is the fastest: Signature for a search, and nearly always recursive
	// partitions for a join.
	Auto Filter = iota
	// Size verifies every set of a size that could match.
	Size
	// Prefix also wants a shared token in the two prefixes.
	Prefix
	// Positional also wants enough tokens left after each shared one (PPJoin).
	Positional
	// Suffix also bounds the difference of the suffixes by bisection (PPJoin+).
	Suffix
	// Adapt lengthens the prefixes, and wants as many more shared tokens, for as
	// long as that pays (AdaptSearch and AdaptJoin).
	Adapt
	// Signature is Positional behind a test of XOR signatures.
	Signature
)

// FilterNames lists the filters by value.
var FilterNames = []string{"auto", "size", "prefix", "positional", "suffix", "adapt", "signature"}

// ParseFilter is the inverse of String. It takes "" as "auto".
func ParseFilter(name string) (Filter, error) {
	i := slices.Index(FilterNames, name)
	if i < 0 && name != "" {
		return 0, fmt.Errorf("unknown filter %q: use one of %s", name, strings.Join(FilterNames, ", "))
	}
	return Filter(max(i, 0)), nil
}

func (f Filter) String() string { return FilterNames[f] }

// Pair is two matching items. In a self-join Left is the earlier. In a join of
// two sides each counts from the start of its own side.
type Pair struct {
	Left, Right int
	Similarity  float64
}

// Stats counts the work of a join.
type Stats struct {
	Pairs int64
	// Candidates counts the pairs of distinct sets that were verified.
	Candidates int64
}

// setPair is two matching sets.
type setPair struct{ a, b, overlap uint32 }

// plan is a join cut into units. Taken in order, the units find the matching
// pairs of distinct sets in an order that does not depend on the machine.
type plan struct {
	units int
	run   func(ctx context.Context, worker, unit int, out *sink)
}

// sink takes the results of one unit.
type sink struct {
	c *Collection
	Stats
	send  func([]setPair) // nil when only counting
	batch []setPair
}

const batchPairs = 8192

// add takes a match. The overlap need not be complete when only counting.
func (s *sink) add(a, b uint32, overlap int) {
	s.Pairs += int64(len(s.c.itemsOf(a))) * int64(len(s.c.itemsOf(b)))
	if s.send != nil {
		if s.batch = append(s.batch, setPair{a, b, uint32(overlap)}); len(s.batch) == batchPairs {
			s.flush()
		}
	}
}

func (s *sink) flush() {
	if len(s.batch) > 0 {
		s.send(s.batch)
		s.batch = nil
	}
}

// Join calls visit with every matching pair, once, on the caller's goroutine.
// The order is not that of the input, but is the same on every run and machine.
// Only a bounded number of pairs is held at a time. A nil visit just counts.
func (c *Collection) Join(ctx context.Context, rule setsim.Rule, filter Filter, visit func(Pair) error) (Stats, error) {
	identical, err := c.joinIdentical(ctx, visit)
	if err != nil {
		return Stats{}, err
	}
	if filter == Auto && c.mostlyAlike(rule) {
		filter = Signature
	}
	var p plan
	if filter == Auto {
		p, err = c.planPartitions(rule)
	} else {
		p, err = c.planSearches(rule, filter)
	}
	if err != nil {
		return Stats{}, err
	}
	var pairs, candidates atomic.Int64
	run := func(ctx context.Context, worker, unit int, send func([]setPair)) error {
		out := sink{c: c, send: send}
		p.run(ctx, worker, unit, &out)
		out.flush()
		pairs.Add(out.Pairs)
		candidates.Add(out.Candidates)
		return ctx.Err()
	}
	if visit == nil {
		// With no order to keep, the later units go first: they are the heavier.
		err = par.Ranges(p.units, 1, func(worker, unit, _ int) error { return run(ctx, worker, p.units-1-unit, nil) })
	} else {
		err = Stream(ctx, p.units, run, func(batch []setPair) error { return c.expand(ctx, rule.Measure, batch, visit) })
	}
	return Stats{Pairs: identical + pairs.Load(), Candidates: candidates.Load()}, err
}

// mostlyAlike reports, from a fixed sample of pairs, whether the sets are long
// and mostly match one another. Partitions would then bring each such pair
// together again under token after token, which searching for each set avoids.
func (c *Collection) mostlyAlike(rule setsim.Rule) bool {
	const samples = 128
	if c.sets() < samples {
		return false
	}
	rng := rand.New(rand.NewPCG(1, 1))
	pick := func() (set, start []uint32) {
		set = c.set(rng.Uint32N(uint32(c.sets())))
		return set, set[:prefix(len(set), rule.MinOverlap(len(set))).to]
	}
	meetings, repeats := 0, 0
	for range samples {
		a, prefixA := pick()
		b, prefixB := pick()
		shared, _ := setsim.Verify(prefixA, prefixB, 0)
		if meetings += shared; shared > 1 && setsim.Shares(a, b, rule.Overlap(len(a), len(b))) {
			repeats += shared - 1
		}
	}
	return repeats > samples && repeats > meetings/3
}

// joinIdentical handles the pairs of items that are one set.
func (c *Collection) joinIdentical(ctx context.Context, visit func(Pair) error) (pairs int64, err error) {
	if c.twoSided {
		return 0, ctx.Err()
	}
	for s := range uint32(c.sets()) {
		items := c.itemsOf(s)
		if len(items) == 1 || len(c.set(s)) == 0 {
			continue
		}
		pairs += int64(len(items)) * int64(len(items)-1) / 2
		for i := 0; visit != nil && i < len(items); i++ {
			if err := c.visitEach(ctx, items[i], items[i+1:], 1, visit); err != nil {
				return 0, err
			}
		}
	}
	return pairs, ctx.Err()
}

// expand visits the pairs of items that pairs of sets stand for.
func (c *Collection) expand(ctx context.Context, m setsim.Measure, batch []setPair, visit func(Pair) error) error {
	for _, p := range batch {
		similarity := m.Similarity(int(p.overlap), len(c.set(p.a)), len(c.set(p.b)))
		for _, item := range c.itemsOf(p.a) {
			if err := c.visitEach(ctx, item, c.itemsOf(p.b), similarity, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Collection) visitEach(ctx context.Context, item uint32, others []uint32, similarity float64, visit func(Pair) error) error {
	for _, other := range others {
		if err := visit(Pair{int(min(item, other)), int(max(item, other) - c.left), similarity}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// planSearches joins by searching, for each set, among the sets before it.
// Those are no larger, which lets the index hold shorter prefixes.
func (c *Collection) planSearches(rule setsim.Rule, filter Filter) (plan, error) {
	const unitSets = 256
	var indexes []*Index
	for side := range 1 + bit(c.twoSided) {
		x, err := c.newIndex(rule, filter, func(size int) int { return rule.Overlap(size, size) },
			func(s uint32) bool { return c.side(s) == side })
		if err != nil {
			return plan{}, err
		}
		indexes = append(indexes, x)
	}
	searchers := make([][2]*Searcher, par.Workers())
	return plan{(c.sets() + unitSets - 1) / unitSets, func(ctx context.Context, worker, unit int, out *sink) {
		for s := uint32(unit * unitSets); int(s) < min((unit+1)*unitSets, c.sets()) && ctx.Err() == nil; s++ {
			other := c.side(s) ^ bit(c.twoSided)
			if searchers[worker][other] == nil {
				searchers[worker][other] = indexes[other].NewSearcher()
			}
			searcher := searchers[worker][other]
			searcher.Candidates = 0
			for _, h := range searcher.find(Query{Tokens: c.set(s)}, rule, s, 0) {
				out.add(h.set, s, int(h.overlap))
			}
			out.Candidates += searcher.Candidates
		}
	}}, nil
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
