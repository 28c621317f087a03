package hfq

// DBSM merges the two most similar cores of a cluster into their shared tokens,
// again and again, whenever their friends then have no more candidates.
//
// Building and querying a table for every pair would take hours. But a query's
// candidates are a sum of row counts, and the counts that matter are those of
// the top rows, which one indexed search gives. A merge that takes a friend out
// of coverage needs no counts, and one that is already too dear in the top rows
// needs none of the lower. Finally a core whose nearest partners all failed it
// stops asking, since further ones share still fewer of its tokens.

import (
	"container/heap"
	"context"
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/setsim"
)

func (d *Data) mergeClusters(ctx context.Context, g *graph, clusters [][]*core, o Options) ([]*core, error) {
	searchers := make([]*join.Searcher, par.Workers())
	err := par.Ranges(len(clusters), 1, func(worker, i, _ int) (err error) {
		if searchers[worker] == nil {
			searchers[worker] = d.index.NewSearcher()
		}
		m := merger{Data: d, graph: g, Options: o, threshold: o.Threshold.Float(), searcher: searchers[worker], tables: map[string]*sketch{}}
		clusters[i], err = m.run(ctx, clusters[i])
		return err
	})
	return g.byNewQueries(slices.Concat(clusters...), o.Lean), err
}

// merger merges the cores of one cluster.
type merger struct {
	*Data
	*graph
	Options
	threshold float64
	searcher  *join.Searcher
	tables    map[string]*sketch // by pivot
	live      []*node
}

// sketch is a table's row counts from the floor row up. Those below are 0.
type sketch struct {
	floor  int
	counts Counts
}

// node is a core while merging goes on.
type node struct {
	*core
	signature [2]uint64
	merged    bool
	refused   []*node
}

// offer is a node's most similar partner at the time.
type offer struct {
	from, to   *node
	similarity float64
}

func (m *merger) run(ctx context.Context, cores []*core) ([]*core, error) {
	for _, c := range cores {
		m.add(c)
	}
	offers := &queue[offer]{before: func(a, b offer) bool { return a.similarity > b.similarity }}
	for _, n := range m.live {
		m.offer(offers, n)
	}
	for offers.Len() > 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		o := heap.Pop(offers).(offer)
		a, b := o.from, o.to
		if !a.merged && !b.merged && !slices.Contains(a.refused, b) {
			if c := m.merge(a.core, b.core); c != nil {
				a.merged, b.merged = true, true
				m.live = slices.DeleteFunc(m.live, func(n *node) bool { return n.merged })
				a = m.add(c)
			} else {
				a.refused, b.refused = append(a.refused, b), append(b.refused, a)
			}
		}
		m.offer(offers, a)
	}
	cores = nil
	for _, n := range m.live {
		cores = append(cores, n.core)
	}
	return cores, nil
}

func (m *merger) add(c *core) *node {
	n := &node{core: c}
	setsim.WideSignature(n.signature[:], c.tokens)
	m.live = append(m.live, n)
	return n
}

// offer queues the node's best partner that shares a token and has not refused.
func (m *merger) offer(offers *queue[offer], n *node) {
	if n.merged || m.Patience > 0 && len(n.refused) >= m.Patience {
		return
	}
	best := offer{from: n}
	for _, other := range m.live {
		a, b := len(n.tokens), len(other.tokens)
		most := min(a, b, setsim.WideOverlapBound(n.signature[:], other.signature[:], a, b))
		if other == n || m.measure.Similarity(most, a, b) <= best.similarity {
			continue
		}
		if s := similarity(m.measure, n.tokens, other.tokens); s > best.similarity && !slices.Contains(n.refused, other) {
			best.to, best.similarity = other, s
		}
	}
	if best.to != nil {
		heap.Push(offers, best)
	}
}

// demand is the number of past queries that read each span of a table.
type demand map[Span]int

