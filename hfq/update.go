package hfq

import (
	"maps"
	"slices"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/transaction"
)

// Records is some records of a store: their compared values, and their numbers.
type Records struct {
	Values join.Texts
	Nums   []uint32
}

// cell is a row of a pivot's table. Cells are in the order of their buckets.
type cell uint32

func cellOf(pivot, row int) cell { return cell(pivot<<16 | row) }
func (c cell) pivot() int        { return int(c >> 16) }
func (c cell) row() int          { return int(c & 0xffff) }

func (c *Catalogue) keys(cells []cell) []uint64 {
	keys := make([]uint64, len(cells))
	for i, at := range cells {
		keys[i] = bucketKey(c.pivots[at.pivot()].id, at.row())
	}
	return keys
}

// place gives the ascending numbers of the records that belong in each kept row.
func (c *Catalogue) place(r Records) (map[cell][]uint32, error) {
	const grain = 1024
	parts := make([]map[cell][]uint32, (len(r.Nums)+grain-1)/grain)
	err := par.Ranges(len(r.Nums), grain, func(_, lo, hi int) error {
		p, part := c.probes.Get().(*probe), map[cell][]uint32{}
		var values []string
		for i := lo; i < hi; i++ {
			values = r.Values.At(i, values[:0])
			p.Each(p.Encode(values), c.Rows.from(c.lowest), func(pivots []uint32, similarity float64) {
				for _, pivot := range pivots {
					if row := c.Rows.Of(similarity); row >= c.extents[pivot].floor {
						at := cellOf(int(pivot), row)
						part[at] = append(part[at], r.Nums[i])
					}
				}
			})
		}
		parts[lo/grain] = part
		c.probes.Put(p)
		return nil
	})
	placed := map[cell][]uint32{}
	for _, part := range parts {
		for at, nums := range part {
			placed[at] = append(placed[at], nums...)
		}
	}
	for _, nums := range placed {
		slices.Sort(nums)
	}
	return placed, err
}

// Apply keeps the tables current through a write, once in a transaction. An
// updated record is in both lists, with its old values and with its new ones.
func (c *Catalogue) Apply(tx *transaction.Tx, removed, added Records) error {
	if c.Len() == 0 {
		return nil
	}
	leaving, err := c.place(removed)
	if err != nil {
		return err
	}
	joining, err := c.place(added)
	if err != nil || len(leaving)+len(joining) == 0 {
		return err
	}
	cells := slices.AppendSeq(slices.Collect(maps.Keys(leaving)), maps.Keys(joining))
	slices.Sort(cells)
	cells = slices.Compact(cells)

	extents := slices.Clone(c.extents)
	var changed []int // pivots
	for _, at := range cells {
		e := &extents[at.pivot()]
		if len(changed) == 0 || changed[len(changed)-1] != at.pivot() {
			changed, e.counts = append(changed, at.pivot()), slices.Clone(e.counts)
		}
		e.counts[at.row()] += len(joining[at]) - len(leaving[at])
	}
	for _, pivot := range changed {
		extents[pivot].fit(c.pivots[pivot], c.allowance)
		if err := c.deleteRows(tx, pivot, extents[pivot].floor); err != nil {
			return err
		}
	}
	cells = slices.DeleteFunc(cells, func(at cell) bool { return at.row() < extents[at.pivot()].floor })
	keys := c.keys(cells)
	tx.Write.SetMeta(kv.MetaRows, encodeExtents(c.edition, extents))
	return tx.Buckets.GetMany(bucketstore.Tables, keys, func(i int, old []uint32) error {
		at := cells[i]
		nums := slices.DeleteFunc(slices.Clone(old), func(num uint32) bool {
			_, leaves := slices.BinarySearch(leaving[at], num)
			return leaves
		})
		nums = append(nums, joining[at]...)
		slices.Sort(nums)
		if nums = slices.Compact(nums); len(nums) != extents[at.pivot()].counts[at.row()] {
			return c.errRow(at)
		}
		return tx.BucketWrite.Put(bucketstore.Tables, keys[i], nums)
	})
}

func (c *Catalogue) errRow(at cell) error {
	return codec.Corruptf("row %d of similarity table %d does not hold the right records; dropping the table cures that", at.row(), c.pivots[at.pivot()].id)
}

// Check verifies that the tables hold exactly the records that they should.
// each passes every record of the store to its argument, in ascending batches.
func (c *Catalogue) Check(v *transaction.View, each func(visit func(Records) error) error) error {
	want := map[cell][]uint32{}
	if c.Len() > 0 {
		err := each(func(r Records) error {
			placed, err := c.place(r)
			for at, nums := range placed {
				want[at] = append(want[at], nums...)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	stored := map[uint64][]uint32{}
	err := v.Buckets.Scan(bucketstore.Tables, func(key uint64, nums []uint32) error {
		stored[key] = slices.Clone(nums)
		return nil
	})
	if err != nil {
		return err
	}
	for pivot, e := range c.extents {
		for row, count := range e.counts {
			at := cellOf(pivot, row)
			if count != len(want[at]) || !slices.Equal(stored[bucketKey(c.pivots[pivot].id, row)], want[at]) {
				return c.errRow(at)
			}
		}
	}
	if len(stored) != len(want) {
		return codec.Corruptf("%d buckets belong to no similarity table", len(stored)-len(want))
	}
	return nil
}
