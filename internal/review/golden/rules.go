package golden

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/store/catalog"
)

// The names of the survivorship rules. The default rule has none.
const (
	mostRecent     = "most-recent"
	sourcePriority = "source"
	mostFrequent   = "most-frequent"
	longest        = "longest"
	allValues      = "all"
)

// OtherColumns is the key of the rule for the columns that have none of their own.
const OtherColumns = "*"

// listSeparator joins the values of the rule "all", as it does a list in an input file.
const listSeparator = "; "

type rule struct {
	name            string
	timestampColumn int      // of mostRecent
	sources         []uint32 // of sourcePriority, the preferred one first
}

// group is columns whose values come from one member.
type group struct {
	rule
	columns []int
	// keyColumns are those that the rule examines: the ones that it was given for.
	keyColumns []int
}

func parseRule(schema *catalog.Schema, text string) (r rule, err error) {
	name, argument, hasArgument := strings.Cut(text, ":")
	switch r.name = name; {
	case !hasArgument && slices.Contains([]string{"", mostFrequent, longest, allValues}, name):
	case name == mostRecent && argument != "":
		columns, err := schema.ColumnNumbers([]string{argument})
		if err != nil {
			return r, err
		}
		r.timestampColumn = columns[0]
	case name == sourcePriority && argument != "":
		for source := range strings.SplitSeq(argument, ",") {
			number, found := schema.Sources.Number(strings.TrimSpace(source))
			if !found {
				return r, errdefs.Optionsf("the survivorship rule %q names the source %q, but the store's sources are %q", text, source, schema.Sources.List[1:])
			}
			r.sources = append(r.sources, number)
		}
	default:
		return r, errdefs.Optionsf("unknown survivorship rule %q; the rules are most-recent:COLUMN, source:A,B, most-frequent, longest and all", text)
	}
	return r, nil
}

// assignRules gives each group of columns its rule. A rule for one column holds for its
// whole group. Only rules that differ within a group, and the rule "all", divide it.
func assignRules(s *catalog.State, columnGroups [][]int, rules map[string]string) (groups []group, err error) {
	parsed := map[string]rule{}
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		if s.IsID(name) || s.IsSource(name) {
			return nil, errdefs.Optionsf("the column %q identifies a record, so it takes no survivorship rule", name)
		}
		if _, err := s.Schema.ColumnNumbers([]string{name}); err != nil && name != OtherColumns {
			return nil, err
		}
		if parsed[rules[name]], err = parseRule(s.Schema, rules[name]); err != nil {
			return nil, err
		}
	}
	for _, columns := range columnGroups {
		first, indexByRule := len(groups), map[string]int{}
		var unassigned, lists []int
		for _, column := range columns {
			switch text := rules[s.Schema.Columns.List[column]]; text {
			case "":
				unassigned = append(unassigned, column)
			case allValues:
				lists = append(lists, column)
			default:
				if _, found := indexByRule[text]; !found {
					indexByRule[text], groups = len(groups), append(groups, group{rule: parsed[text]})
				}
				g := &groups[indexByRule[text]]
				g.columns, g.keyColumns = append(g.columns, column), append(g.keyColumns, column)
			}
		}
		switch text := rules[OtherColumns]; {
		case len(groups) > first:
			groups[first].columns = append(groups[first].columns, unassigned...)
		case text == allValues:
			lists = append(lists, unassigned...)
		case len(unassigned) > 0:
			groups = append(groups, group{parsed[text], unassigned, unassigned})
		}
		for _, column := range lists {
			groups = append(groups, group{rule{name: allValues}, []int{column}, []int{column}})
		}
	}
	return groups, nil
}

// selectMembers returns the member that supplies a group's values, or under the rule
// "all" several. members is ordered by centrality, which breaks ties.
func (b *Builder) selectMembers(g group, members []member) ([]member, error) {
	candidates := b.filterFilled(members, g.keyColumns)
	if len(candidates) == 0 {
		g.keyColumns = g.columns
		candidates = b.filterFilled(members, g.columns)
	}
	switch len(candidates) {
	case 0:
		return members[:1], nil
	case 1:
		return candidates, nil
	}
	var best member
	switch g.name {
	case allValues:
		slices.SortFunc(candidates, func(x, y member) int { return x.index - y.index })
		seen := map[string]bool{}
		return slices.DeleteFunc(candidates, func(m member) (repeated bool) {
			value := b.joinValues(m, g.columns)
			repeated, seen[value] = seen[value], true
			return repeated
		}), nil
	case mostRecent:
		var err error
		if best, err = b.selectMostRecent(candidates, g.timestampColumn); err != nil {
			return nil, err
		}
	case sourcePriority:
		best = selectMax(candidates, func(m member) int {
			source, _ := m.row.Key()
			if index := slices.Index(g.sources, source); index >= 0 {
				return len(g.sources) - index
			}
			return 0
		})
	case longest:
		best = selectMax(candidates, func(m member) int { return utf8.RuneCountInString(b.joinValues(m, g.keyColumns)) })
	case mostFrequent:
		best = b.selectMostFrequent(candidates, g.keyColumns)
	default:
		if best = candidates[0]; best.index != members[0].index {
			best = b.selectMostFrequent(candidates, g.keyColumns)
		}
		best = b.selectMostComplete(candidates, best, g.columns)
	}
	return []member{best}, nil
}

// filterFilled returns the members that have a value in one of columns.
func (b *Builder) filterFilled(members []member, columns []int) []member {
	return slices.DeleteFunc(slices.Clone(members), func(m member) bool {
		return !slices.ContainsFunc(columns, func(column int) bool { return b.readValue(m, column) != "" })
	})
}

func (b *Builder) joinValues(m member, columns []int) (joined string) {
	for _, column := range columns {
		joined += b.readValue(m, column) + "\x00"
	}
	return joined
}

// selectMax returns the first member with the highest score.
func selectMax(members []member, computeScore func(member) int) member {
	best, bestScore := members[0], computeScore(members[0])
	for _, m := range members[1:] {
		if score := computeScore(m); score > bestScore {
			best, bestScore = m, score
		}
	}
	return best
}

func (b *Builder) selectMostFrequent(members []member, columns []int) member {
	counts := map[string]int{}
	for _, m := range members {
		counts[b.joinValues(m, columns)]++
	}
	return selectMax(members, func(m member) int { return counts[b.joinValues(m, columns)] })
}

// selectMostComplete returns the member that agrees with every value of base and fills
// most of its blanks, which is base itself if none fills any.
func (b *Builder) selectMostComplete(members []member, base member, columns []int) member {
	if len(columns) == 1 {
		return base
	}
	return selectMax(append([]member{base}, members...), func(m member) (filledCount int) {
		for _, column := range columns {
			value, baseValue := b.readValue(m, column), b.readValue(base, column)
			if baseValue != "" && !strings.EqualFold(value, baseValue) {
				return 0
			}
			if value != "" {
				filledCount++
			}
		}
		return filledCount
	})
}

// selectMostRecent returns the member with the latest timestamp. A member without one is the oldest.
func (b *Builder) selectMostRecent(members []member, column int) (best member, err error) {
	var latest timestamp
	for i, m := range members {
		t, err := b.timestamps.parse(m, column)
		if err != nil {
			return best, err
		}
		if i == 0 || t.isAfter(latest) {
			best, latest = m, t
		}
	}
	return best, nil
}
