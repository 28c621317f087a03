package featureindex

import (
	"slices"
	"sync/atomic"

	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/transaction"
)

// Audit verifies that a table holds only expected postings, by comparing the
// number of expected postings that it holds with its total.
type Audit struct {
	Postings
	foundCount atomic.Uint64
}

// Expect counts the postings of keys that the table holds. All the keys of one
// record must be given in one call.
func (a *Audit) Expect(v *transaction.View, keys Keys) error {
	groups, err := Group(keys.Codes)
	if err != nil {
		return err
	}
	return a.Read(v, groups.Codes, func(_, i int, b Bucket) error {
		var scratch [8]uint32
		found := scratch[:0]
		for _, index := range groups.Positions(i) {
			if recordNumber := keys.Nums[index]; nummap.Has(b.IDs, recordNumber) {
				found = append(found, recordNumber)
			}
		}
		slices.Sort(found)
		a.foundCount.Add(uint64(len(slices.Compact(found))))
		return nil
	})
}

// FoundCount is the number of expected postings that the table holds.
func (a *Audit) FoundCount() uint64 { return a.foundCount.Load() }

// Finish reports corruption if the table holds any posting that was not expected.
func (a *Audit) Finish(v *transaction.View) error {
	total := uint64(0)
	err := a.Scan(v, func(_ uint64, b Bucket) error {
		total += uint64(len(b.IDs))
		return nil
	})
	if found := a.FoundCount(); err == nil && total != found {
		return codec.Corruptf("%d entries in the table of %v belong to no record", total-found, a.Table)
	}
	return err
}
