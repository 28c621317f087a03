package setindex

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// tally summarises a collection of numbered values, whatever their order.
type tally struct {
	count int
	sum   uint64
}

func (t *tally) add(num uint32, value []byte) {
	t.count++
	t.sum += xxhash.Sum64(binary.LittleEndian.AppendUint32(slices.Clip(value), num))
}

// Check verifies that the index describes exactly the records that each hands
// to visit, in any order. The values must stay valid after visit returns.
func (x *Index) Check(v *transaction.View, each func(visit func(Doc) error) error) error {
	r, err := x.open(v)
	if err != nil {
		return err
	}
	records, err := r.checkSets(each)
	if err != nil {
		return err
	}
	if err := r.checkDictionary(); err != nil {
		return err
	}
	if err := r.checkTwins(records); err != nil {
		return err
	}
	return r.finder.check()
}

// checkSets compares each record's values with its set, and counts the records.
func (r *reader) checkSets(each func(visit func(Doc) error) error) (count int, err error) {
	var docs []Doc
	known := r.state.tokens
	flush := func() error {
		slices.SortFunc(docs, func(a, b Doc) int { return cmp.Compare(a.Num, b.Num) })
		nums, records := make([]uint32, len(docs)), make([][]string, len(docs))
		for i, doc := range docs {
			nums[i], records[i] = doc.Num, doc.Values
		}
		count, docs = count+len(docs), docs[:0]
		sets, _, err := r.number(records)
		if err != nil {
			return err
		}
		if r.state.tokens != known {
			return codec.Corruptf("the dictionary lacks a token of one of the records %d to %d", nums[0], nums[len(nums)-1])
		}
		rows, err := r.rows(nums)
		for i := 0; i < len(rows) && err == nil; i++ {
			if !slices.Equal(rows[i].tokens, sets[i]) {
				err = codec.Corruptf("the token set of record %d does not match its values", nums[i])
			}
		}
		return err
	}
	err = each(func(doc Doc) error {
		if doc.Outdated {
			count++
			return nil
		}
		if docs = append(docs, doc); len(docs) < r.config.step {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	return count, err
}

func (r *reader) checkDictionary() error {
	return r.view.KV.Scan(kv.Tokens, 0, func(code uint64, row []byte) (bool, error) {
		var fault error
		err := eachWord(row, func(number uint32, text []byte) {
			if number > r.state.tokens || r.code(xxhash.Sum64(text)) != code {
				fault = codec.Corruptf("token %d is out of place in the dictionary", number)
			}
		})
		return true, cmp.Or(err, fault)
	})
}

// checkTwins verifies that each set has one leader, which is listed under the
// set's code, and whose group is the later records with that set.
func (r *reader) checkTwins(records int) error {
	var listed, followers [2]tally // as the rows have it, and as the lists do
	var buffer []byte
	addLeader := func(t *tally, code uint64, num uint32) { t.add(num, binary.LittleEndian.AppendUint64(nil, code)) }
	grouped := 0
	err := r.scanStored(0, func(stored *row) error {
		if records--; len(stored.tokens) == 0 {
			return nil
		}
		code := r.setCode(stored.tokens, &buffer)
		if !stored.leader {
			followers[0].add(stored.num, buffer)
			return nil
		}
		if addLeader(&listed[0], code, stored.num); stored.group > r.state.groups {
			return codec.Corruptf("record %d has a group that was never made", stored.num)
		}
		nums, err := r.followersOf(stored.num, stored.group, 1<<31-1)
		for _, num := range nums {
			followers[1].add(num, buffer)
		}
		return err
	})
	if err != nil {
		return err
	}
	err = r.view.KV.Scan(kv.Followers, 0, func(uint64, []byte) (bool, error) {
		grouped++
		return true, nil
	})
	if err != nil {
		return err
	}
	err = leaders.Scan(r.view, func(code uint64, b featureindex.Bucket) error {
		for _, num := range b.IDs {
			addLeader(&listed[1], code, num)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case records != 0:
		return codec.Corruptf("%d token sets belong to no record", -records)
	case listed[0] != listed[1]:
		return codec.Corruptf("the list of distinct sets does not match the records")
	case followers[0] != followers[1] || grouped != followers[0].count:
		return codec.Corruptf("the lists of identical records do not match the records")
	}
	return nil
}

// eachLeaderBatch visits the committed leaders' sets, some at a time.
func (r *reader) eachLeaderBatch(visit func([]featureindex.Set) error) error {
	var sets []featureindex.Set
	err := r.scanStored(0, func(stored *row) error {
		if stored.leader {
			sets = append(sets, featureindex.Set{Num: stored.num, Tokens: slices.Clone(stored.tokens)})
		}
		if len(sets) < r.config.step {
			return nil
		}
		defer func() { sets = sets[:0] }()
		return visit(sets)
	})
	if err != nil {
		return err
	}
	return visit(sets)
}
