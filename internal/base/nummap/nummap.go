// Package nummap maps the record numbers that a batch works on to positions in
// its arrays. A large batch gets a flat table, since hashing would be much of
// its work; a small one must not pay for the size of the store.
package nummap

import (
	"math/bits"
	"slices"
)

// dense reports whether n numbers are enough to pay for a table of all below limit.
func dense(n int, limit uint32) bool { return n > 1024 && n > int(limit/64) }

// Map is a table from numbers to positions. Reads may run side by side.
type Map struct {
	sparse map[uint32]int32
	dense  []int32 // position + 1
}

// Reserve prepares for n more numbers below limit, which must not vary.
func (m *Map) Reserve(n int, limit uint32) {
	switch {
	case m.dense != nil:
	case dense(n+len(m.sparse), limit):
		m.dense = make([]int32, limit)
		for num, at := range m.sparse {
			m.dense[num] = at + 1
		}
		m.sparse = nil
	case m.sparse == nil:
		m.sparse = make(map[uint32]int32, n)
	}
}

// Set stores the position of a number that was reserved for.
func (m *Map) Set(num uint32, at int) {
	if m.dense != nil {
		m.dense[num] = int32(at) + 1
	} else {
		m.sparse[num] = int32(at)
	}
}

// Get returns a number's position, or -1.
func (m *Map) Get(num uint32) int32 {
	if int(num) < len(m.dense) {
		return m.dense[num] - 1
	}
	if at, ok := m.sparse[num]; ok {
		return at
	}
	return -1
}

// Distinct sorts numbers and drops repeats, in place.
func Distinct[T uint32 | uint64](nums []T) []T {
	if len(nums) == 0 {
		return nums
	}
	top := slices.Max(nums)
	if len(nums) < 256 || uint64(top)/256 > uint64(len(nums)) {
		slices.Sort(nums)
		return slices.Compact(nums)
	}
	seen := make([]uint64, top/64+1)
	for _, num := range nums {
		seen[num/64] |= 1 << (num % 64)
	}
	nums = nums[:0]
	for i, word := range seen {
		for ; word != 0; word &= word - 1 {
			nums = append(nums, T(i*64+bits.TrailingZeros64(word)))
		}
	}
	return nums
}

// Has reports whether ascending nums holds num.
func Has(nums []uint32, num uint32) bool {
	_, found := slices.BinarySearch(nums, num)
	return found
}

// Partition lists the items 0 to n-1 by their part, in order within each. Part
// p is items[starts[p]:starts[p+1]]. An item whose part is negative is left out.
func Partition(n, parts int, partOf func(item int) int32) (items, starts []int32) {
	starts = make([]int32, parts+2)
	for item := range n {
		if p := partOf(item); p >= 0 {
			starts[p+2]++
		}
	}
	for p := range parts {
		starts[p+2] += starts[p+1]
	}
	items = make([]int32, starts[parts+1])
	for item := range n {
		if p := partOf(item); p >= 0 {
			items[starts[p+1]] = int32(item)
			starts[p+1]++
		}
	}
	return items, starts[:parts+1]
}