// merge returns the merge of two cores if it pays, or else nil.
func (m *merger) merge(a, b *core) *core {
	merged := &core{circle: a.circle.Union(b.circle)}
	for _, t := range a.tokens {
		if _, shared := slices.BinarySearch(b.tokens, t); shared {
			merged.tokens = append(merged.tokens, t)
		}
	}
	// A friend of both counts once, under the core that a search would pick.
	onA, onB, onMerged := demand{}, demand{}, demand{}
	for i := range merged.circle.EachSet() {
		query, repeats := m.sets[i], m.repeats[i]
		merged.queries += repeats
		on, toA, toB := onA, similarity(m.measure, query, a.tokens), similarity(m.measure, query, b.tokens)
		if toB > toA {
			on = onB
		}
		before, wasCovered := m.Rows.Span(m.measure, m.threshold, max(toA, toB))
		after, covered := m.Rows.Span(m.measure, m.threshold, similarity(m.measure, query, merged.tokens))
		if wasCovered && !covered {
			return nil
		}
		if wasCovered {
			on[before] += repeats
			onMerged[after] += repeats
		}
	}
	apart := m.candidates(a.tokens, onA, math.MaxInt) + m.candidates(b.tokens, onB, math.MaxInt)
	if m.candidates(merged.tokens, onMerged, apart) > apart {
		return nil
	}
	return merged
}

// candidates is the total of a demand on a pivot's table, or some number above
// limit if the total is.
func (m *merger) candidates(pivot []uint32, d demand, limit int) int {
	name := string(codec.AppendGaps(nil, pivot))
	table := m.tables[name]
	if table == nil {
		table = &sketch{int(m.Rows), make(Counts, m.Rows)}
		m.tables[name] = table
	}
	lowest := int(m.Rows)
	for span := range d {
		lowest = min(lowest, span.First)
	}
	for {
		total := 0
		for span, queries := range d {
			total += queries * table.counts.In(span)
		}
		if table.floor <= lowest || total > limit {
			return total
		}
		// Each lower row costs far more to count, so go down in steps.
		if table.floor = min(table.floor*2/3, int(m.Rows)/3); table.floor < lowest || limit == math.MaxInt {
			table.floor = lowest
		}
		clear(table.counts)
		m.eachRow(m.searcher, pivot, m.Rows, table.floor, func(row int, items []uint32) { table.counts[row] += len(items) })
	}
}

// byNewQueries puts first the core that stands for the most queries that no
// earlier one does, so that any prefix of the list covers as much as it can.
func (g *graph) byNewQueries(cores []*core, lean bool) []*core {
	type entry struct {
		*core
		gain int // as last counted; it can only have fallen
	}
	waiting := &queue[entry]{before: func(a, b entry) bool {
		return a.gain > b.gain || a.gain == b.gain && a.queries > b.queries
	}}
	for _, c := range cores {
		heap.Push(waiting, entry{c, c.queries})
	}
	served := bitset.New(uint(len(g.sets)))
	cores = cores[:0]
	for waiting.Len() > 0 {
		e := heap.Pop(waiting).(entry)
		if gain := g.weigh(e.circle.Difference(served)); gain < e.gain {
			heap.Push(waiting, entry{e.core, gain})
		} else if gain > 0 || !lean {
			cores = append(cores, e.core)
			served.InPlaceUnion(e.circle)
		}
	}
	return cores
}

// queue adapts a slice to container/heap.
type queue[T any] struct {
	items  []T
	before func(a, b T) bool
}

func (q *queue[T]) Len() int           { return len(q.items) }
func (q *queue[T]) Less(i, j int) bool { return q.before(q.items[i], q.items[j]) }
func (q *queue[T]) Swap(i, j int)      { q.items[i], q.items[j] = q.items[j], q.items[i] }
func (q *queue[T]) Push(item any)      { q.items = append(q.items, item.(T)) }
func (q *queue[T]) Pop() any {
	last := q.items[len(q.items)-1]
	q.items = q.items[:len(q.items)-1]
	return last
}
