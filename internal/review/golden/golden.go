// Package golden merges the members of a cluster into one record.
//
// The columns are divided into groups: the parts of one address, the parts of one
// person's name, and every other column by itself. For each group, a survivorship
// rule selects one member, which supplies all of the group's values. So a golden
// record never has an address or a name that no member has.
package golden

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// Record is the golden record of one cluster. Members are given by their indexes in the cluster.
type Record struct {
	// Medoid is the member that is most similar to the others.
	Medoid int
	// Values has one value for each column of the schema.
	Values []string
	// Origins has, for each column, the members that its value came from. It is nil without provenance.
	Origins [][]int
}

// Builder builds the golden records of one snapshot. It is safe for concurrent use.
type Builder struct {
	state       *catalog.State
	environment *resolver.Environment
	groups      []group
	alignments  []alignment
	// placeholders has, by column, the values such as "n/a" that count as blank.
	placeholders [][]string
	timestamps   *timestampParser
	provenance   bool
}

// NewBuilder validates rules, which maps column names, or "*" for every other column,
// to survivorship rules. columns is the model's view of the columns, if there is a model.
func NewBuilder(ctx context.Context, s catalog.Snapshot, environment *resolver.Environment, columns []match.ColumnReport, rules map[string]string, provenance bool) (*Builder, error) {
	b := &Builder{
		state: s.State, environment: environment, placeholders: make([][]string, s.Schema.Width()),
		timestamps: newTimestampParser(ctx, s), provenance: provenance,
	}
	kinds := make([]match.Kind, s.Schema.Width())
	for _, report := range columns {
		if column, found := s.Schema.Columns.Number(report.Name); found {
			kinds[column], b.placeholders[column] = report.Kind, report.Placeholders
		}
	}
	b.alignments = findAlignments(s.Schema, columns)
	rules, err := alignRules(columns, rules)
	if err != nil {
		return nil, err
	}
	b.groups, err = assignRules(s.State, mergeAlignedGroups(b.alignments, findColumnGroups(s.State, kinds)), rules)
	return b, err
}

// Build returns the golden record of each cluster, given its members' rows in arrival order.
func (b *Builder) Build(clusters [][]record.Row) ([]Record, error) {
	records := make([]Record, len(clusters))
	return records, par.Ranges(len(clusters), par.ComputeChunkSize(len(clusters)), func(_, lo, hi int) (err error) {
		compareGroup := b.environment.NewGroupComparer(b.state)
		for i := lo; i < hi && err == nil; i++ {
			rows, order := clusters[i], []int{0}
			if len(rows) > 1 {
				order = orderByCentrality(len(rows), compareGroup(rows))
			}
			members := make([]member, len(rows))
			for rank, index := range order {
				members[rank] = member{index, rows[index], alignValues(b.alignments, rows[index].Values(nil, b.state.Schema.Width()))}
			}
			records[i], err = b.merge(members)
		}
		return err
	})
}

// member is a record of a cluster, and its index in arrival order.
type member struct {
	index  int
	row    record.Row
	values []string
}

// merge applies each group's rule to members, which are ordered by centrality.
func (b *Builder) merge(members []member) (Record, error) {
	r := Record{Medoid: members[0].index, Values: members[0].values}
	if len(members) > 1 {
		r.Values = slices.Clone(r.Values)
	}
	if b.provenance {
		r.Origins = make([][]int, len(r.Values))
	}
	for _, g := range b.groups {
		selected := members
		if len(members) > 1 {
			var err error
			if selected, err = b.selectMembers(g, members); err != nil {
				return r, err
			}
		}
		for _, column := range g.columns {
			r.Values[column] = selected[0].values[column]
			for _, m := range selected[1:] {
				r.Values[column] += listSeparator + m.values[column]
			}
			if b.provenance && r.Values[column] != "" {
				for _, m := range selected {
					r.Origins[column] = append(r.Origins[column], m.index)
				}
			}
		}
	}
	return r, nil
}

// readValue returns a member's value without surrounding spaces, or "" for a placeholder.
func (b *Builder) readValue(m member, column int) string {
	value := strings.TrimSpace(m.values[column])
	if slices.ContainsFunc(b.placeholders[column], func(placeholder string) bool { return strings.EqualFold(placeholder, value) }) {
		return ""
	}
	return value
}

// orderByCentrality returns the member indexes by descending total similarity to
// the other members, or to an evenly spaced sample of them.
func orderByCentrality(memberCount int, similarity resolver.SimilarityFunc) []int {
	const maxSampleSize = 64
	totals, order := make([]float64, memberCount), make([]int, memberCount)
	sampleSize := min(memberCount, maxSampleSize)
	for i := range memberCount {
		order[i] = i
		for j := range sampleSize {
			totals[i] += similarity(i, j*memberCount/sampleSize)
		}
	}
	// Rounding makes sums that differ only by the order of their terms tie.
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(float32(totals[b]), float32(totals[a])) })
	return order
}
