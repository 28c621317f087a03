package segment

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/normalize"
)

// A match.Model reads 03/04/1980 in one way throughout a column. Where one system
// writes the day first and another the month, the former's dates are rewritten.

// dateSource is the values of Column in the rows of Source, or in all rows.
type dateSource struct {
	Column    int
	Source    uint32
	AnySource bool
}

var numericDate = regexp.MustCompile(`^(\d\d?)([./-])(\d\d?)[./-](\d\d.*)`)

func swapDayAndMonth(value string) string {
	if parts := numericDate.FindStringSubmatch(value); parts != nil {
		return parts[3] + "/" + parts[1] + "/" + parts[4]
	}
	return value
}

// dateOrderCounts counts the dates that can be read in only one order.
type dateOrderCounts struct{ rowCount, dayFirst, monthFirst int }

func (c *dateOrderCounts) add(value string) {
	const monthCount = 12
	if c.rowCount++; c.rowCount > maxInferenceRows {
		return
	}
	if parts := numericDate.FindStringSubmatch(value); parts != nil {
		first, _ := strconv.Atoi(parts[1]) // the pattern admits only digits
		second, _ := strconv.Atoi(parts[3])
		if second > monthCount {
			c.monthFirst++
		} else if first > monthCount || parts[2] == "." {
			c.dayFirst++
		}
	}
}

func (c *dateOrderCounts) isDayFirst() bool   { return c.dayFirst > 4*c.monthFirst }
func (c *dateOrderCounts) isMonthFirst() bool { return c.monthFirst > 4*c.dayFirst }

// findDateOrders sets g.Mapping.DayFirst.
func (t *table) findDateOrders(g *group) {
	counts := map[dateSource]*dateOrderCounts{}
	for _, l := range g.layouts {
		for _, column := range l.columns {
			if l.schema.Columns[column].Kind != match.Date {
				continue
			}
			for _, row := range l.rows[:min(len(l.rows), maxLearningRows)] {
				key := dateSource{Column: column, Source: row.Source}
				if counts[key] == nil {
					counts[key] = new(dateOrderCounts)
				}
				counts[key].add(normalize.ValueAt(row, column))
			}
		}
	}
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b dateSource) int { return cmp.Or(a.Column-b.Column, cmp.Compare(a.Source, b.Source)) })
	monthFirstColumns, monthFirstTargets := map[int]bool{}, map[int]bool{}
	for _, key := range keys {
		if counts[key].isMonthFirst() {
			monthFirstColumns[key.Column], monthFirstTargets[g.Mapping.findTarget(key.Column)] = true, true
		}
	}
	for _, key := range keys {
		if !counts[key].isDayFirst() || !monthFirstTargets[g.Mapping.findTarget(key.Column)] {
			continue
		}
		if !monthFirstColumns[key.Column] {
			key = dateSource{Column: key.Column, AnySource: true}
		}
		g.Mapping.DayFirst = append(g.Mapping.DayFirst, key)
	}
	g.Mapping.DayFirst = slices.Compact(g.Mapping.DayFirst)
}
