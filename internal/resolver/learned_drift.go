package resolver

import (
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

func (r *learned) DetectDrift(tx *catalog.Tx, changeCount int, describeIncoming func() Incoming) (bool, error) {
	if r.model == nil {
		return false, nil
	}
	next := tx.Next
	before, after := next.ChangeCount, next.ChangeCount+uint64(changeCount)
	// The fit has seen the changes up to fittedAt, which an import may not have written yet.
	fittedAt := next.NextFitAt - min(next.NextFitAt, uint64(computeRefitInterval(r.model.RowCount())))
	window := computeDriftWindow(before, after)
	if after <= fittedAt || window == 0 {
		return false, nil
	}
	monitor := r.model.NewMonitor(listColumns(next))
	var decoded match.Row
	add := func(row record.Row) {
		decoded = toMatchRow(row, decoded.Values, next.Schema.Width())
		monitor.Add(decoded)
	}
	if window = min(window, before-min(before, fittedAt), tx.LastRecord); window > 0 {
		_, rows, err := record.Scan(tx.View, tx.NextRecord()-uint32(window), int(window))
		if err != nil {
			return false, err
		}
		for _, row := range rows {
			add(row)
		}
	}
	err := describeIncoming().scanKnown(add)
	return monitor.HasDrifted(), err
}
