package kv

import (
	"math/bits"
	"slices"
	"sort"
)

// image is the rows of a table in flat arrays. Once indexed it does not change.
type image struct {
	rows []imageRow
	data []byte
	// starts[i] is the first row whose key, less the least, is i<<shift or more.
	// Keys are counters or hashes, so that leaves a row or two to search.
	starts []uint32
	shift  int
}

type imageRow struct {
	key uint64
	end int // of the value in data
}

// add appends a row whose key is above all before it.
func (m *image) add(key uint64, value []byte) {
	if len(m.rows) == cap(m.rows) {
		m.rows = slices.Grow(m.rows, len(m.rows)+1)
	}
	m.data = append(m.data, value...)
	m.rows = append(m.rows, imageRow{key, len(m.data)})
}

func (m *image) index() {
	if len(m.rows) == 0 {
		return
	}
	least := m.rows[0].key
	m.shift = bits.Len64((m.rows[len(m.rows)-1].key - least) / uint64(len(m.rows)))
	m.starts = make([]uint32, 0, len(m.rows)+2)
	for i, row := range m.rows {
		for uint64(len(m.starts)) <= (row.key-least)>>m.shift {
			m.starts = append(m.starts, uint32(i))
		}
	}
	m.starts = append(m.starts, uint32(len(m.rows)))
}

// get returns a row's value, or nil if there is no such row.
func (m *image) get(key uint64) []byte {
	if len(m.rows) == 0 || key < m.rows[0].key || key > m.rows[len(m.rows)-1].key {
		return nil
	}
	part := (key - m.rows[0].key) >> m.shift
	lo, hi := int(m.starts[part]), int(m.starts[part+1])
	i := lo + sort.Search(hi-lo, func(i int) bool { return m.rows[lo+i].key >= key })
	if i == hi || m.rows[i].key != key {
		return nil
	}
	start := 0
	if i > 0 {
		start = m.rows[i-1].end
	}
	return m.data[start:m.rows[i].end:m.rows[i].end]
}

func (m *image) size() int64 { return int64(cap(m.data) + 16*cap(m.rows) + 4*cap(m.starts)) }
