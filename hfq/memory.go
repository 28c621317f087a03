package hfq

import (
	"context"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/setsim"
)

// Memory is the high-frequency-query filter in its pure form, for experiments:
// every covered query uses its table, however many candidates that gives, and
// the others use AdaptSearch. It serves one goroutine.
type Memory struct {
	data      *Data
	rule      setsim.Rule
	threshold float64
	rows      Rows
	near      setsim.Rule
	pivots    []Pivot
	holders   map[uint32][]int32 // the pivots that have each token
	overlaps  []int              // by pivot, during Route
	tables    [][][]uint32       // by pivot and row: items
	fallback  func([]uint32) Answer
}

// NewMemory returns a filter whose tables are empty until Build. It covers only
// queries whose similarity to a pivot is at least near.
func (d *Data) NewMemory(pivots []Pivot, near, t setsim.Threshold, rows Rows, fallback *join.Index) *Memory {
	m := &Memory{
		data: d, rule: setsim.Rule{Measure: d.measure, Threshold: t}, threshold: t.Float(), rows: rows, pivots: pivots,
		holders: map[uint32][]int32{}, overlaps: make([]int, len(pivots)), tables: make([][][]uint32, len(pivots)),
		near: setsim.Rule{Measure: d.measure, Threshold: near}, fallback: d.Searcher(fallback, t),
	}
	for i, p := range pivots {
		for _, t := range p.Tokens {
			m.holders[t] = append(m.holders[t], int32(i))
		}
	}
	return m
}

// Route is where a query's answers lie.
type Route struct {
	Pivot int // the most similar, or the first of those
	Span
	Covered bool
}

// Route picks the table for a query.
func (m *Memory) Route(query []uint32) Route {
	for _, t := range query {
		for _, i := range m.holders[t] {
			m.overlaps[i]++
		}
	}
	var r Route
	best := 0.0
	for i, overlap := range m.overlaps {
		if overlap > 0 {
			if s := m.rule.Measure.Similarity(overlap, len(query), len(m.pivots[i].Tokens)); s > best {
				r.Pivot, best = i, s
			}
		}
	}
	if best > 0 && m.near.Matches(m.overlaps[r.Pivot], len(query), len(m.pivots[r.Pivot].Tokens)) {
		r.Span, r.Covered = m.rows.Span(m.rule.Measure, m.threshold, best)
	}
	clear(m.overlaps)
	return r
}

// Build fills the rows that the queries will read. Whole tables for thousands
// of pivots would not fit in memory.
func (m *Memory) Build(ctx context.Context, queries [][]uint32) error {
	floors := map[int]int{}
	for _, query := range queries {
		if r := m.Route(query); r.Covered {
			if floor, known := floors[r.Pivot]; !known || r.First < floor {
				floors[r.Pivot] = r.First
			}
		}
	}
	searchers := make([]*join.Searcher, par.Workers())
	return par.Ranges(len(m.pivots), 1, func(worker, i, _ int) error {
		if floor, used := floors[i]; used {
			if searchers[worker] == nil {
				searchers[worker] = m.data.index.NewSearcher()
			}
			table := make([][]uint32, m.rows)
			m.data.eachRow(searchers[worker], m.pivots[i].Tokens, m.rows, floor, func(row int, items []uint32) {
				table[row] = append(table[row], items...)
			})
			m.tables[i] = table
		}
		return ctx.Err()
	})
}

// Answer is the outcome of one search.
type Answer struct {
	Items      []uint32 // the matches, in no order
	Covered    bool
	Candidates int
}

// Searcher returns a function that answers from an index alone, on one goroutine.
func (d *Data) Searcher(index *join.Index, t setsim.Threshold) func(query []uint32) Answer {
	s := index.NewSearcher()
	return func(query []uint32) (a Answer) {
		s.Candidates = 0
		s.Each(d.Query(query), t, func(items []uint32, _ float64) { a.Items = append(a.Items, items...) })
		a.Candidates = int(s.Candidates)
		return a
	}
}

// Search answers one of the queries that Build was given.
func (m *Memory) Search(query []uint32) Answer {
	r := m.Route(query)
	if !r.Covered {
		return m.fallback(query)
	}
	a := Answer{Covered: true}
	for _, items := range m.tables[r.Pivot][r.First : r.Last+1] {
		a.Candidates += len(items)
		for _, item := range items {
			record := m.data.records.Tokens(int(item))
			if setsim.Shares(query, record, m.rule.Overlap(len(query), len(record))) {
				a.Items = append(a.Items, item)
			}
		}
	}
	return a
}
