package setindex

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// Each follower has a key of its own, its group and then its number, so that
// adding one or reading the first few costs the same in a group of any size.
func followerKey(group, num uint32) uint64 { return uint64(group)<<32 | uint64(num) }

// followerChanges are ascending and disjoint.
type followerChanges struct{ added, removed []uint32 }

func contains(nums []uint32, num uint32) bool {
	_, found := slices.BinarySearch(nums, num)
	return found
}

// followersOf returns the earliest followers in a leader's group, at most limit.
func (r *reader) followersOf(leader, group uint32, limit int) ([]uint32, error) {
	var changed followerChanges
	if c := r.followers[group]; c != nil {
		changed = *c
	}
	var nums []uint32
	if group != 0 && group <= r.storedGroups {
		// Starting at the leader skips what deleted followers have left behind.
		err := r.view.KV.Scan(kv.Followers, followerKey(group, leader), func(key uint64, _ []byte) (bool, error) {
			if uint32(key>>32) != group {
				return false, nil
			}
			if !contains(changed.removed, uint32(key)) {
				nums = append(nums, uint32(key))
			}
			return len(nums) < limit, nil
		})
		if err != nil {
			return nil, err
		}
	}
	nums = append(nums, changed.added[:min(limit, len(changed.added))]...)
	slices.Sort(nums)
	return nums[:min(limit, len(nums))], nil
}

// setCode hashes a whole set, with buffer as scratch.
func (x *Index) setCode(tokens []uint32, buffer *[]byte) uint64 {
	*buffer = codec.AppendGaps((*buffer)[:0], tokens)
	return x.code(xxhash.Sum64(*buffer))
}

// twins is what one session does to the records that have one set.
type twins struct {
	leader  *row     // as stored, or nil
	leaving []uint32 // ascending
	joining []*row   // ascending
}

