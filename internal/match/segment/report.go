package segment

import (
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/normalize"
)

// Explain accounts for the score of two rows, column by column. The evidence
// of aligned columns is under the column that they are read as.
func (m *Model) Explain(a, b match.Row) match.Explanation {
	r := router{plan: &m.plan}
	index := r.routePair(a, b)
	if index < 0 {
		return m.explainSeparation(a, b)
	}
	s := m.segments[index]
	e := s.Explain(cloneRow(r.apply(&s.group.Mapping, a)), r.apply(&s.group.Mapping, b))
	for i, c := range m.Columns {
		item := &e.Evidence[i]
		if item.Column = c.Name; s.group.Mapping.findTarget(i) != i {
			item.Left, item.Right = normalize.ValueAt(a, i), normalize.ValueAt(b, i)
			item.Verdict = "read as " + m.Columns[s.group.Mapping.findTarget(i)].Name
		}
	}
	return e
}

// explainSeparation explains two rows that have no segment in common.
func (m *Model) explainSeparation(a, b match.Row) (e match.Explanation) {
	const minLogOdds = -30 // bits
	for i, c := range m.Columns {
		e.Evidence = append(e.Evidence, match.Evidence{Column: c.Name, Left: normalize.ValueAt(a, i), Right: normalize.ValueAt(b, i), Verdict: "not compared"})
	}
	e.Evidence = append(e.Evidence, match.Evidence{Verdict: "other type: the records describe different types of entity", Weight: minLogOdds})
	return e
}

// Describe says what the model believes about each column, in the segment where most rows fill it.
func (m *Model) Describe() []match.ColumnReport {
	reports, maxRows := make([]match.ColumnReport, len(m.Columns)), make([]float64, len(m.Columns))
	filledRows, rowCount := make([]float64, len(m.Columns)), 0
	for index, s := range m.segments {
		rowCount += s.RowCount
		described := s.Describe()
		for i, c := range m.Columns {
			target := s.group.Mapping.findTarget(i)
			report := described[target]
			rows := report.Filled * float64(s.RowCount)
			if filledRows[i] += rows; index > 0 && rows <= maxRows[i] && (report.Ignored || !reports[i].Ignored) {
				continue
			}
			if report.Name, report.Declared = c.Name, c.Kind != ""; target != i {
				report.AlignedWith = m.Columns[target].Name
			}
			if names := s.group.Names; names != nil && names.Column == target {
				report.Note = "holds people and organisations, which are compared separately"
			}
			reports[i], maxRows[i] = report, rows
		}
	}
	if len(m.segments) > 1 {
		for i := range reports {
			reports[i].Filled = filledRows[i] / float64(max(rowCount, 1))
		}
	}
	return reports
}

// DescribeTables says what the model took each segment for.
func (m *Model) DescribeTables() (reports []match.TableReport) {
	for _, s := range m.segments {
		reports = append(reports, s.DescribeTable())
	}
	return reports
}
