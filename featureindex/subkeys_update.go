package featureindex

import (
	"maps"
	"slices"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/transaction"
)

// Where a set is posted depends only on its tokens and on the split marks, never
// on the order of events. Marks are never taken back, and a split moves every
// member on, so posting, withdrawing and checking all make the same walk.

// Apply withdraws some sets and then posts others. A bucket that splits needs
// the tokens of its members, which fetch returns for ascending numbers, as they
// are after the change.
func (d *Draft) Apply(removed, added []Set, fetch func(nums []uint32) ([]Set, error)) error {
	keys, err := d.index.rootsOf(removed)
	if err != nil {
		return err
	}
	err = d.walk(removed, keys, nil, func(_ uint64, b *heldBucket, nums []uint32) {
		b.dirty = true
		b.IDs = slices.DeleteFunc(b.IDs, func(id uint32) bool {
			_, found := slices.BinarySearch(nums, id)
			return found
		})
	})
	if err != nil {
		return err
	}
	if keys, err = d.index.rootsOf(added); err != nil {
		return err
	}
	for sets := added; len(keys) > 0; {
		evicted := map[uint32][]uint64{} // the codes that each set has lost its place under
		split := func(code uint64, b *heldBucket) {
			for _, id := range b.IDs {
				evicted[id] = append(evicted[id], code)
			}
			*b = heldBucket{Split: true, dirty: true}
		}
		if err := d.walk(sets, keys, split, post); err != nil || len(evicted) == 0 {
			return err
		}
		if sets, err = fetch(slices.Sorted(maps.Keys(evicted))); err != nil {
			return err
		}
		if keys, err = d.index.rootsOf(sets); err != nil {
			return err
		}
		// Any key of a set may have the code, since codes collide.
		var stack []key
		keys = slices.DeleteFunc(keys, func(root key) bool {
			set := sets[root.owner]
			for stack = append(stack[:0], root); len(stack) > 0; {
				k := stack[len(stack)-1]
				if slices.Contains(evicted[set.Num], d.index.code(k)) {
					return false
				}
				if stack = stack[:len(stack)-1]; k.room > 0 {
					stack = k.storedChildren(stack, set.Tokens, d.index.Rule)
				}
			}
			return true
		})
	}
	return nil
}

func post(_ uint64, b *heldBucket, nums []uint32) {
	before := len(b.IDs)
	if before == 0 || nums[0] > b.IDs[before-1] {
		b.IDs = append(b.IDs, nums...)
	} else {
		b.IDs = union(make([]uint32, 0, before+len(nums)), b.IDs, nums)
	}
	b.dirty = b.dirty || len(b.IDs) > before
}

// walk follows keys through split buckets, a level at a time, and calls rest
// with each bucket and the ascending numbers of the sets that stop in it. Unless
// split is nil, it is first called for each bucket that the keys would overfill.
func (d *Draft) walk(sets []Set, keys []key, split func(code uint64, b *heldBucket), rest func(code uint64, b *heldBucket, nums []uint32)) error {
	var next []key
	var nums []uint32
	adaptive, _ := d.index.Scheme.(Adaptive)
	for ; len(keys) > 0; keys, next = next, keys[:0] {
		groups, err := d.index.group(keys)
		if err != nil {
			return err
		}
		buckets, err := d.buckets(groups.Codes, nil)
		if err != nil {
			return err
		}
		if d.held == nil {
			d.held = make(map[uint64]*heldBucket, len(buckets))
		}
		for i, b := range buckets {
			code, positions := groups.Codes[i], groups.Positions(i)
			d.held[code] = b
			overfills := func(at uint32) bool {
				k := keys[at]
				return k.room > 0 && adaptive.overfull(len(b.IDs)+len(positions), len(sets[k.owner].Tokens), d.index.Rule)
			}
			if split != nil && !b.Split && slices.ContainsFunc(positions, overfills) {
				split(code, b)
			}
			nums = nums[:0]
			for _, at := range positions {
				if k := keys[at]; b.Split && k.room > 0 {
					next = k.storedChildren(next, sets[k.owner].Tokens, d.index.Rule)
				} else {
					nums = append(nums, sets[k.owner].Num)
				}
			}
			if len(nums) > 0 {
				slices.Sort(nums)
				rest(code, b, slices.Compact(nums))
			}
		}
	}
	return nil
}

// Check verifies that the index holds the postings of the sets that each hands
// to visit, some at a time, and no others.
func (s Subkeys) Check(v *transaction.View, each func(visit func([]Set) error) error) error {
	var want, have int
	var missing error
	err := each(func(sets []Set) error {
		keys, err := s.rootsOf(sets)
		if err != nil {
			return err
		}
		// Colliding keys can stop in one bucket at different levels.
		type posting struct {
			code uint64
			num  uint32
		}
		seen := map[posting]bool{}
		err = s.Open(v).walk(sets, keys, nil, func(code uint64, b *heldBucket, nums []uint32) {
			for _, num := range nums {
				seen[posting{code, num}] = true
				if _, found := slices.BinarySearch(b.IDs, num); !found && missing == nil {
					missing = codec.Corruptf("record %d is missing from index bucket %010x", num, code)
				}
			}
		})
		if want += len(seen); err != nil {
			return err
		}
		return missing
	})
	if err != nil {
		return err
	}
	err = s.Postings.Scan(v, func(_ uint64, b Bucket) error {
		have += len(b.IDs)
		return nil
	})
	if err == nil && have != want {
		return codec.Corruptf("the index has %d postings, but the records have %d keys", have, want)
	}
	return err
}
