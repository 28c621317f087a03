package match

import (
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/match/classify"
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// Explain accounts for the score of two rows. The evidence has an item for each
// column, and then one with no column for the rule that changed the score, if any,
// and one for the correction, if any.
func (m *Model) Explain(a, b Row) Explanation {
	w := m.NewWorker()
	w.scorer.Compare(w.Profile(a), w.Profile(b))
	summary := w.scorer.Summarize()
	uncorrected, probability := w.scorer.UncorrectedProbability(summary), w.scorer.Probability(summary, classify.HeadDirect)
	rule, hasOutcomes := w.scorer.LastRule(), len(w.scorer.Pair.Outcomes) > 0
	e := Explanation{Probability: float64(probability), Prior: float64(m.Matches.PriorBits)}
	var compared []int
	e.Evidence, compared = w.listEvidence(a, b)
	groups, classifierBits := w.groupColumns(e.Evidence, compared), w.computeClassifierBits(a, b)
	w.attribute([2]Row{a, b}, groups, classifierBits)
	for _, g := range groups {
		credited := slices.DeleteFunc(g.columns, func(column int) bool { return !slices.Contains(compared, column) })
		for _, column := range credited {
			e.Evidence[column].Weight = g.weight / float64(len(credited))
		}
	}
	if ruleBits := toLogOdds(uncorrected) - classifierBits; rule != classify.NoRule {
		e.Evidence = append(e.Evidence, Evidence{Verdict: rule.Name(), Weight: ruleBits})
	} else if !hasOutcomes {
		e.Evidence = append(e.Evidence, Evidence{Verdict: "nothing in common: no compared column is filled on both sides", Weight: ruleBits})
	}
	if probability != uncorrected {
		e.Evidence = append(e.Evidence, Evidence{
			Verdict: "decisions: learned from the decisions on similar pairs", Weight: toLogOdds(probability) - toLogOdds(uncorrected),
		})
	}
	return e
}

// listEvidence returns each column's item for the pair just compared, weighted by its
// likelihood ratio, and the columns that have an outcome.
func (w *Worker) listEvidence(a, b Row) (evidence []Evidence, compared []int) {
	m := w.m
	for i, c := range m.Columns {
		item := Evidence{Column: c.Name, Left: normalize.ValueAt(a, i), Right: normalize.ValueAt(b, i)}
		var verdicts []string
		for k := range w.scorer.Pair.Outcomes {
			if o := &w.scorer.Pair.Outcomes[k]; m.columnOf(int(o.Field), a, b) == i {
				item.Weight += float64(m.Weight(o))
				verdicts = append(verdicts, w.verdict(o, c.Kind == FullName))
			}
		}
		if item.Verdict = strings.Join(verdicts, ", "); verdicts == nil {
			item.Verdict = w.silence(i, item)
		} else {
			compared = append(compared, i)
		}
		if c.Veto && scalar.Conflict(w.profiler.HashValue(i, item.Left), w.profiler.HashValue(i, item.Right)) {
			item.Verdict = "differs, which forbids a match"
		}
		evidence = append(evidence, item)
	}
	return evidence, compared
}

// groupColumns returns a group for each compared column of the pair just compared. The parts of a
// birth date form one group, and so do those of a name unless each part has its own column.
func (w *Worker) groupColumns(evidence []Evidence, compared []int) (groups []columnGroup) {
	m := w.m
	isOneName := w.scorer.Pair.Swapped || slices.ContainsFunc(m.PersonColumns, func(column int) bool { return m.Columns[column].Kind == FullName })
	for _, column := range compared {
		columns := []int{column}
		if slices.Contains(m.BirthColumns, column) {
			columns = slices.Clone(m.BirthColumns)
		} else if isOneName && slices.Contains(m.PersonColumns, column) {
			columns = slices.Clone(m.PersonColumns)
		}
		if !slices.ContainsFunc(groups, func(g columnGroup) bool { return g.columns[0] == columns[0] }) {
			groups = append(groups, columnGroup{columns: columns, likelihoodBits: evidence[column].Weight})
		}
	}
	return groups
}

var partKinds = [normalize.PartCount]Kind{GivenName, MiddleName, FamilyName}

// columnOf is the column that best stands for a field in these rows.
func (m *Model) columnOf(field int, rows ...Row) int {
	if field < len(m.Columns) {
		return field
	}
	best := m.PersonColumns[0]
	for _, i := range slices.Backward(m.PersonColumns) {
		filled := len(rows) == 0 || slices.ContainsFunc(rows, func(r Row) bool { return normalize.ValueAt(r, i) != "" })
		if kind := m.Columns[i].Kind; filled && (kind == FullName || kind == partKinds[field-len(m.Columns)]) {
			best = i
		}
	}
	return best
}

var verdicts = [compare.LevelCount]string{
	"same", "same, written differently", "typo", "one is part of the other", "initial",
	"similar", "slightly similar", "alike, but differs where it counts", "differs", "found in another column",
}

func (w *Worker) verdict(o *compare.Outcome, sayPart bool) string {
	verdict := verdicts[o.Level]
	switch {
	case o.Level == compare.LevelVariant && o.Role.In(normalize.PersonRoles):
		verdict = "nickname"
	case (o.Level == compare.LevelVariant || o.Level == compare.LevelTypo) && o.Role.In(1<<normalize.RoleAmount|1<<normalize.RoleCoordinate):
		verdict = "close"
	}
	if w.scorer.Pair.Swapped && (o.Role == normalize.RoleGiven || o.Role == normalize.RoleFamily) {
		verdict += " (swapped)"
	}
	if sayPart && o.Role.In(normalize.PersonRoles) {
		verdict = strings.ReplaceAll(string(partKinds[o.Role]), "-", " ") + ": " + verdict
	}
	return verdict
}

// silence says why a column gave no evidence.
func (w *Worker) silence(column int, item Evidence) string {
	switch named := slices.Contains(w.m.PersonColumns, column); {
	case w.m.Fields[column].Role == normalize.RoleNone && slices.Contains(w.m.BirthColumns, column):
		return "counted with the year"
	case w.m.Fields[column].Role == normalize.RoleNone && !named:
		return "ignored"
	case strings.TrimSpace(item.Left) == "" || strings.TrimSpace(item.Right) == "":
		return "blank"
	case named && w.profiler.ScanValue(column, item.Left) && w.profiler.ScanValue(column, item.Right):
		return "counted with the rest of the name"
	}
	return "placeholder"
}