// regroup gives the joining rows their roles, finds new leaders where the old
// ones leave, and returns the sets to withdraw from the index and to add to it.
// Both lists of rows ascend, and have no empty set.
func (s *Session) regroup(leaving, joining []*row) (removed, added []featureindex.Set, err error) {
	moves := slices.Concat(leaving, joining)
	codes := make([]uint64, len(moves))
	var buffer []byte
	for i, move := range moves {
		codes[i] = s.setCode(move.tokens, &buffer)
	}
	groups, err := featureindex.Group(codes)
	if err != nil {
		return nil, nil, err
	}
	stored := make([][]uint32, len(groups.Codes))
	err = leaders.Read(s.view, groups.Codes, func(_, i int, b featureindex.Bucket) error {
		stored[i] = append(stored[i], b.IDs...)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	nums := slices.Concat(stored...)
	slices.Sort(nums)
	// The session's rows may already have replaced those of the old leaders.
	old, err := (&reader{view: s.view}).rows(slices.Compact(nums))
	if err != nil {
		return nil, nil, err
	}

	var t twins
	var rest []uint32
	for g, code := range groups.Codes {
		// One code nearly always means one set, but nothing relies on it.
		for rest = append(rest[:0], groups.Positions(g)...); len(rest) > 0; {
			tokens := moves[rest[0]].tokens
			t = twins{leaving: t.leaving[:0], joining: t.joining[:0]}
			rest = slices.DeleteFunc(rest, func(at uint32) bool {
				same := slices.Equal(moves[at].tokens, tokens)
				if same && int(at) < len(leaving) {
					t.leaving = append(t.leaving, moves[at].num)
				} else if same {
					t.joining = append(t.joining, moves[at])
				}
				return same
			})
			for _, num := range stored[g] {
				if candidate := rowOf(old, num); slices.Equal(candidate.tokens, tokens) {
					t.leader = candidate
				}
			}
			next, err := s.elect(t)
			if err != nil {
				return nil, nil, err
			}
			if t.leader != nil && t.leader.num != next {
				removed = append(removed, t.leader.set())
				s.deposed.Codes, s.deposed.Nums = append(s.deposed.Codes, code), append(s.deposed.Nums, t.leader.num)
			}
			if next != 0 && (t.leader == nil || t.leader.num != next) {
				added = append(added, featureindex.Set{Num: next, Tokens: tokens})
				s.elected.Codes, s.elected.Nums = append(s.elected.Codes, code), append(s.elected.Nums, next)
			}
		}
	}
	// Arrival order keeps the M-tree the same however records are batched.
	byNum := func(a, b featureindex.Set) int { return cmp.Compare(a.Num, b.Num) }
	slices.SortFunc(removed, byNum)
	slices.SortFunc(added, byNum)
	return removed, added, nil
}

// rowOf finds a number that is known to be among ascending rows.
func rowOf(rows []row, num uint32) *row {
	at, _ := slices.BinarySearchFunc(rows, num, func(r row, num uint32) int { return cmp.Compare(r.num, num) })
	return &rows[at]
}

// elect makes the earliest of a set's records its leader and the others its
// followers. It returns the leader's number, or 0 if no record is left.
func (s *Session) elect(t twins) (uint32, error) {
	if t.leader == nil && len(t.leaving) > 0 {
		return 0, codec.Corruptf("the token set of record %d is not indexed", t.leaving[0])
	}
	if t.leader == nil && len(t.joining) == 1 {
		t.joining[0].leader = true
		return t.joining[0].num, nil
	}
	c := &followerChanges{removed: slices.Clone(t.leaving)}
	var group, heir uint32 // heir is the earliest stored record that stays
	if t.leader != nil {
		group, heir = t.leader.group, t.leader.num
		if len(t.leaving) > 0 && t.leaving[0] == heir {
			c.removed, heir = c.removed[1:], 0
			s.followers[group] = c
			first, err := s.followersOf(t.leader.num, group, 1)
			if delete(s.followers, group); err != nil {
				return 0, err
			}
			if len(first) > 0 {
				heir = first[0]
			}
		}
	}
	for _, joining := range t.joining {
		c.added = append(c.added, joining.num)
	}
	incumbent := t.leader != nil && heir == t.leader.num
	var next *row
	switch {
	case len(t.joining) > 0 && (heir == 0 || t.joining[0].num < heir):
		next, c.added = t.joining[0], c.added[1:]
		if incumbent {
			s.changed.others[heir] = &row{num: heir, tokens: t.leader.tokens}
			c.added = insert(c.added, heir)
		}
	case heir != 0:
		next = &row{num: heir, tokens: t.leader.tokens}
		if !incumbent {
			c.removed = insert(c.removed, heir)
		}
		if !incumbent || group == 0 {
			s.changed.others[heir] = next
		}
	default:
		next = &row{}
	}
	if group == 0 && len(c.added) > 0 {
		if s.state.groups == math.MaxUint32-1 {
			return 0, errors.New("the store has used up its group numbers: rebuild it")
		}
		s.state.groups++
		group = s.state.groups
	}
	if next.leader, next.group = true, group; group != 0 {
		s.followers[group] = c
	}
	return next.num, nil
}

func insert(nums []uint32, num uint32) []uint32 {
	at, _ := slices.BinarySearch(nums, num)
	return slices.Insert(nums, at, num)
}

func (s *Session) flushLeaders(tx *transaction.Tx) error {
	keys := featureindex.Keys{Codes: append(s.elected.Codes, s.deposed.Codes...), Nums: append(s.elected.Nums, s.deposed.Nums...)}
	_, err := featureindex.Keyed{Postings: leaders}.Replace(tx, keys, len(s.elected.Codes))
	return err
}

func (s *Session) flushFollowers(tx *transaction.Tx) error {
	run := tx.Write.Run(kv.Followers)
	for _, group := range slices.Sorted(maps.Keys(s.followers)) {
		for added, removed := s.followers[group].added, s.followers[group].removed; len(added)+len(removed) > 0; {
			if len(removed) == 0 || len(added) > 0 && added[0] < removed[0] {
				run.Set(followerKey(group, added[0]), []byte{})
				added = added[1:]
			} else {
				run.Delete(followerKey(group, removed[0]))
				removed = removed[1:]
			}
		}
	}
	return run.Close()
}
