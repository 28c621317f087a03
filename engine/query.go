package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/mvcc"
)

// querySpeller rewrites the fields of queries to the columns of a store.
type querySpeller struct {
	mvcc.Version
	// targets caches the result of findColumns.
	targets map[string][]string
}

func newQuerySpeller(v mvcc.Version) *querySpeller {
	return &querySpeller{Version: v, targets: map[string][]string{}}
}

// findColumns returns the column that a field name stands for, or none, or the
// given-name and family-name columns for a full name that the store holds in parts.
func (q *querySpeller) findColumns(name string) []string {
	columns, cached := q.targets[name]
	if cached {
		return columns
	}
	if index := textnorm.FindColumn(q.Schema.Columns.List, name); index >= 0 {
		columns = q.Schema.Columns.List[index : index+1]
	} else if key := textnorm.ColumnKey(name); key == "name" || key == "fullname" {
		reports := q.Resolver.DescribeColumns()
		findKind := func(kind match.Kind) int {
			return slices.IndexFunc(reports, func(c ColumnReport) bool { return c.Kind == kind && !c.Ignored })
		}
		if given, family := findKind(match.GivenName), findKind(match.FamilyName); given >= 0 && family >= 0 {
			columns = []string{reports[given].Name, reports[family].Name}
		}
	}
	q.targets[name] = columns
	return columns
}

// spell returns the query with its fields named as the store's columns. Under Auto it
// returns ErrInvalid if the query has fields and none of them stands for a column.
func (q *querySpeller) spell(query Record) (Record, error) {
	isUnknown := func(f Field) bool { _, found := q.Schema.Columns.Number(f.Name); return !found }
	if !slices.ContainsFunc(query.Fields, isUnknown) {
		return query, nil
	}
	fields, hasColumn := make([]Field, 0, len(query.Fields)+1), false
	for _, f := range query.Fields {
		columns := q.findColumns(f.Name)
		// A field that spells its column exactly takes precedence.
		isTaken := slices.ContainsFunc(query.Fields, func(other Field) bool { return slices.Contains(columns, other.Name) })
		switch hasColumn = hasColumn || len(columns) > 0; {
		case len(columns) == 0 || isTaken:
			fields = append(fields, f)
		case len(columns) == 1:
			fields = append(fields, Field{Name: columns[0], Value: f.Value})
		default:
			given, family := match.SplitFullName(f.Value)
			fields = append(fields, Field{Name: columns[0], Value: given}, Field{Name: columns[1], Value: family})
		}
	}
	if columns := q.Schema.Columns.List; !hasColumn && q.RecordCount > 0 && q.ScoresAreProbabilities() {
		return query, fmt.Errorf("%w: no field of the query, such as %q, names a column of the store, such as %s",
			ErrInvalid, fields[0].Name, strings.Join(columns[:min(len(columns), 12)], ", "))
	}
	query.Fields = fields
	return query, nil
}

// UnknownFields returns those of names that Match cannot relate to a column of the store.
func (db *DB) UnknownFields(names ...string) []string {
	q := newQuerySpeller(*db.core.Latest())
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return len(q.findColumns(name)) > 0 })
}
