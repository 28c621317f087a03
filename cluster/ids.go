package cluster

import (
	"cmp"
	"slices"
)

// Share says that Size members of an old cluster are now in a new group. Old
// clusters are numbered oldest first, and groups by their earliest record.
type Share struct {
	Old, Group int32
	Size       int
}

// Inherit decides which group keeps each old cluster's id: the larger part, and
// on a tie the older cluster and the earlier group.
//
// keeps gives the old cluster of each group, or -1 if it needs a new id. heirs
// gives the group of each old cluster: the one that keeps its id, else the one
// that took most of its members, else -1.
func Inherit(shares []Share, olds, groups int) (keeps, heirs []int32) {
	keeps, heirs = slices.Repeat([]int32{-1}, groups), slices.Repeat([]int32{-1}, olds)

	// Most shares have no rival, and need no sorting.
	perOld, perGroup := make([]int32, olds), make([]int32, groups)
	for _, s := range shares {
		perOld[s.Old]++
		perGroup[s.Group]++
	}
	var contested []Share
	for _, s := range shares {
		if perOld[s.Old] == 1 && perGroup[s.Group] == 1 {
			keeps[s.Group], heirs[s.Old] = s.Old, s.Group
		} else {
			contested = append(contested, s)
		}
	}
	slices.SortFunc(contested, func(a, b Share) int {
		return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Old, b.Old), cmp.Compare(a.Group, b.Group))
	})
	for _, s := range contested {
		if keeps[s.Group] < 0 && heirs[s.Old] < 0 {
			keeps[s.Group], heirs[s.Old] = s.Old, s.Group
		}
	}
	for _, s := range contested {
		if heirs[s.Old] < 0 {
			heirs[s.Old] = s.Group
		}
	}
	return keeps, heirs
}
