package segment

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/schema"
)

const (
	// A table with more layouts or filled columns than these is sparse, and is not divided.
	maxLayouts, maxLayoutColumns = 32, 512
	// maxInferenceRows is the number of a layout's rows from which its schema is inferred.
	maxInferenceRows = 600
)

// table is the sample from which a plan is made.
type table struct {
	columns  []match.Column
	rows     []match.Row
	linkOnly bool
	// sampleRate is the fraction of the store that rows holds.
	sampleRate float64
	// filled has, for each column, the indexes of the rows with a value. It is empty for an ignored column.
	filled  []*bitset.BitSet
	scanner normalize.Scanner
}

func newTable(in match.Input, rows []match.Row) *table {
	t := &table{columns: in.Columns, rows: rows, linkOnly: in.LinkOnly, sampleRate: computeSampleRate(in)}
	for range in.Columns {
		t.filled = append(t.filled, new(bitset.BitSet))
	}
	for i, row := range rows {
		for column, value := range row.Values[:min(len(row.Values), len(in.Columns))] {
			if value != "" && !in.Columns[column].Ignore {
				t.filled[column].Set(uint(i))
			}
		}
	}
	return t
}

func computeSampleRate(in match.Input) float64 {
	return float64(max(len(in.Sample), 1)) / float64(max(in.Total, len(in.Sample), 1))
}

// areDisjoint reports whether almost no row fills both columns.
func (t *table) areDisjoint(a, b int) bool {
	return 200*t.filled[a].IntersectionCardinality(t.filled[b]) < min(t.filled[a].Count(), t.filled[b].Count())
}

// findExclusions returns, for each of columns, the others that it is disjoint from
// by more than chance.
func (t *table) findExclusions(columns []int) map[int][]int {
	const minExpectedRows = 2
	sources := map[int]*bitset.BitSet{}
	sourcesOf := func(column int) *bitset.BitSet {
		if sources[column] == nil {
			sources[column] = new(bitset.BitSet)
			for i := range t.filled[column].EachSet() {
				sources[column].Set(uint(t.rows[i].Source))
			}
		}
		return sources[column]
	}
	exclusions := map[int][]int{}
	for i, a := range columns {
		for _, b := range columns[:i] {
			if !t.areDisjoint(a, b) {
				continue
			}
			expectedRows := int(t.filled[a].Count()) * int(t.filled[b].Count()) / len(t.rows)
			if expectedRows >= minExpectedRows || sourcesOf(a).IntersectionCardinality(sourcesOf(b)) == 0 {
				exclusions[a], exclusions[b] = append(exclusions[a], b), append(exclusions[b], a)
			}
		}
	}
	return exclusions
}

// layout is a set of columns of which no two exclude each other, and the rows that fill only those.
type layout struct {
	columns []int // ascending
	rows    []match.Row
	// schema is inferred from these rows alone, and is indexed by the columns of the table.
	schema normalize.Schema
	// subject lists the columns that name the entity.
	subject  []int
	isPerson bool
	// rowsByKey lists the indexes of the rows with each anchor key; see table.indexAnchorKeys.
	rowsByKey map[uint64][]int
}

// findLayouts returns the layouts of the table, by descending row count. There is at least one.
func (t *table) findLayouts() ([]*layout, error) {
	var columns []int
	for column, rows := range t.filled {
		if rows.Any() {
			columns = append(columns, column)
		}
	}
	var layouts []*layout
	if len(columns) <= maxLayoutColumns {
		layouts = t.partitionRows(columns)
	}
	if len(layouts) < 2 {
		layouts = []*layout{{columns: columns, rows: t.rows}}
	}
	slices.SortStableFunc(layouts, func(a, b *layout) int { return len(b.rows) - len(a.rows) })
	for _, l := range layouts {
		if err := t.inferSchema(l); err != nil {
			return nil, err
		}
	}
	return layouts, nil
}

// partitionRows adds each pattern of filled columns, widest first, to the first layout
// that excludes none of them. It returns nil if the table has one layout or too many.
func (t *table) partitionRows(columns []int) []*layout {
	exclusions := t.findExclusions(columns)
	if len(exclusions) == 0 {
		return nil
	}
	type pattern struct {
		columns  []int
		rowCount int
		layout   *layout
	}
	patterns, patternOfRow := map[string]*pattern{}, make([]*pattern, len(t.rows))
	key := make([]byte, len(columns))
	for i, row := range t.rows {
		isBlank := func(column int) bool { return normalize.ValueAt(row, column) == "" }
		for k, column := range columns {
			if key[k] = 1; isBlank(column) {
				key[k] = 0
			}
		}
		if patterns[string(key)] == nil {
			patterns[string(key)] = &pattern{columns: slices.DeleteFunc(slices.Clone(columns), isBlank)}
		}
		patternOfRow[i] = patterns[string(key)]
		patternOfRow[i].rowCount++
	}
	var layouts []*layout
	for _, p := range slices.SortedFunc(maps.Values(patterns), func(a, b *pattern) int {
		return cmp.Or(len(b.columns)-len(a.columns), b.rowCount-a.rowCount, slices.Compare(a.columns, b.columns))
	}) {
		var excluded []int
		for _, column := range p.columns {
			excluded = append(excluded, exclusions[column]...)
		}
		if countCommon(excluded, p.columns) > 0 { // one of the few rows that areDisjoint tolerates
			continue
		}
		index := slices.IndexFunc(layouts, func(l *layout) bool { return countCommon(excluded, l.columns) == 0 })
		if index < 0 {
			if index, layouts = len(layouts), append(layouts, new(layout)); len(layouts) > maxLayouts {
				return nil
			}
		}
		p.layout = layouts[index]
		p.layout.columns = unite(p.layout.columns, p.columns)
	}
	for i, p := range patternOfRow {
		if p.layout != nil {
			p.layout.rows = append(p.layout.rows, t.rows[i])
		}
	}
	return layouts
}

// inferSchema sets the schema and the subject of l.
func (t *table) inferSchema(l *layout) error {
	l.schema.RowCount = int(float64(len(l.rows)) / t.sampleRate)
	if err := schema.Infer(&l.schema, keepColumns(t.columns, l.columns), l.rows[:min(len(l.rows), maxInferenceRows)]); err != nil {
		return err
	}
	for _, column := range l.schema.PersonColumns {
		if l.schema.Columns[column].Kind != match.Category {
			l.subject, l.isPerson = append(l.subject, column), true
		}
	}
	if index := slices.IndexFunc(l.columns, func(column int) bool { return l.schema.Columns[column].Kind == match.Name }); index >= 0 && !l.isPerson {
		l.subject = []int{l.columns[index]}
	}
	return nil
}

// keepColumns returns a copy of all in which the columns outside kept, which is
// ascending, are ignored and have no header or kind to influence inference.
func keepColumns(all []match.Column, kept []int) []match.Column {
	columns := slices.Clone(all)
	for i, c := range all {
		if _, isKept := slices.BinarySearch(kept, i); !isKept {
			columns[i] = match.Column{Ignore: true, Veto: c.Veto}
		}
	}
	return columns
}

// countCommon counts the items of a that are in b, which is ascending.
func countCommon(a, b []int) (count int) {
	for _, item := range a {
		if _, found := slices.BinarySearch(b, item); found {
			count++
		}
	}
	return count
}

// unite returns the distinct items of a and b, ascending.
func unite(a, b []int) []int {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
