package segment

import (
	"iter"
	"slices"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/normalize"
)

// maxGroups bounds the groups of a plan, so that a signature can hold the index of any segment.
const maxGroups = 1 << segmentBits / 2

// minOrganisationRate is the normalize.Schema.OrganisationRate from which a layout is about organisations.
const minOrganisationRate = 0.2

// minReliableRows is the size from which the words of a layout show its type.
const minReliableRows = 50

// group is the layouts that describe one type of entity.
type group struct {
	// Columns, ascending, are those that its rows fill, and Subject those that name the entity.
	Columns, Subject []int
	// FullNames lists the columns of personal names that inference takes for other names.
	FullNames []int
	Mapping   mapping
	// Names is nil unless the group has two segments: people, then organisations.
	Names *nameClassifier

	layouts []*layout // nil after decoding
}

// findGroups returns the groups of the table, largest first. There is at least one.
func (t *table) findGroups() ([]*group, error) {
	layouts, err := t.findLayouts()
	if err != nil {
		return nil, err
	}
	// Each layout joins the first group that has a layout of its type. One with
	// enough rows to be reliable also unites that group with any other such group.
	var groups []*group
	for _, l := range layouts {
		var first *group
		groups = slices.DeleteFunc(groups, func(g *group) bool {
			if first != nil && (len(l.rows) < minReliableRows || len(l.subject) == 0) {
				return false
			}
			if !slices.ContainsFunc(g.layouts, func(other *layout) bool { return t.isSameType(other, l) }) {
				return false
			}
			if first == nil {
				first = g
				return false
			}
			first.layouts = append(first.layouts, g.layouts...)
			return true
		})
		if first == nil {
			first = new(group)
			groups = append(groups, first)
		}
		first.layouts = append(first.layouts, l)
	}
	// Under linkOnly, a group with one source has no matches.
	if len(groups) > maxGroups || t.linkOnly && !slices.ContainsFunc(groups, (*group).hasSeveralSources) {
		groups = []*group{{layouts: layouts}}
	}
	for _, g := range groups {
		for _, l := range g.layouts {
			g.Columns, g.Subject = unite(g.Columns, l.columns), unite(g.Subject, l.subject)
		}
		t.alignColumns(g)
		t.findDateOrders(g)
		t.findAddressColumns(g)
		g.Names = t.learnNames(g)
	}
	return groups, nil
}

func (g *group) hasSeveralSources() bool {
	source := g.layouts[0].rows[0].Source
	return slices.ContainsFunc(g.layouts, func(l *layout) bool {
		return slices.ContainsFunc(l.rows, func(row match.Row) bool { return row.Source != source })
	})
}

// sampleMapped yields the first maxRows rows of each layout after the group's
// mapping. A row's values are valid until the next one is yielded.
func (g *group) sampleMapped(maxRows int) iter.Seq[match.Row] {
	return func(yield func(match.Row) bool) {
		var m mapper
		for _, l := range g.layouts {
			for _, row := range l.rows[:min(len(l.rows), maxRows)] {
				if !yield(m.apply(&g.Mapping, row)) {
					return
				}
			}
		}
	}
}

// isSameType reports whether rows of the two layouts may describe one entity. A
// wrong false loses every match between them, so weak evidence gives true.
func (t *table) isSameType(a, b *layout) bool {
	smallerRowCount := min(len(a.rows), len(b.rows))
	switch {
	case a.isPerson && b.isPerson:
		return true
	case len(a.subject) == 0 || len(b.subject) == 0:
		return 2*countCommon(a.columns, b.columns) >= min(len(a.columns), len(b.columns)) || len(t.findAnchors(a, b)) > 0
	case countCommon(a.subject, unite(b.subject, nil)) > 0:
		return smallerRowCount < minReliableRows || a.isPerson != b.isPerson && hasOrganisations(a, b) || t.measureWordOverlap(a, b) >= 0.1
	case a.isPerson || b.isPerson:
		return t.hasPersonalNames(a) && t.hasPersonalNames(b) ||
			!hasOrganisations(a, b) && float64(len(t.findAnchors(a, b))) >= min(0.1*float64(smallerRowCount)*t.sampleRate, maxAnchors)
	}
	return min(a.schema.OrganisationRate, b.schema.OrganisationRate) >= minOrganisationRate || t.measureWordOverlap(a, b) >= 0.2 ||
		50*len(t.findAnchors(a, b)) >= min(smallerRowCount, maxAnchors)
}

// hasOrganisations reports whether the subject of either layout is often an organisation.
func hasOrganisations(a, b *layout) bool {
	return max(a.schema.OrganisationRate, b.schema.OrganisationRate) >= minOrganisationRate
}

// hasPersonalNames reports whether the subject of l is often a person, whatever its header says.
func (t *table) hasPersonalNames(l *layout) bool {
	if l.isPerson {
		return true
	}
	rows, personCount := l.rows[:min(len(l.rows), maxInferenceRows)], 0
	for _, row := range rows {
		if classifyName(&t.scanner, normalize.ValueAt(row, l.subject[0]), nil) == person {
			personCount++
		}
	}
	return 4*personCount >= len(rows)
}

// scanSubjectWords yields the hash of each word in the name of a row, except initials.
func (t *table) scanSubjectWords(l *layout, row match.Row) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, column := range l.subject {
			if l.schema.Columns[column].Kind == match.MiddleName {
				continue
			}
			t.scanner.Scan(normalize.ValueAt(row, column))
			for _, word := range t.scanner.Segments {
				if word.End-word.Offset > 1 && !yield(normalize.Hash64(t.scanner.Bytes(word))) {
					return
				}
			}
		}
	}
}

// measureWordOverlap returns the fraction of the words in the smaller layout's names that the other's names have.
func (t *table) measureWordOverlap(a, b *layout) float64 {
	const maxRows = 5000
	if len(a.rows) < len(b.rows) {
		a, b = b, a
	}
	words := map[uint64]bool{}
	for _, row := range a.rows[:min(len(a.rows), maxRows)] {
		for word := range t.scanSubjectWords(a, row) {
			words[word] = true
		}
	}
	var wordCount, commonCount float64
	for _, row := range b.rows[:min(len(b.rows), maxInferenceRows)] {
		for word := range t.scanSubjectWords(b, row) {
			if wordCount++; words[word] {
				commonCount++
			}
		}
	}
	return commonCount / max(wordCount, 1)
}
