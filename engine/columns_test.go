package engine_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

func TestCompactDropsColumnsThatNoRecordFills(t *testing.T) {
	for _, options := range []engine.Options{{}, jaccardAt(0.5)} {
		ctx, directory := t.Context(), t.TempDir()
		options.Ignore = []string{"notes"}
		db := openStore(t, directory, options)
		first := engine.Record{ID: "first", Fields: []engine.Field{{Name: "Secretfirst", Value: "x"}, {Name: "notes"}}}
		last := engine.Record{ID: "last", Fields: []engine.Field{{Name: "Secretlast", Value: "y"}}}
		people, _ := somePeople(t, 100, 1)
		mustAdd(t, db, slices.Concat([]engine.Record{first}, people, []engine.Record{last})...)
		require.NoError(t, deleting(first, last)(db))
		expected := collect(t, db.Records(ctx))
		for i, m := range expected {
			expected[i].Fields = m.Fields[1 : len(m.Fields)-1]
		}
		columns := db.Columns()

		// This write is encoded with the old columns, and waits for the compaction.
		commitWaitingWrite := db.PrepareAdd(t, engine.Record{ID: "copy", Fields: people[0].Fields})
		require.NoError(t, db.Compact(ctx, engine.CompactOptions{}))
		require.False(t, db.NeedsUpgrade())
		require.Equal(t, expected, collect(t, db.Records(ctx)))
		commitWaitingWrite()

		require.Equal(t, columns[1:len(columns)-1], db.Columns())
		require.Empty(t, filesWith(t, directory, "secret"))
		require.Equal(t, clusterOf(t, db, people[0].ID), clusterOf(t, db, "copy"))
		require.NoError(t, db.Check(ctx))
	}
}
