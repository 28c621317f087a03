package codec_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/codec"
)

func sample() []byte {
	b := codec.AppendString(nil, "Zoë")
	b = codec.AppendIDs(b, []uint32{0, 7, math.MaxUint32})
	return codec.AppendFloat32(b, 0.25)
}

func TestRoundTrip(t *testing.T) {
	d := codec.NewDecoder(sample())
	require.Equal(t, "Zoë", d.String())
	require.Equal(t, []uint32{0, 7, math.MaxUint32}, d.IDs(nil))
	require.Equal(t, float32(0.25), d.Float32())
	require.NoError(t, d.Finish())
}

func TestWrongLengthIsCorrupt(t *testing.T) {
	whole := sample()
	for n := range len(whole) + 2 {
		d := codec.NewDecoder(append(slices.Clone(whole), 0)[:n])
		_, _, _ = d.String(), d.IDs(nil), d.Float32()
		if n != len(whole) {
			require.ErrorIs(t, d.Finish(), codec.ErrCorrupt, "%d bytes", n)
		}
	}
}

func FuzzIDs(f *testing.F) {
	f.Add(codec.AppendIDs(nil, []uint32{1, 2, 900}))
	f.Add([]byte{2, 1, 0})
	f.Fuzz(func(t *testing.T, b []byte) {
		d := codec.NewDecoder(b)
		if ids := d.IDs(nil); d.Err() == nil {
			require.True(t, slices.IsSorted(ids))
			require.Len(t, slices.Compact(slices.Clone(ids)), len(ids))
		}
	})
}
