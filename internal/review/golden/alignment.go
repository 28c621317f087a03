package golden

import (
	"cmp"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/store/catalog"
)

// alignment says that the column from holds, for one system, what the column to does for another.
type alignment struct{ from, to int }

func findAlignments(schema *catalog.Schema, columns []match.ColumnReport) (alignments []alignment) {
	for _, report := range columns {
		from, hasFrom := schema.Columns.Number(report.Name)
		to, hasTo := schema.Columns.Number(report.AlignedWith)
		if report.AlignedWith != "" && hasFrom && hasTo {
			alignments = append(alignments, alignment{int(from), int(to)})
		}
	}
	return alignments
}

// alignValues moves a member's values into the columns that they are aligned with.
// A member with different values in both columns keeps both.
func alignValues(alignments []alignment, values []string) []string {
	for _, a := range alignments {
		if values[a.to] == "" || values[a.to] == values[a.from] {
			values[a.to], values[a.from] = values[a.from], ""
		}
	}
	return values
}

// mergeAlignedGroups joins the column groups that an alignment spans, so that an address
// or a name is taken whole from one member whichever system's headers it has.
func mergeAlignedGroups(alignments []alignment, groups [][]int) [][]int {
	findGroup := func(column int) int {
		return slices.IndexFunc(groups, func(columns []int) bool { return slices.Contains(columns, column) })
	}
	for _, a := range alignments {
		if from, to := findGroup(a.from), findGroup(a.to); from >= 0 && to >= 0 && from != to && len(groups[from]) > 1 {
			groups[to] = slices.Concat(groups[to], groups[from])
			groups = slices.Delete(groups, from, from+1)
		}
	}
	return groups
}

// alignRules returns rules with each aligned column replaced by the one that it is aligned with.
func alignRules(columns []match.ColumnReport, rules map[string]string) (map[string]string, error) {
	targets, aligned := map[string]string{}, map[string]string{}
	for _, report := range columns {
		targets[report.Name] = report.AlignedWith
	}
	for name, text := range rules {
		if column, found := strings.CutPrefix(text, mostRecent+":"); found {
			text = mostRecent + ":" + cmp.Or(targets[column], column)
		}
		name = cmp.Or(targets[name], name)
		if other, found := aligned[name]; found && other != text {
			return nil, errdefs.Optionsf("the column %q and one that is aligned with it have different survivorship rules", name)
		}
		aligned[name] = text
	}
	return aligned, nil
}
