package membership

import (
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"
)

func TestRowBytes(t *testing.T) {
	members, edges := []uint32{3, 10}, []Edge{{3, 10, 1}, {10, 4, 0.5}}
	row := appendSmall(nil, members, edges)
	require.Equal(t, []byte{0, 2, 3, 7, 0, 1, 0, 0, 0x80, 0x3f, 1, 6, 0, 0, 0, 0x3f}, row)
	c, err := Decode(1, row)
	require.NoError(t, err)
	require.Equal(t, Cluster{ID: 1, members: members, Edges: edges}, c)
}

func FuzzRow(f *testing.F) {
	blocks := []block{{baseID: 1, members: roaring.BitmapOf(1, 2, 3, 70000), holders: []uint32{2}}}
	for _, c := range []Cluster{{blocks: blocks}, {blocks: blocks, members: []uint32{7}, baseIDs: []uint32{6}, Related: []uint32{6}}} {
		row, err := c.appendRow(nil)
		require.NoError(f, err)
		f.Add(row)
	}
	f.Add(appendSmall(nil, []uint32{3, 10}, []Edge{{3, 10, 1}, {10, 4, 0.5}}))
	f.Add(appendRetired(nil, 9))
	f.Fuzz(func(t *testing.T, row []byte) {
		c, err := Decode(1, row)
		if err != nil || c.Size() > 1<<20 {
			return
		}
		require.True(t, slices.IsSorted(c.Members()))
		for _, e := range c.Edges {
			require.Contains(t, c.Members(), e.A)
		}
	})
}
