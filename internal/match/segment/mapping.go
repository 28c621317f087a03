package segment

import (
	"slices"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/normalize"
)

// mapping rewrites the rows of a group to common columns and forms. Its steps apply in the order of its fields.
type mapping struct {
	// DayFirst lists the dates that are rewritten with the month first.
	DayFirst []dateSource
	Moves    []move
	// Address is nil unless one-line addresses are split.
	Address *addressColumns
}

// move reads the value of column From as that of column To, if To is blank.
type move struct{ From, To int }

func (m *mapping) isIdentity() bool {
	return len(m.DayFirst) == 0 && len(m.Moves) == 0 && m.Address == nil
}

// findTarget returns the column that column is read as.
func (m *mapping) findTarget(column int) int {
	if index := slices.IndexFunc(m.Moves, func(mv move) bool { return mv.From == column }); index >= 0 {
		return m.Moves[index].To
	}
	return column
}

// listColumns returns every column index that m refers to.
func (m *mapping) listColumns() (columns []int) {
	for _, d := range m.DayFirst {
		columns = append(columns, d.Column)
	}
	for _, mv := range m.Moves {
		columns = append(columns, mv.From, mv.To)
	}
	if a := m.Address; a != nil {
		columns = append(columns, a.Street, max(a.Town, 0), max(a.Postcode, 0))
	}
	return columns
}

// mapper applies mappings. It is scratch space for one goroutine.
type mapper struct {
	values  []string
	scanner normalize.Scanner
}

// apply returns the rewritten row, which is valid until the next call.
func (mp *mapper) apply(m *mapping, row match.Row) match.Row {
	if m.isIdentity() {
		return row
	}
	mp.values = append(mp.values[:0], row.Values...)
	row.Values = mp.values
	for _, d := range m.DayFirst {
		if value := normalize.ValueAt(row, d.Column); value != "" && (d.AnySource || d.Source == row.Source) {
			mp.set(&row, d.Column, swapDayAndMonth(value))
		}
	}
	for _, mv := range m.Moves {
		if value := normalize.ValueAt(row, mv.From); value != "" && normalize.ValueAt(row, mv.To) == "" {
			mp.set(&row, mv.To, value)
			mp.set(&row, mv.From, "")
		}
	}
	if a := m.Address; a != nil && a.isOneLine(row) {
		parts := splitAddress(&mp.scanner, normalize.ValueAt(row, a.Street))
		mp.set(&row, a.Street, parts.street)
		mp.set(&row, a.Town, parts.town)
		mp.set(&row, a.Postcode, parts.postcode)
	}
	return row
}

// set assigns a value of row, whose values are mp.values. It ignores a negative column.
func (mp *mapper) set(row *match.Row, column int, value string) {
	for len(mp.values) <= column {
		mp.values = append(mp.values, "")
	}
	if row.Values = mp.values; column >= 0 {
		row.Values[column] = value
	}
}
