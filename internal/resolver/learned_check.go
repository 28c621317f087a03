package resolver

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

func (r *learned) Postings(catalog.Snapshot) (featureindex.Postings, error) {
	return r.keyIndex().Postings, nil
}

func (r *learned) Codes(s catalog.Snapshot, recordNumber uint32, row record.Row) ([]uint64, error) {
	m := r.model
	if s.AwaitsReindex(recordNumber) {
		m = r.previous
	}
	if m == nil {
		return nil, nil
	}
	keys, err := r.computeKeys(s, m, []record.Row{row})
	return keys.codes.values, err
}

func (r *learned) Check(ctx context.Context, s catalog.Snapshot, live *roaring.Bitmap, report func(error) error) error {
	if err := report(r.checkPostings(ctx, s)); err != nil {
		return err
	}
	err := r.signatures.Scan(s.View, func(recordNumber uint32, _ match.Signature) error {
		if !live.Contains(recordNumber) {
			return codec.Corruptf("record %d is missing, but has a signature", recordNumber)
		}
		return nil
	})
	if err := report(err); err != nil {
		return err
	}
	return report(checkPageOwners(s.View, nil))
}

// checkPostings verifies that every posting and signature is that of a live
// record. A bucket evicts its oldest members, so a missing posting is valid.
func (r *learned) checkPostings(ctx context.Context, s catalog.Snapshot) error {
	if r.model == nil && s.RecordCount > 0 {
		return codec.Corruptf("the store has records but no model")
	}
	audit := featureindex.Audit{Postings: r.keyIndex().Postings}
	err := s.ScanBatches(ctx, func(recordNumbers []uint32, rows []record.Row) error {
		stored, err := r.signatures.Gather(s.View, recordNumbers, nil)
		if err != nil {
			return err
		}
		var postings featureindex.Keys
		valid := make([]bool, len(recordNumbers))
		// A record that awaits reindexing may be under either model.
		lo, _ := slices.BinarySearch(recordNumbers, uint32(s.ReindexCursor))
		hi, _ := slices.BinarySearch(recordNumbers, uint32(s.ReindexEnd))
		for _, part := range []struct {
			model  *model
			lo, hi int
		}{{r.model, 0, len(recordNumbers)}, {r.previous, lo, hi}} {
			if part.lo >= part.hi {
				continue
			}
			keys, err := r.computeKeys(s, part.model, rows[part.lo:part.hi])
			if err != nil {
				return err
			}
			keys.appendTo(&postings, recordNumbers[part.lo:part.hi])
			for i, signature := range keys.signatures {
				valid[part.lo+i] = valid[part.lo+i] || signature == stored[part.lo+i]
			}
		}
		if index := slices.Index(valid, false); index >= 0 {
			return codec.Corruptf("the signature of record %d does not match its values", recordNumbers[index])
		}
		return audit.Expect(s.View, postings)
	})
	if err != nil {
		return err
	}
	return audit.Finish(s.View)
}
