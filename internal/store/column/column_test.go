package column_test

import (
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/store/column"
	"github.com/erdb/erdb/internal/transaction"
)

func TestEachViewSeesItsOwnCommit(t *testing.T) {
	const size = 5 * column.RowValues
	format := column.Format[uint32]{Table: kv.Signatures, Width: 4, Append: binary.LittleEndian.AppendUint32, Read: binary.LittleEndian.Uint32}
	for _, cacheBytes := range []int64{0, 2 * 4 * column.RowValues, 1 << 20} {
		store, err := transaction.Open("db", transaction.Options{FS: vfs.NewMem()})
		require.NoError(t, err)
		var (
			array, rng = column.New(format, cacheBytes), rand.New(rand.NewPCG(1, 1))
			views      []*transaction.View
			wants      = []map[uint32]uint32{{}}
		)
		for round := range 40 {
			v, err := store.View()
			require.NoError(t, err)
			views = append(views, v)
			for _, at := range []int{rng.IntN(len(views)), len(views) - 1} {
				got := map[uint32]uint32{}
				require.NoError(t, array.Scan(views[at], func(num, value uint32) error { got[num] = value; return nil }))
				require.Equal(t, wants[at], got)
				for num := range uint32(size) {
					values, err := array.Gather(views[at], []uint32{num}, nil)
					require.True(t, err == nil && values[0] == wants[at][num])
				}
			}

			tx, err := store.Begin(false)
			require.NoError(t, err)
			edit, want := array.Edit(tx), maps.Clone(wants[round])
			for range 20 {
				num, value := rng.Uint32N(size/16)*16, rng.Uint32N(3)
				require.NoError(t, edit.Set(num, value))
				if want[num] = value; value == 0 {
					delete(want, num)
				}
			}
			require.NoError(t, edit.Flush())
			if round%4 == 3 {
				tx.Abort()
				want = wants[round]
			} else {
				require.NoError(t, tx.Commit(edit.Publish))
			}
			wants = append(wants, want)
		}
		for _, v := range views {
			v.Release()
		}
		require.NoError(t, store.Close())
	}
}
