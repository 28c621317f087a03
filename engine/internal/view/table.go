package view

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/erdb/erdb/engine"
)

// table is records in rows.
type table struct {
	Live bool
	// Mixed says that the records may be of several clusters.
	Mixed   bool
	Columns []string
	Rows    []row
	// MoreColumns and MoreRows count what there was no room for.
	MoreColumns, MoreRows int
}

type row struct {
	engine.Member
	Cells []cell
	// Focus says that the record is one of those that the page is about.
	Focus bool
}

type cell struct {
	Spans []span
	// Long says that the value may wrap, and Lacking that it differs only by
	// what it leaves out, so it has no text to mark.
	Long, Lacking bool
	// Full is more of a value that Spans cuts short, on a page that can expand it.
	Full string
}

// newTable puts the records in focus first, and leaves out the columns that say
// nothing. Within one cluster, it marks where each value departs from the
// column's commonest.
func newTable(members []engine.Member, mixed, live bool, focus []engine.Key) table {
	t := table{Live: live, Mixed: mixed, Rows: make([]row, len(members))}
	if len(members) == 0 {
		return t
	}
	members = slices.Clone(members)
	slices.SortStableFunc(members, func(a, b engine.Member) int {
		return trueFirst(slices.Contains(focus, a.Key()), slices.Contains(focus, b.Key()))
	})
	for i, m := range members {
		t.Rows[i] = row{Member: m, Focus: slices.Contains(focus, m.Key())}
	}
	values := make([]string, len(members))
	for column, f := range members[0].Fields {
		if !slices.ContainsFunc(members, func(m engine.Member) bool { return !inKey(m, m.Fields[column]) }) {
			continue
		}
		if len(t.Columns) == shownColumns {
			t.MoreColumns++
			continue
		}
		t.Columns = append(t.Columns, f.Name)
		for i, m := range members {
			values[i] = clip(m.Fields[column].Value, cellLength)
		}
		usual, other := "", ""
		if !mixed {
			usual, other = commonest(values)
		}
		for i, value := range values {
			against := usual
			if strings.EqualFold(value, usual) {
				against = other
			}
			spans, theirs := diff(value, against)
			lacking := len(spans) == 1 && !spans[0].Marked && len(theirs) > 1
			c := cell{Spans: spans, Long: len(value) > 48, Lacking: lacking}
			if full := clip(members[i].Fields[column].Value, maxAlignedLength); live && full != value {
				c.Full = full
			}
			t.Rows[i].Cells = append(t.Rows[i].Cells, c)
		}
	}
	return t
}

// commonest returns the value that most records have, and a rival that is as
// common, if any. Blanks do not count.
func commonest(values []string) (usual, rival string) {
	counts, most := map[string]int{}, 0
	for _, value := range values {
		counts[strings.ToLower(value)]++
	}
	for _, value := range values {
		switch n := counts[strings.ToLower(value)]; {
		case value == "":
		case n > most:
			usual, rival, most = value, "", n
		case n == most && rival == "" && !strings.EqualFold(value, usual):
			rival = value
		}
	}
	return usual, rival
}

// Gist is enough of the first record to recognise the table by.
func (t table) Gist() string { return gist(t.Rows[0].Member) }

// gist isolates the direction of each value, so that right-to-left text cannot
// reorder the fields or the parts of a number after it.
func gist(m engine.Member) string {
	const maxValues, firstStrongIsolate, popIsolate = 6, "\u2068", "\u2069"
	var values []string
	remaining := cellLength
	for _, f := range m.Fields {
		if !inKey(m, f) && len(values) < maxValues && remaining > 0 {
			value := clip(f.Value, remaining)
			values, remaining = append(values, firstStrongIsolate+value+popIsolate), remaining-utf8.RuneCountInString(value)
		}
	}
	return strings.Join(values, " · ")
}
