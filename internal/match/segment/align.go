package segment

import (
	"cmp"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/normalize"
)

// Two columns of different layouts are aligned if they have the same specific kind,
// such as e-mail, or if they agree in anchors: pairs of rows, one from each layout,
// that share a rare name or e-mail address. Common values alone would align any two
// columns of small numbers.

const (
	maxAnchors = 400
	// minAlignmentScore is reached by a specific kind, or by agreement in this fraction of the anchors.
	minAlignmentScore = 0.25
)

// indexAnchorKeys fills l.rowsByKey, once.
func (t *table) indexAnchorKeys(l *layout) {
	if l.rowsByKey != nil {
		return
	}
	l.rowsByKey = map[uint64][]int{}
	for i, row := range l.rows {
		for _, key := range t.computeAnchorKeys(l, row) {
			l.rowsByKey[key] = append(l.rowsByKey[key], i)
		}
	}
}

// computeAnchorKeys returns a hash of the words of the row's name in any order,
// and one of each e-mail address.
func (t *table) computeAnchorKeys(l *layout, row match.Row) (keys []uint64) {
	var name uint64
	for word := range t.scanSubjectWords(l, row) {
		name += word
	}
	if name != 0 {
		keys = append(keys, name)
	}
	for _, column := range l.columns {
		if l.schema.Columns[column].Kind == match.Email {
			if t.scanner.Scan(normalize.ValueAt(row, column)); len(t.scanner.Segments) > 2 {
				keys = append(keys, normalize.Hash64(t.scanner.Plain))
			}
		}
	}
	return keys
}

// findAnchors returns up to maxAnchors pairs of a row of a and a row of b.
func (t *table) findAnchors(a, b *layout) (anchors [][2]match.Row) {
	const maxRowsPerKey = 4
	t.indexAnchorKeys(a)
	for _, row := range b.rows {
		for _, key := range t.computeAnchorKeys(b, row) {
			if indexes := a.rowsByKey[key]; len(indexes) > 0 && len(indexes) <= maxRowsPerKey {
				anchors = append(anchors, [2]match.Row{a.rows[indexes[0]], row})
				break
			}
		}
		if len(anchors) == maxAnchors {
			break
		}
	}
	return anchors
}

// valueHashes is one value hashed as written and as normalised for its kind. It is zero for a blank.
type valueHashes struct{ plain, normalized uint64 }

func (h valueHashes) equals(other valueHashes) bool {
	return h.plain != 0 && (h.plain == other.plain || h.normalized == other.normalized)
}

// hashAnchors returns the values of each column of l on one side of the anchors.
func hashAnchors(l *layout, anchors [][2]match.Row, side int) map[int][]valueHashes {
	profiler, hashes := normalize.NewProfiler(&l.schema), map[int][]valueHashes{}
	for _, column := range l.columns {
		hashes[column] = make([]valueHashes, len(anchors))
		for i, anchor := range anchors {
			if normalized := profiler.HashValue(column, normalize.ValueAt(anchor[side], column)); normalized != 0 {
				profiler.Scan(normalize.ValueAt(anchor[side], column))
				hashes[column][i] = valueHashes{normalize.Hash64(profiler.Plain) | 1, normalized}
			}
		}
	}
	return hashes
}

// measureAgreement returns by how much two columns agree more often within an anchor
// than between two anchors, from 0 to 1, and the number of anchors that fill both.
func measureAgreement(a, b []valueHashes) (agreement float64, filledCount int) {
	excess := 0
	for i := range a {
		if a[i].plain == 0 || b[i].plain == 0 {
			continue
		}
		if filledCount++; a[i].equals(b[i]) {
			excess++
		}
		if len(a) > 1 && a[i].equals(b[(i+1)%len(a)]) {
			excess--
		}
	}
	if excess < min(2, len(a)) {
		return 0, filledCount
	}
	return float64(excess) / float64(max(filledCount, 1)), filledCount
}

