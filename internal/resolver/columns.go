package resolver

import (
	"context"
	"sync"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/store/catalog"
)

// columnCache holds the column reports of one outdated commit. Commit 0 is never outdated.
type columnCache struct {
	mu      sync.Mutex
	commit  uint64
	reports []match.ColumnReport
}

// DescribeColumns is r.DescribeColumns for the snapshot that r serves. For an
// outdated snapshot it fits the model that an upgrade would store, in memory, so
// that a reader gets the same reports before and after the upgrade.
func (e *Environment) DescribeColumns(ctx context.Context, s catalog.Snapshot, r Resolver) ([]match.ColumnReport, error) {
	if !IsOutdated(s.State) || s.RecordCount == 0 {
		return r.DescribeColumns(), nil
	}
	cache := &e.outdatedColumns
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.commit == s.Commit {
		return cache.reports, nil
	}
	unfitted, err := e.New(s.Settings)
	if err != nil {
		return nil, err
	}
	// Fit writes only to Next, so the transaction needs no storage.
	fitted, err := unfitted.Fit(&catalog.Tx{Snapshot: s, Next: new(*s.State), Context: ctx}, 0, Incoming{})
	if err != nil {
		return nil, err
	}
	cache.commit, cache.reports = s.Commit, fitted.DescribeColumns()
	return cache.reports, nil
}
