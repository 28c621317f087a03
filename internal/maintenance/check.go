// Package maintenance verifies and rewrites whole stores: check, compact, rebuild
// and upgrade.
package maintenance

import (
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/search"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// maxFaults bounds the corruption errors that one Check returns.
const maxFaults = 20

// Check verifies every checksum of the last commit, and then every
// cross-reference. It joins an error for each of the first maxFaults faults.
func Check(ctx context.Context, db *mvcc.DB) error {
	var faults []error
	report := func(err error) error {
		if !errors.Is(err, codec.ErrCorrupt) {
			return err
		}
		if !slices.ContainsFunc(faults, func(e error) bool { return e.Error() == err.Error() }) {
			faults = append(faults, err)
		}
		if len(faults) == maxFaults {
			return errors.New("the check stopped there")
		}
		return nil
	}
	err := db.View(ctx, func(s mvcc.Snapshot) error {
		if err := s.View.Check(ctx, report); err != nil || len(faults) > 0 {
			return err // corrupt files would only fail again
		}
		return checkReferences(ctx, s, report)
	})
	return errors.Join(append(faults, err)...)
}

func checkReferences(ctx context.Context, s mvcc.Snapshot, report func(error) error) error {
	live, err := checkRecords(ctx, s.Snapshot)
	if err != nil {
		return report(err)
	}
	if err := report(s.Members.Check(ctx, s.View, live, s.NextRecord(), s.Totals, s.Decisions)); err != nil {
		return err
	}
	if resolver.IsOutdated(s.State) {
		return nil // the derived data is never read, and the upgrade discards it
	}
	if err := s.Resolver.Check(ctx, s.Snapshot, live, report); err != nil {
		return err
	}
	if err := report(resolver.CheckMustMatchIndex(ctx, s.Snapshot)); err != nil {
		return err
	}
	return report(search.CheckTables(ctx, s.Snapshot))
}

// checkRecords verifies the records, the tombstones and the id index, and
// returns the record numbers in use.
func checkRecords(ctx context.Context, s catalog.Snapshot) (*roaring.Bitmap, error) {
	live, ids := roaring.New(), featureindex.Audit{Postings: record.IDs.Postings}
	err := s.ScanBatches(ctx, func(recordNumbers []uint32, rows []record.Row) error {
		for i, row := range rows {
			source, id := row.Key()
			if recordNumbers[i] == 0 || recordNumbers[i] >= s.NextRecord() || id == "" || int(source) >= len(s.Schema.Sources.List) || row.Width() > s.Schema.Width() {
				return codec.Corruptf("record %d does not fit the store's counters, sources and columns", recordNumbers[i])
			}
		}
		live.AddMany(recordNumbers)
		return ids.Expect(s.View, computeIDKeys(recordNumbers, rows))
	})
	if err != nil {
		return nil, err
	}
	if n := live.GetCardinality(); n != s.RecordCount {
		return nil, codec.Corruptf("there are %d records, but the store counts %d", n, s.RecordCount)
	}
	if ids.FoundCount() != s.RecordCount {
		return nil, codec.Corruptf("the id index lacks %d records", s.RecordCount-ids.FoundCount())
	}
	if err := ids.Finish(s.View); err != nil {
		return nil, err
	}
	return live, s.View.KV.Scan(kv.Tombstones, 0, func(recordNumber uint64, row []byte) (bool, error) {
		if recordNumber > s.LastRecord || live.Contains(uint32(recordNumber)) || !record.Valid(row) {
			return false, codec.Corruptf("the tombstone of record %d is invalid", recordNumber)
		}
		return true, nil
	})
}

// computeIDKeys returns the postings of some records in the id index.
func computeIDKeys(recordNumbers []uint32, rows []record.Row) featureindex.Keys {
	keys := featureindex.Keys{Nums: recordNumbers}
	for _, row := range rows {
		keys.Codes = append(keys.Codes, record.IDCode(row.Key()))
	}
	return keys
}
