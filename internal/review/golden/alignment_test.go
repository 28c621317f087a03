package golden

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

func TestAlignedColumnsComeOutAsOne(t *testing.T) {
	schema := &catalog.Schema{Columns: catalog.NewNames([]string{"phone", "tel"}), Sources: catalog.NewNames([]string{""})}
	s := catalog.Snapshot{State: &catalog.State{Settings: &catalog.Settings{Measure: catalog.Auto}, Schema: schema}}
	columns := []match.ColumnReport{{Name: "phone"}, {Name: "tel", AlignedWith: "phone"}}
	b, err := NewBuilder(t.Context(), s, &resolver.Environment{}, columns, map[string]string{"tel": allValues}, true)
	require.NoError(t, err)
	crm, billing := record.Row(record.Append(nil, 0, "1", []string{"101"})), record.Row(record.Append(nil, 0, "2", []string{"", "202"}))
	records, err := b.Build([][]record.Row{{crm, billing}, {billing}})
	require.NoError(t, err)
	require.Equal(t, []string{"101; 202", ""}, records[0].Values)
	require.Equal(t, [][]int{{0, 1}, nil}, records[0].Origins)
	require.Equal(t, []string{"202", ""}, records[1].Values)

	_, err = NewBuilder(t.Context(), s, &resolver.Environment{}, columns, map[string]string{"tel": allValues, "phone": longest}, false)
	require.Error(t, err)
}

func TestAlignValuesKeepsDifferingValues(t *testing.T) {
	alignments := []alignment{{from: 1, to: 0}}
	require.Equal(t, []string{"b", ""}, alignValues(alignments, []string{"", "b"}))
	require.Equal(t, []string{"a", ""}, alignValues(alignments, []string{"a", "a"}))
	require.Equal(t, []string{"a", "b"}, alignValues(alignments, []string{"a", "b"}))
}

func TestAlignedColumnsShareAColumnGroup(t *testing.T) {
	// Columns 0 and 1 have headers that name no part of an address; 2 and 3 are street and city.
	groups := mergeAlignedGroups([]alignment{{from: 2, to: 0}, {from: 3, to: 1}}, [][]int{{0}, {1}, {4}, {2, 3}})
	require.Equal(t, [][]int{{1, 0, 2, 3}, {4}}, groups)
}
