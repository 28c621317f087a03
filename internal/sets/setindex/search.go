package setindex

import (
	"cmp"
	"math"
	"slices"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/sets/setsim"
)

// request is what the queries of one search have in common.
type request struct {
	rule      setsim.Rule
	k         int
	below     uint32
	keepFalse bool
	// memo is only for a request that one goroutine answers.
	memo *memo
}

// hit is a leader and its overlap with a query.
type hit struct {
	num, group    uint32
	overlap, size int
}

// query collects the best leaders for one set. Each leader is the earliest of
// its twins, so the best k records are among the twins of the best k leaders;
// one more is kept because the query may be among them itself.
type query struct {
	request
	self   uint32
	tokens []uint32
	// hits is in order once it has keep entries, and never has more.
	hits      []hit
	keep      int
	distances uint64
}

// compare puts the better hit first.
func (q *query) compare(a, b hit) int {
	m := len(q.tokens)
	return cmp.Or(q.rule.Measure.Compare(b.overlap, b.size, m, a.overlap, a.size, m), cmp.Compare(a.num, b.num))
}

func (q *query) full() bool { return len(q.hits) == q.keep }

// wants reports whether a matching hit would be kept.
func (q *query) wants(h hit) bool { return !q.full() || q.compare(h, q.hits[q.keep-1]) < 0 }

// offer takes a matching hit, which must not have been offered before.
func (q *query) offer(h hit) {
	switch {
	case h.num >= q.below || !q.wants(h):
	case q.full():
		at, _ := slices.BinarySearchFunc(q.hits, h, q.compare)
		q.hits = slices.Insert(q.hits[:q.keep-1], at, h)
	default:
		if q.hits = append(q.hits, h); q.full() {
			slices.SortFunc(q.hits, q.compare)
		}
	}
}

// verify compares the query with a leader, and offers it if they match.
func (q *query) verify(leader *row) {
	size, need := len(leader.tokens), 0
	if !q.keepFalse {
		if need = q.rule.Overlap(size, len(q.tokens)); need > min(size, len(q.tokens)) {
			return
		}
	}
	if leader.num != q.self {
		q.distances++
	}
	if overlap, ok := setsim.Verify(q.tokens, leader.tokens, need); ok {
		q.offer(hit{num: leader.num, group: leader.group, overlap: overlap, size: size})
	}
}

// searchGrain is how many queries share their reads.
const searchGrain = 256

// search answers n queries. source gives a range of them: their own record
// numbers, or zeros, and their sets.
func (r *reader) search(req request, n int, source func(lo, hi int) ([]uint32, [][]uint32, error)) ([][]Neighbour, error) {
	req.below = cmp.Or(req.below, math.MaxUint32)
	keep := math.MaxInt
	if req.k > 0 {
		keep = min(req.k, math.MaxInt-1) + 1
	}
	stored := r.config.Rule
	indexed := req.rule.Measure == stored.Measure && req.rule.Threshold.Num > 0 && req.rule.Threshold.Compare(stored.Threshold) >= 0
	results := make([][]Neighbour, n)
	return results, par.Ranges(n, searchGrain, func(_, lo, hi int) error {
		selves, sets, err := source(lo, hi)
		if err != nil {
			return err
		}
		all := make([]query, hi-lo)
		queries := make([]*query, 0, len(all))
		for i := range all {
			if all[i] = (query{request: req, self: selves[i], tokens: sets[i], keep: keep}); len(sets[i]) > 0 {
				queries = append(queries, &all[i])
			}
		}
		if indexed {
			err = r.finder.find(queries, req.memo)
		} else {
			err = r.scan(queries)
		}
		followers := map[followerList][]uint32{}
		if req.memo != nil {
			followers = req.memo.followers
		}
		for i := 0; i < len(all) && err == nil; i++ {
			r.distances.Add(all[i].distances)
			results[lo+i], err = r.expand(&all[i], followers)
		}
		return err
	})
}

// scan compares the queries with every leader.
func (r *reader) scan(queries []*query) error {
	if len(queries) == 0 {
		return nil
	}
	return r.scanLeaders(func(leader *row) {
		for _, q := range queries {
			q.verify(leader)
		}
	})
}

// expand turns a query's leaders into records. followers remembers the groups
// that other queries have read.
func (r *reader) expand(q *query, followers map[followerList][]uint32) ([]Neighbour, error) {
	slices.SortFunc(q.hits, q.compare)
	var found []Neighbour
	for i, h := range q.hits {
		similarity := q.rule.Measure.Similarity(h.overlap, h.size, len(q.tokens))
		if q.k > 0 && len(found) >= q.k && similarity < found[len(found)-1].Similarity {
			break
		}
		twins, known := followers[followerList{h.group, q.keep}]
		if !known && h.group != 0 {
			var err error
			if twins, err = r.followersOf(h.num, h.group, q.keep); err != nil {
				return nil, err
			}
			followers[followerList{h.group, q.keep}] = twins
		}
		if h.num != q.self {
			found = append(slices.Grow(found, len(q.hits)-i), Neighbour{h.num, similarity})
		}
		for _, num := range twins {
			if num != q.self && num < q.below {
				found = append(found, Neighbour{num, similarity})
			}
		}
	}
	slices.SortFunc(found, Compare)
	if q.k > 0 && len(found) > q.k {
		found = found[:q.k]
	}
	return found, nil
}
