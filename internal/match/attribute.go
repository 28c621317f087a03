package match

import (
	"cmp"
	"math"
	"slices"

	"github.com/erdb/erdb/internal/match/normalize"
)

// The classifier is not additive, so a column's weight is its Shapley value: the
// mean change in log odds when the column is added to those before it, over
// several orders of the columns. The changes of one order sum to the log odds
// less the prior, and so does their mean.

const (
	// maxAttributionSteps bounds the comparisons in one order of the columns.
	maxAttributionSteps = 32
	// attributionBudget is about the number of comparisons in all orders.
	attributionBudget = 96
)

// columnGroup is columns that are blanked together, as they hold one value.
type columnGroup struct {
	columns []int
	// likelihoodBits is the group's term in the likelihood ratio, and weight its Shapley value.
	likelihoodBits, weight float64
}

// toLogOdds converts a probability to base-2 log odds, within ±30.
func toLogOdds(probability float32) float64 {
	bounded := min(max(float64(probability), 1e-9), 1-1e-9)
	return math.Log2(bounded / (1 - bounded))
}

// attribute sets the weights of groups, which then sum to totalBits less the prior.
// totalBits is the classifier's log odds for the whole rows.
func (w *Worker) attribute(rows [2]Row, groups []columnGroup, totalBits float64) {
	count := len(groups)
	if count == 0 {
		return
	}
	// Columns that share a step, in a wide table, then have similar evidence.
	slices.SortStableFunc(groups, func(a, b columnGroup) int { return cmp.Compare(a.likelihoodBits, b.likelihoodBits) })
	steps := slices.Collect(slices.Chunk(groups, (count+maxAttributionSteps-1)/maxAttributionSteps))
	partial := rows
	for side := range partial {
		partial[side].Values = slices.Clone(rows[side].Values)
	}
	setFilled := func(step []columnGroup, filled bool) {
		for _, g := range step {
			for _, column := range g.columns {
				for side, row := range partial {
					if column >= len(row.Values) {
						continue
					}
					if row.Values[column] = ""; filled {
						row.Values[column] = normalize.ValueAt(rows[side], column)
					}
				}
			}
		}
	}
	// The orders are evenly spaced rotations, each forwards and backwards.
	rotationCount := min(len(steps), max(attributionBudget/(2*len(steps)), 2))
	for rotation := range rotationCount {
		offset := rotation * len(steps) / rotationCount
		order := slices.Concat(steps[offset:], steps[:offset])
		for range 2 {
			setFilled(groups, false)
			previous := float64(w.m.Matches.PriorBits)
			for index, step := range order {
				current := totalBits
				if setFilled(step, true); index < len(order)-1 {
					current = w.computeClassifierBits(partial[0], partial[1])
				}
				for i := range step {
					step[i].weight += (current - previous) / float64(2*rotationCount*len(step))
				}
				previous = current
			}
			slices.Reverse(order)
		}
	}
}

// computeClassifierBits returns the log odds of two rows before any rule or correction. It resets the worker.
func (w *Worker) computeClassifierBits(a, b Row) float64 {
	w.Reset()
	if w.scorer.Compare(w.Profile(a), w.Profile(b)); len(w.scorer.Pair.Outcomes) == 0 {
		return float64(w.m.Matches.PriorBits)
	}
	return toLogOdds(w.scorer.ClassifierProbability(w.scorer.Summarize()))
}
