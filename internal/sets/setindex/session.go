package setindex

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/transaction"
)

// Session is one transaction's work on the index. It sees its own changes. After
// an error it must be dropped with its transaction.
type Session struct {
	*reader
	// Rule is that of Nearest. It starts as the index's, and may be made stricter.
	Rule setsim.Rule

	tx      *transaction.Tx
	applied bool
	// before is the state as stored.
	before           state
	words            []dictionaryRow
	elected, deposed featureindex.Keys
	loaded           map[uint32][]uint32
	// memo is taken out by the search that is using it.
	memo atomic.Pointer[memo]
}

// Begin starts a session.
func (x *Index) Begin(tx *transaction.Tx) (*Session, error) {
	r, err := x.open(tx.View)
	if err != nil {
		return nil, err
	}
	r.changed.others, r.followers = map[uint32]*row{}, map[uint32]*followerChanges{}
	return &Session{reader: r, Rule: x.config.Rule, tx: tx, before: r.state, loaded: map[uint32][]uint32{}}, nil
}

// Apply removes stored records and then puts others, in any order. An update is
// in both lists. It may be called once, before any search.
func (s *Session) Apply(remove []uint32, put []Doc) error {
	if s.applied {
		return errors.New("a session applies one batch")
	}
	s.applied = true
	old, err := s.rows(distinct(remove))
	if err != nil {
		return err
	}
	rows, err := s.tokenise(put)
	if err != nil {
		return err
	}

	// An update that leaves the set as it was is no change.
	unchanged := map[uint32]bool{}
	var leaving []*row
	for i := range old {
		num := old[i].num
		at, updated := slices.BinarySearchFunc(rows, num, func(r row, num uint32) int { return cmp.Compare(r.num, num) })
		switch {
		case updated && slices.Equal(rows[at].tokens, old[i].tokens):
			unchanged[num], s.loaded[num] = true, old[i].tokens
			continue
		case !updated:
			s.changed.others[num] = &row{num: num, gone: true}
		}
		if len(old[i].tokens) > 0 {
			leaving = append(leaving, &old[i])
		}
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return unchanged[r.num] })
	tail := max(0, len(rows)-1)
	for tail > 0 && rows[tail-1].num+1 == rows[tail].num {
		tail--
	}
	s.changed.tail = rows[tail:]
	joining := make([]*row, 0, len(rows))
	for i := range rows {
		if i < tail {
			s.changed.others[rows[i].num] = &rows[i]
		}
		if len(rows[i].tokens) > 0 {
			joining = append(joining, &rows[i])
		}
	}
	removed, added, err := s.regroup(leaving, joining)
	if err != nil {
		return err
	}
	return s.finder.apply(removed, added)
}

// tokenise returns the docs' rows, ascending, with no roles yet.
func (s *Session) tokenise(docs []Doc) ([]row, error) {
	records := make([][]string, len(docs))
	for i, doc := range docs {
		records[i] = doc.Values
	}
	sets, words, err := s.number(records)
	if err != nil {
		return nil, err
	}
	s.words = words
	rows := make([]row, len(docs))
	for i, doc := range docs {
		if err := s.fits(len(sets[i])); err != nil {
			return nil, err
		}
		rows[i] = row{num: doc.Num, tokens: sets[i]}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.num, b.num) })
	return rows, nil
}

// distinct returns a sorted copy of nums without repeats.
func distinct(nums []uint32) []uint32 {
	nums = slices.Clone(nums)
	slices.Sort(nums)
	return slices.Compact(nums)
}

// Nearest returns the k best matches of stored records (all of them if k is 0),
// best first and ties to the earlier record. A record is not its own match, and
// only numbers under below count; 0 is no bound. Calls may run side by side.
func (s *Session) Nearest(nums []uint32, k int, below uint32) ([][]Neighbour, error) {
	return s.searchStored(nums, request{rule: s.Rule, k: k, below: below})
}

// Retrieved is Nearest with no k, but it also lists the records that the index
// put forward and whose tokens then showed that they do not match.
func (s *Session) Retrieved(nums []uint32, below uint32) ([][]Neighbour, error) {
	return s.searchStored(nums, request{rule: s.Rule, below: below, keepFalse: true})
}

func (s *Session) searchStored(nums []uint32, req request) ([][]Neighbour, error) {
	if len(nums) == 1 && !s.config.NoMemo {
		if req.memo = s.memo.Swap(nil); req.memo == nil || req.memo.size() > memoBytes {
			req.memo = newMemo()
		}
		defer s.memo.Store(req.memo)
	}
	return s.search(req, len(nums), func(lo, hi int) ([]uint32, [][]uint32, error) {
		rows, err := s.rowsVia(req.memo, distinct(nums[lo:hi]))
		if err != nil {
			return nil, nil, err
		}
		sets := make([][]uint32, hi-lo)
		for i, num := range nums[lo:hi] {
			sets[i] = rowOf(rows, num).tokens
		}
		return nums[lo:hi], sets, nil
	})
}

// Load reads the sets of stored records for Similarity.
func (s *Session) Load(nums []uint32) error {
	rows, err := s.rows(slices.DeleteFunc(distinct(nums), func(num uint32) bool {
		_, loaded := s.loaded[num]
		return loaded || s.changed.at(num) != nil
	}))
	if err != nil {
		return err
	}
	for _, r := range rows {
		s.loaded[r.num] = r.tokens
	}
	return nil
}

// Similarity compares two records that were loaded or put. Calls may run side by
// side, but not beside Load.
func (s *Session) Similarity(a, b uint32) float64 {
	s.distances.Add(1)
	x, y := s.tokensOf(a), s.tokensOf(b)
	overlap, _ := setsim.Verify(x, y, 0)
	return s.config.Rule.Measure.Similarity(overlap, len(x), len(y))
}

func (s *Session) tokensOf(num uint32) []uint32 {
	if changed := s.changed.at(num); changed != nil {
		return changed.tokens
	}
	return s.loaded[num]
}

// Flush adds the session's changes to its transaction, and ends the session.
func (s *Session) Flush() error {
	changed := len(s.changed.tail) + len(s.changed.others)
	if changed == 0 {
		return nil
	}
	err := par.All(changed > readGrain,
		func() error { return s.finder.flush(s.tx) },
		s.flushRows,
		s.flushWords,
		func() error { return s.flushLeaders(s.tx) },
		func() error { return s.flushFollowers(s.tx) },
	)
	if err == nil && s.state != s.before {
		s.tx.Write.SetMeta(kv.MetaSets, s.state.encode())
	}
	return err
}

func (s *Session) flushRows() error {
	nums := slices.Collect(maps.Keys(s.changed.others))
	for _, r := range s.changed.tail {
		nums = append(nums, r.num)
	}
	slices.Sort(nums)
	run := s.tx.Write.Run(kv.Sets)
	var value []byte
	for _, num := range nums {
		if r := s.changed.at(num); r.gone {
			run.Delete(uint64(num))
		} else {
			value = r.appendTo(value[:0])
			run.Set(uint64(num), value)
		}
	}
	return run.Close()
}

func (s *Session) flushWords() error {
	run := s.tx.Write.Run(kv.Tokens)
	for _, row := range s.words {
		run.Set(row.code, row.value)
	}
	return run.Close()
}
