package hfq

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/transaction"
)

// Plan is how the tables would answer a query. Making one reads nothing.
type Plan struct {
	Query []string
	// Covered says whether a table holds all of the query's answers.
	Covered bool

	tokens, buckets, candidates int
	pivot                       int
	span                        Span
}

// Work is the cost of a covered plan, in rows read from the store. A candidate
// counts twice, since it must also be cut into tokens.
func (p Plan) Work() int { return p.buckets + 2*p.candidates }

// IndexWork is the least that a stored index costs, in the same unit: it must
// look up each of the query's tokens before it can begin.
func (p Plan) IndexWork() int { return p.tokens }

// Serves reports whether the tables are for searches of this kind.
func (c *Catalogue) Serves(rule setsim.Rule, tokens token.Scheme) bool {
	return c.Len() > 0 && rule.Measure == c.Measure && tokens == c.Tokens && rule.Threshold.Num > 0
}

// Planner plans queries on one goroutine.
type Planner struct {
	c         *Catalogue
	probe     *probe
	threshold float64
	nearest   setsim.Threshold // no pivot that is less similar can cover a query
}

// NewPlanner returns a planner for a rule that the tables serve.
func (c *Catalogue) NewPlanner(rule setsim.Rule) *Planner {
	threshold := rule.Threshold.Float()
	row := sort.Search(int(c.Rows), func(row int) bool {
		span, covered := c.Rows.Span(c.Measure, threshold, float64(row+1)/float64(c.Rows))
		return covered && span.First >= c.lowest
	})
	return &Planner{c, c.probes.Get().(*probe), threshold, c.Rows.from(row)}
}

// Close lets another planner reuse this one's memory.
func (p *Planner) Close() { p.c.probes.Put(p.probe) }

// Plan picks, of the tables that cover a query, the one that is the least work.
func (p *Planner) Plan(query []string) (best Plan) {
	q := p.probe.Encode(query)
	p.probe.Each(q, p.nearest, func(pivots []uint32, similarity float64) {
		span, covered := p.c.Rows.Span(p.c.Measure, p.threshold, similarity)
		for _, pivot := range pivots {
			e := p.c.extents[pivot]
			if !covered || span.First < e.floor {
				continue
			}
			plan := Plan{Query: query, Covered: true, tokens: q.Size(), pivot: int(pivot), span: span}
			for _, n := range e.counts[span.First : span.Last+1] {
				plan.buckets += min(n, 1)
				plan.candidates += n
			}
			if !best.Covered || plan.Work() < best.Work() {
				best = plan
			}
		}
	})
	return best
}

// cells lists the rows that a plan reads.
func (c *Catalogue) cells(p Plan) (cells []cell) {
	for row := p.span.First; row <= p.span.Last; row++ {
		if c.extents[p.pivot].counts[row] > 0 {
			cells = append(cells, cellOf(p.pivot, row))
		}
	}
	return cells
}

// Match is a record that answers a query.
type Match struct {
	Num        uint32
	Similarity float64
}

// Search carries out covered plans that were made for the rule. fetch gives the
// compared values of ascending records. Each query's matches come best first,
// ties to the earlier record: all of them if k is 0, or else the first k.
func (c *Catalogue) Search(ctx context.Context, v *transaction.View, plans []Plan, rule setsim.Rule, k int, fetch func(nums []uint32) (join.Texts, error)) ([][]Match, error) {
	matches := make([][]Match, len(plans))
	rows := map[cell][]uint32{}
	for _, p := range plans {
		for _, at := range c.cells(p) {
			rows[at] = nil
		}
	}
	if len(rows) == 0 {
		return matches, nil
	}
	cells := slices.Sorted(maps.Keys(rows))
	var nums []uint32
	err := v.Buckets.GetMany(bucketstore.Tables, c.keys(cells), func(i int, row []uint32) error {
		if len(row) != c.extents[cells[i].pivot()].counts[cells[i].row()] {
			return c.errRow(cells[i])
		}
		rows[cells[i]], nums = slices.Clone(row), append(nums, row...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(nums)
	nums = slices.Compact(nums)
	texts, err := fetch(nums)
	if err != nil {
		return nil, err
	}
	records, err := join.Load(ctx, c.Tokens, texts)
	if err != nil {
		return nil, err
	}
	encoder := records.NewEncoder()
	for i, p := range plans {
		if p.candidates == 0 {
			continue
		}
		q := encoder.Encode(p.Query)
		for _, at := range c.cells(p) {
			for _, num := range rows[at] {
				item, _ := slices.BinarySearch(nums, num)
				set := records.Tokens(item)
				if overlap, ok := setsim.Verify(q.Tokens, set, rule.Overlap(q.Size(), len(set))); ok {
					matches[i] = append(matches[i], Match{num, rule.Measure.Similarity(overlap, q.Size(), len(set))})
				}
			}
		}
		slices.SortFunc(matches[i], func(a, b Match) int {
			return cmp.Or(cmp.Compare(b.Similarity, a.Similarity), cmp.Compare(a.Num, b.Num))
		})
		if k > 0 {
			matches[i] = matches[i][:min(k, len(matches[i]))]
		}
	}
	return matches, nil
}
