package bucketstore

import (
	"encoding/hex"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/codec"
)

// These are the bytes that docs/format/buckets.md explains.
func TestSlotBytes(t *testing.T) {
	bitmap, err := encodeBitmap([]uint32{3, 7, 20})
	require.NoError(t, err)
	require.Equal(t, "2a00000000000001"+"1600"+"3a300000"+"01000000"+"00000200"+"10000000"+"030007001400",
		hex.EncodeToString(appendSlot(nil, 1<<keyBits|42, bitmap)))
}

func FuzzSlot(f *testing.F) {
	for _, ids := range [][]uint32{{1}, {1, 2, 3, 4, 5, 6, 1 << 20}} {
		bitmap, err := encodeBitmap(ids)
		require.NoError(f, err)
		f.Add(appendSlot(nil, 7, bitmap))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		_, data := readSlot(codec.NewDecoder(b))
		if ids, ok := decodeBitmap(nil, data[:min(len(data), 256)]); ok {
			require.True(t, slices.IsSorted(ids))
			require.NotEmpty(t, ids)
		}
	})
}

func FuzzRows(f *testing.F) {
	f.Add([]byte{5, 1, 0, 32})
	f.Add([]byte{5, 200, 1})
	f.Fuzz(func(t *testing.T, b []byte) {
		var p, again pointer
		if p.decode(b) == nil {
			require.NoError(t, again.decode(p.append(nil)))
			require.Equal(t, p, again)
		}
		if use, err := decodePageUse(b); err == nil {
			require.LessOrEqual(t, len(use.append(nil)), len(b))
		}
		if sums, err := decodeTotals(b); err == nil && b != nil {
			require.LessOrEqual(t, len(sums.append(nil)), len(b))
		}
	})
}
