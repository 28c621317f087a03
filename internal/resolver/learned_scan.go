package resolver

import (
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/segment"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// newStoreScan returns a segment.Input.Scan of the stored and the incoming records.
func newStoreScan(tx *catalog.Tx, incoming Incoming) func(visit func(segment.ScannedRow)) error {
	return func(visit func(segment.ScannedRow)) error {
		var decoded match.Row
		visitRow := func(recordNumber uint32, row record.Row, weight float64) {
			decoded = toMatchRow(row, decoded.Values, tx.Next.Schema.Width())
			visit(segment.ScannedRow{Row: decoded, Weight: weight, Draw: computeDraw(recordNumber) / weight})
		}
		keptFraction := 1 - float64(incoming.ReplacedCount)/float64(max(tx.RecordCount, 1))
		err := tx.ScanBatches(tx.Context, func(recordNumbers []uint32, rows []record.Row) error {
			for i, recordNumber := range recordNumbers {
				if isSampled(^recordNumber, keptFraction) && !nummap.Has(incoming.Outdated, recordNumber) {
					visitRow(recordNumber, rows[i], 1)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		recordNumber, weight := tx.NextRecord(), 1.0
		if incoming.Scan == nil {
			weight = float64(incoming.Count) / float64(max(len(incoming.Sample), 1))
		}
		return incoming.scanKnown(func(row record.Row) {
			visitRow(recordNumber, row, weight)
			recordNumber++
		})
	}
}

// scanKnown visits all the incoming rows, or the sample if only that is known.
func (in Incoming) scanKnown(visit func(row record.Row)) error {
	return in.scanSample(0, 1, visit)
}
