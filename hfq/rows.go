// Package hfq speeds up searches that resemble a few high-frequency queries.
//
// The similarity table of such a query, its pivot, sorts the records into rows
// by their similarity to it. A new query's own similarity to the pivot then
// bounds the rows in which its answers can lie, by the triangle inequality.
//
// Rows has that arithmetic and Choose picks the pivots from past queries.
// Catalogue keeps tables in a store, and Memory keeps them for experiments.
package hfq

import (
	"math"

	"github.com/erdb/erdb/internal/sets/setsim"
)

// Rows is the number of rows in a table. Row i holds the similarities above
// i/Rows and up to (i+1)/Rows, so a similarity of 0 has no row.
type Rows int

// DefaultRows is the usual number of rows, and MaxRows the most.
const (
	DefaultRows Rows = 100
	MaxRows     Rows = 1000
)

// Of is the row of a similarity above 0. It never falls as the similarity
// grows, which is all that exactness needs of it.
func (r Rows) Of(similarity float64) int {
	// The allowance keeps a boundary such as 7/100 in its row despite rounding.
	// The conversion forbids a fused multiply, whose result varies by processor.
	return min(max(int(math.Ceil(float64(similarity*float64(r))-1e-9))-1, 0), int(r)-1)
}

// from is a threshold that admits every similarity in the given row or above.
func (r Rows) from(row int) setsim.Threshold {
	return setsim.Threshold{Num: uint64(row), Den: uint64(r)}
}

// Span is the rows from First to Last, both included.
type Span struct{ First, Last int }

// Span gives the rows that hold every answer to a query with the given
// similarity to the pivot. The query is out of coverage, and covered is false,
// when an answer might share nothing with the pivot.
func (r Rows) Span(m setsim.Measure, threshold, similarity float64) (_ Span, covered bool) {
	lo, hi := Bounds(m, threshold, similarity)
	return Span{r.Of(lo), r.Of(hi)}, lo > 0
}

// Bounds limits the similarity to the pivot of any set that matches a query at
// the threshold, given the query's own similarity to it. It rounds outwards.
func Bounds(m setsim.Measure, threshold, similarity float64) (lo, hi float64) {
	const rounding = 1e-12
	t, f := threshold, similarity
	switch m {
	case setsim.Cosine:
		// Angles obey the triangle inequality. These are the cosines of the sum
		// and the difference of the two.
		sines := math.Sqrt((1 - f*f + 1e-15) * (1 - t*t + 1e-15))
		lo, hi = f*t-sines, f*t+sines
		if f >= t {
			hi = 1
		}
	case setsim.Dice:
		lo, hi = Bounds(setsim.Jaccard, t/(2-t), f/(2-f))
		lo, hi = 2*lo/(1+lo), 2*hi/(1+hi)
	default:
		lo, hi = f-(1-t), f+(1-t)
	}
	return max(lo-rounding, 0), min(hi+rounding, 1)
}

// Counts is the number of records in each row of a table.
type Counts []int

// In is the number of records in a span: the candidates of a query.
func (c Counts) In(s Span) (total int) {
	for _, n := range c[s.First : s.Last+1] {
		total += n
	}
	return total
}
