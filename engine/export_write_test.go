package engine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/store/record"
)

// PrepareAdd encodes a record as Add does before it takes the write lock, and
// returns the function that commits it.
func (db *DB) PrepareAdd(t *testing.T, r Record) (commit func()) {
	e := newEncoder(db.core.Latest().State, db.core.Latest().Resolver)
	row, err := e.encodeForStorage(r)
	require.NoError(t, err)
	return func() {
		require.NoError(t, db.core.WithWriteLock(t.Context(), func() error {
			_, err := db.commitEdit(t.Context(), edit{schema: e.schema, puts: []record.Row{record.Row(row)}})
			return err
		}))
	}
}