// findSpecificKind returns the kind of a column of l if any two columns of that kind hold the same attribute, or "".
func (g *group) findSpecificKind(l *layout, column int) match.Kind {
	switch kind, field := l.schema.Columns[column].Kind, &l.schema.Fields[column]; {
	case slices.Contains(g.FullNames, column):
		return match.FullName
	case slices.Contains(l.subject, column), kind == match.Email, kind == match.Phone, kind == match.Address, kind == match.Postcode, kind == match.Gender:
		return kind
	case field.Role == normalize.RoleBirth && field.Unit == normalize.UnitPlain && len(l.schema.BirthColumns) == 0 && l.hasWholeDates(column):
		return match.Date
	}
	return ""
}

// hasWholeDates tells a column of dates from one of their years or months.
func (l *layout) hasWholeDates(column int) bool {
	return slices.ContainsFunc(l.rows, func(row match.Row) bool {
		value := normalize.ValueAt(row, column)
		return len(value) >= len("1/2/06") && strings.ContainsAny(value, digits)
	})
}

// scoreAlignment returns the evidence that column m.From of b holds what column m.To of a does.
func (g *group) scoreAlignment(a, b *layout, m move, agreement float64, filledCount int) float64 {
	const minAnchorsToReject = 20
	to, from := &a.schema.Columns[m.To], &b.schema.Columns[m.From]
	kind, otherKind := g.findSpecificKind(a, m.To), g.findSpecificKind(b, m.From)
	isNamePart := func(l *layout, column int) bool {
		return slices.Contains(l.subject, column) || slices.Contains(l.schema.BirthColumns, column)
	}
	switch {
	case to.Veto || from.Veto || to.Kind == match.Noise || from.Kind == match.Noise, from.Declared && from.Kind != to.Kind, to.FamilyFirst != from.FamilyFirst:
		return 0
	case kind == "" || kind != otherKind:
		if isNamePart(a, m.To) && isNamePart(b, m.From) && to.Kind != from.Kind {
			return 0
		}
		return agreement
	case kind == match.Postcode && filledCount >= minAnchorsToReject && agreement < 0.05: // any five digits look like a postcode
		return 0
	}
	return minAlignmentScore + agreement
}

// alignColumns sets g.FullNames and g.Mapping.Moves. The columns of each layout are aligned with those of earlier ones.
func (t *table) alignColumns(g *group) {
	if slices.ContainsFunc(g.layouts, func(l *layout) bool { return l.isPerson }) {
		for _, l := range g.layouts {
			if !l.isPerson && len(l.subject) > 0 && t.columns[l.subject[0]].Kind == "" && t.hasPersonalNames(l) {
				g.FullNames = unite(g.FullNames, l.subject)
			}
		}
	}
	var earlierColumns []int
	for i, l := range g.layouts {
		for _, m := range t.rankMoves(g, g.layouts[:i], l, earlierColumns) {
			m.To = g.Mapping.findTarget(m.To)
			conflicts := func(other move) bool {
				return other.From == m.From || other.To == m.To && !t.areDisjoint(other.From, m.From)
			}
			if t.areDisjoint(m.From, m.To) && !slices.ContainsFunc(g.Mapping.Moves, conflicts) {
				g.Mapping.Moves = append(g.Mapping.Moves, m)
			}
		}
		earlierColumns = unite(earlierColumns, l.columns)
	}
}

// rankMoves returns the plausible moves from the new columns of b to the columns of earlier layouts, best first.
func (t *table) rankMoves(g *group, earlier []*layout, b *layout, earlierColumns []int) (moves []move) {
	scores := map[move]float64{}
	for _, a := range earlier {
		anchors := t.findAnchors(a, b)
		left, right := hashAnchors(a, anchors, 0), hashAnchors(b, anchors, 1)
		for _, from := range b.columns {
			if slices.Contains(earlierColumns, from) {
				continue
			}
			for _, to := range a.columns {
				m := move{From: from, To: to}
				agreement, filledCount := measureAgreement(left[to], right[from])
				if score := g.scoreAlignment(a, b, m, agreement, filledCount); score >= minAlignmentScore {
					if scores[m] == 0 {
						moves = append(moves, m)
					}
					scores[m] = max(scores[m], score)
				}
			}
		}
	}
	slices.SortStableFunc(moves, func(x, y move) int { return cmp.Compare(scores[y], scores[x]) })
	return moves
}
