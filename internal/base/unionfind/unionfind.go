// Package unionfind is a disjoint-set forest over the integers 0 to n-1, at
// four bytes an element.
package unionfind

import "slices"

// Forest holds each element's parent. The root of a set is its smallest
// element, so the result does not depend on the order of the unions.
type Forest []int32

// New returns a forest of n singleton sets.
func New(n int) Forest {
	var f Forest
	f.Reset(n)
	return f
}

// Reset makes f a forest of n singleton sets, reusing its memory.
func (f *Forest) Reset(n int) {
	parent := slices.Grow((*f)[:0], n)[:n]
	for i := range parent {
		parent[i] = int32(i)
	}
	*f = parent
}

// Find returns the root of the set that contains i, with path halving.
func (f Forest) Find(i int32) int32 {
	for f[i] != i {
		f[i] = f[f[i]]
		i = f[i]
	}
	return i
}

// Union merges the sets that contain a and b.
func (f Forest) Union(a, b int32) {
	a, b = f.Find(a), f.Find(b)
	f[max(a, b)] = min(a, b)
}

// IntoComponents returns each element's component index, from 0 to count-1 in
// the order of the roots. It overwrites f, which must be Reset before reuse.
func (f Forest) IntoComponents() (component []int32, count int) {
	// A parent is never greater than its child, so it is already relabelled.
	for i, parent := range f {
		if parent == int32(i) {
			f[i] = int32(count)
			count++
		} else {
			f[i] = f[parent]
		}
	}
	return f, count
}
