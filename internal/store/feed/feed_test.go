package feed_test

import (
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/store/feed"
	"github.com/erdb/erdb/internal/transaction"
)

func TestReadStartsAnywhere(t *testing.T) {
	store, err := transaction.Open("db", transaction.Options{FS: vfs.NewMem()})
	require.NoError(t, err)
	defer func() { require.NoError(t, store.Close()) }()
	var all []feed.Event
	for _, n := range []int{1, 3000, 2} {
		tx, err := store.Begin(false)
		require.NoError(t, err)
		w := feed.NewWriter(tx, uint64(len(all)))
		for range n {
			all = append(all, feed.Event{Kind: feed.Moved, Cluster: uint64(len(all)), Other: 7, Nums: []uint32{1, 500}})
			w.Append(all[len(all)-1])
		}
		last, err := w.Close()
		require.NoError(t, err)
		require.Len(t, all, int(last))
		require.NoError(t, tx.Commit(nil))
	}
	v, err := store.View()
	require.NoError(t, err)
	defer v.Release()
	for since := 0; since < len(all); since += 79 {
		r, err := feed.NewReader(v, uint64(since), uint64(len(all)))
		require.NoError(t, err)
		first, events, err := r.Read()
		require.NoError(t, err)
		require.Equal(t, uint64(since+1), first)
		require.NotEmpty(t, events)
		require.Equal(t, all[since:since+len(events)], events)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte{byte(feed.Split), 9, 2, 2, 1, 4})
	f.Add([]byte{200, 0, 0, 0})
	f.Fuzz(func(t *testing.T, row []byte) {
		if events, err := feed.Decode(row); err == nil {
			for i, e := range events {
				require.True(t, (e.Kind <= feed.Retired || i == 0) && slices.IsSorted(e.Nums))
			}
		}
	})
}
