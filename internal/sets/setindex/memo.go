package setindex

import "github.com/erdb/erdb/featureindex"

// memoBytes is about what a session remembers of its small searches, under any
// index. It dies with the transaction, so it never goes stale.
const memoBytes = 256 << 10

// memo is what the searches of one session have read. A vote searches around a
// new record and then around each of its neighbours, which needs nearly the same
// buckets and sets every time. A nil memo remembers nothing.
type memo struct {
	buckets   map[uint64]featureindex.Bucket
	rows      map[uint32]row
	followers map[followerList][]uint32
}

type followerList struct {
	group uint32
	limit int
}

func newMemo() *memo {
	return &memo{map[uint64]featureindex.Bucket{}, map[uint32]row{}, map[followerList][]uint32{}}
}

// size is an estimate, for buckets and sets of the usual length.
func (m *memo) size() int {
	return 256*len(m.buckets) + 128*(len(m.rows)+len(m.followers))
}

// rowsVia is rows, through a memo if there is one.
func (r *reader) rowsVia(m *memo, nums []uint32) ([]row, error) {
	if m == nil {
		return r.rows(nums)
	}
	var missing []uint32
	for _, num := range nums {
		if _, known := m.rows[num]; !known {
			missing = append(missing, num)
		}
	}
	rows, err := r.rows(missing)
	if err != nil {
		return nil, err
	}
	for _, read := range rows {
		m.rows[read.num] = read
	}
	rows = rows[:0]
	for _, num := range nums {
		rows = append(rows, m.rows[num])
	}
	return rows, nil
}
