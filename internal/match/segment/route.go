package segment

import (
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/normalize"
)

// router assigns rows to the segments of a plan. It is scratch space for one goroutine.
type router struct {
	plan *plan
	mapper
	scores, segments []int
}

// route returns the indexes of the row's segments, the most probable first. It
// returns at least one, and the result is valid until the next call.
func (r *router) route(row match.Row) []int {
	r.scores, r.segments = r.scores[:0], r.segments[:0]
	maxScore := 0
	for _, g := range r.plan.Groups {
		score := 2*countFilled(row, g.Columns) + min(countFilled(row, g.Subject), 1)
		r.scores, maxScore = append(r.scores, score), max(maxScore, score)
	}
	first := 0 // the group's first segment
	for i, g := range r.plan.Groups {
		if r.scores[i] == maxScore {
			r.appendSegments(g, first, row)
		}
		if first++; g.Names != nil {
			first++
		}
	}
	return r.segments
}

func (r *router) appendSegments(g *group, first int, row match.Row) {
	class := person
	if g.Names != nil {
		class = g.Names.classify(&r.scanner, r.apply(&g.Mapping, row))
	}
	switch class {
	case person:
		r.segments = append(r.segments, first)
	case probablePerson:
		r.segments = append(r.segments, first, first+1)
	case probableOrganisation:
		r.segments = append(r.segments, first+1, first)
	default:
		r.segments = append(r.segments, first+1)
	}
}

func countFilled(row match.Row, columns []int) (count int) {
	for _, column := range columns {
		if normalize.ValueAt(row, column) != "" {
			count++
		}
	}
	return count
}

// chooseSegment returns the segment that scores a pair, given those of each row, or
// -1. It is symmetric: of several in common it prefers one that is first for both
// rows, and otherwise the last, since organisations' statistics suit any name.
func chooseSegment(a, b []int) int {
	if a[0] == b[0] {
		return a[0]
	}
	chosen := -1
	for _, x := range a {
		for _, y := range b {
			if x == y {
				chosen = max(chosen, x)
			}
		}
	}
	return chosen
}

// routePair returns the segment that scores two rows, or -1.
func (r *router) routePair(a, b match.Row) int {
	return chooseSegment(append([]int(nil), r.route(a)...), r.route(b))
}
