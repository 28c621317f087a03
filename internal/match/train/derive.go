package train

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/bench/synth"
)

// Real tables alone teach that a clean table has no duplicates. These functions
// derive tables in which cleanliness, size, width and the rate of duplicates
// vary independently.

// selectRows returns the table with only the rows at these indexes, in their order.
func selectRows(t *synth.Table, indexes []int) synth.Table {
	s := synth.Table{Name: t.Name, Columns: t.Columns, LinkOnly: t.LinkOnly}
	for _, i := range indexes {
		if s.Rows, s.Entity = append(s.Rows, t.Rows[i]), append(s.Entity, t.Entity[i]); t.Source != nil {
			s.Source = append(s.Source, t.Source[i])
		}
	}
	return s
}

// groupByEntity lists the row indexes of each entity, in order of first appearance.
func groupByEntity(t *synth.Table) (groups [][]int) {
	indexOf := map[int]int{}
	for i, entity := range t.Entity {
		if _, known := indexOf[entity]; !known {
			indexOf[entity], groups = len(groups), append(groups, nil)
		}
		groups[indexOf[entity]] = append(groups[indexOf[entity]], i)
	}
	return groups
}

func shuffle[T any](items []T, random *rand.Rand) []T {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

// sampleEntities keeps whole entities, up to about rowCount rows. It takes them
// in runs of runLength that are adjacent when sorted by sortColumn, since a
// uniform sample would lose the hard negatives.
func sampleEntities(t *synth.Table, rowCount, sortColumn, runLength int, random *rand.Rand) synth.Table {
	groups := groupByEntity(t)
	slices.SortStableFunc(groups, func(a, b []int) int {
		x, y := t.Rows[a[0]], t.Rows[b[0]]
		if order := strings.Compare(x[sortColumn], y[sortColumn]); order != 0 {
			return order
		}
		return slices.Compare(x, y)
	})
	var indexes []int
	for _, run := range shuffle(slices.Collect(slices.Chunk(groups, runLength)), random) {
		for _, group := range run {
			if len(indexes) < rowCount {
				indexes = append(indexes, group[:min(len(group), max(rowCount/4, 2))]...)
			}
		}
	}
	return selectRows(t, shuffle(indexes, random))
}

// Thin keeps one row of each entity, and a second row of so many that they are
// duplicateRate of the entities, but at least minDuplicates.
func Thin(t *synth.Table, duplicateRate float64, minDuplicates int, random *rand.Rand) synth.Table {
	groups := shuffle(groupByEntity(t), random)
	remaining := max(int(duplicateRate*float64(len(groups))), minDuplicates)
	var indexes []int
	for _, group := range groups {
		indexes = append(indexes, shuffle(group, random)[0])
		if len(group) > 1 && remaining > 0 {
			indexes, remaining = append(indexes, group[1]), remaining-1
		}
	}
	return selectRows(t, shuffle(indexes, random))
}

// dropColumns removes each column with probability rate, but not keptColumn. A
// row that then equals a row of another entity is removed.
func dropColumns(t *synth.Table, keptColumn int, rate float64, random *rand.Rand) synth.Table {
	var kept []int
	for i := range t.Columns {
		if i == keptColumn || random.Float64() >= rate {
			kept = append(kept, i)
		}
	}
	project := func(values []string) (projected []string) {
		for _, i := range kept {
			projected = append(projected, values[i])
		}
		return projected
	}
	narrow := *t
	narrow.Columns, narrow.Rows = project(t.Columns), nil
	var indexes []int
	entityOf := map[string]int{}
	for i, row := range t.Rows {
		narrow.Rows = append(narrow.Rows, project(row))
		key := strings.ToLower(strings.Join(narrow.Rows[i], "\x00"))
		if entity, known := entityOf[key]; !known || entity == t.Entity[i] {
			entityOf[key], indexes = t.Entity[i], append(indexes, i)
		}
	}
	return selectRows(&narrow, indexes)
}

// withoutSources returns the table as one list.
func withoutSources(t synth.Table) synth.Table {
	t.Source, t.LinkOnly = nil, false
	return t
}

// makeCatalogue expands each entity into up to eight variants, which are other
// entities. They differ only in one or two of its attributes, or in a word of the subject.
func makeCatalogue(t *synth.Table, rowCount, subjectColumn int, random *rand.Rand) synth.Table {
	drawValue := func(column int) string { return t.Rows[random.IntN(len(t.Rows))][column] }
	varied := random.Perm(len(t.Columns))[:min(len(t.Columns), 1+random.IntN(3))]
	var words []string
	for range 4 + random.IntN(20) {
		if fields := strings.Fields(drawValue(subjectColumn)); len(fields) > 0 {
			words = append(words, fields[random.IntN(len(fields))])
		}
	}
	catalogue, seen := synth.Table{Name: t.Name, Columns: t.Columns}, map[string]bool{}
	for _, group := range shuffle(groupByEntity(t), random) {
		base := t.Rows[group[0]]
		for k := range 1 + random.IntN(8) {
			row := slices.Clone(base)
			for _, column := range shuffle(varied, random)[:min(len(varied), 1+random.IntN(4)/3)] {
				if column == subjectColumn && len(words) > 0 {
					row[column] += " " + words[random.IntN(len(words))]
				} else if value := drawValue(column); k > 0 && value != "" && row[column] != "" {
					row[column] = value
				}
			}
			if key := strings.ToLower(strings.Join(row, "\x00")); !seen[key] && len(catalogue.Rows) < rowCount {
				seen[key], catalogue.Rows, catalogue.Entity = true, append(catalogue.Rows, row), append(catalogue.Entity, len(catalogue.Rows))
			}
		}
	}
	return catalogue
}

// degradeColumns makes some columns other than keptColumn useless, by shuffling
// their values among the rows, and others sparse.
func degradeColumns(t synth.Table, keptColumn int, random *rand.Rand) synth.Table {
	rows := t.Rows
	t.Rows = make([][]string, len(rows))
	for i := range rows {
		t.Rows[i] = slices.Clone(rows[i])
	}
	for column := range t.Columns {
		action, blankRate := random.IntN(3), 0.7*random.Float64()
		for i, j := range random.Perm(len(rows)) {
			switch {
			case column == keptColumn:
			case action == 0:
				t.Rows[i][column] = rows[j][column]
			case action == 1 && random.Float64() < blankRate:
				t.Rows[i][column] = ""
			}
		}
	}
	return t
}
