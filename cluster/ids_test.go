package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/cluster"
)

func TestInherit(t *testing.T) {
	share := func(old, group int32, size int) cluster.Share {
		return cluster.Share{Old: old, Group: group, Size: size}
	}
	for name, c := range map[string]struct {
		shares       []cluster.Share
		keeps, heirs []int32
	}{
		"merge":           {[]cluster.Share{share(0, 0, 1), share(1, 0, 3)}, []int32{1}, []int32{0, 0}},
		"even merge":      {[]cluster.Share{share(1, 0, 2), share(0, 0, 2)}, []int32{0}, []int32{0, 0}},
		"split":           {[]cluster.Share{share(0, 0, 1), share(0, 1, 2)}, []int32{-1, 0}, []int32{1}},
		"remainder":       {[]cluster.Share{share(0, 0, 5), share(1, 0, 2), share(1, 1, 1)}, []int32{0, 1}, []int32{0, 1}},
		"emptied and new": {nil, []int32{-1}, []int32{-1}},
	} {
		keeps, heirs := cluster.Inherit(c.shares, len(c.heirs), len(c.keeps))
		require.Equal(t, [][]int32{c.keeps, c.heirs}, [][]int32{keeps, heirs}, name)
	}
}
