package hfq

import (
	"slices"

	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/setsim"
)

// Data is the records that tables sort, with an index for any threshold.
//
// A set of tokens given to it ascends and uses the collection's numbers. Those
// from the collection's Vocabulary on stand for tokens that no record has.
type Data struct {
	records *join.Collection
	measure setsim.Measure
	index   *join.Index
}

// NewData indexes the records.
func NewData(records *join.Collection, m setsim.Measure) (*Data, error) {
	index, err := records.NewIndex(setsim.Rule{Measure: m}, join.Auto)
	return &Data{records, m, index}, err
}

// Query is the set as the collection's searchers take it.
func (d *Data) Query(set []uint32) join.Query {
	known, _ := slices.BinarySearch(set, uint32(d.records.Vocabulary()))
	return join.Query{Tokens: set[:known], Unseen: len(set) - known}
}

// eachRow visits the records of a pivot's table from the floor row up, some at
// a time and in no order.
func (d *Data) eachRow(s *join.Searcher, pivot []uint32, rows Rows, floor int, visit func(row int, items []uint32)) {
	s.Each(d.Query(pivot), rows.from(floor), func(items []uint32, similarity float64) {
		if row := rows.Of(similarity); row >= floor {
			visit(row, items)
		}
	})
}

func similarity(m setsim.Measure, a, b []uint32) float64 {
	overlap, _ := setsim.Verify(a, b, 0)
	return m.Similarity(overlap, len(a), len(b))
}
