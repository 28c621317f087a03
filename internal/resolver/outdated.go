package resolver

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
)

// outdated is the Resolver of a commit for which IsOutdated is true. Every method
// that needs a model or an index returns ErrUpgradeRequired.
type outdated struct{}

func (outdated) ValidateRecord(*catalog.Settings, *catalog.Schema, []string) error {
	return errdefs.ErrUpgradeRequired
}

func (outdated) EstimateBatchBytes(rowBytes int) int64 { return catalog.EstimateBatchBytes(rowBytes) }

func (outdated) SplitBatch(_ *catalog.Settings, _ *catalog.Schema, rows []record.Row) [][]record.Row {
	return [][]record.Row{rows}
}

func (outdated) Resolve(*catalog.Tx, *Batch, *membership.Policy) (func() error, error) {
	return nil, errdefs.ErrUpgradeRequired
}

func (outdated) Index(*catalog.Tx, *Batch) error { return errdefs.ErrUpgradeRequired }

func (outdated) Purge(*catalog.Tx) error { return errdefs.ErrUpgradeRequired }

func (outdated) Sweep(CommitFunc) error { return errdefs.ErrUpgradeRequired }

func (outdated) Threshold(*catalog.Settings) (float64, error) { return 0, errdefs.ErrUpgradeRequired }

func (outdated) Match(catalog.Snapshot, []record.Row, float64, int) ([][]Neighbour, RowFetcher, error) {
	return nil, nil, errdefs.ErrUpgradeRequired
}

func (outdated) Explain(catalog.Snapshot, record.Row, record.Row) (Comparison, error) {
	return Comparison{}, errdefs.ErrUpgradeRequired
}

func (outdated) SearchIndex(setsim.Measure, token.Scheme) *setindex.Index { return nil }

func (outdated) CanScore(*catalog.Settings) error { return errdefs.ErrUpgradeRequired }

func (outdated) NeedsFit(*catalog.Tx, int) bool { return false }

func (outdated) DetectDrift(*catalog.Tx, int, func() Incoming) (bool, error) { return false, nil }

func (outdated) Fit(*catalog.Tx, int, Incoming) (Resolver, error) {
	return nil, errdefs.ErrUpgradeRequired
}

func (outdated) Reconfigure(*catalog.Settings, CommitFunc) (func(*catalog.Tx) (Resolver, error), error) {
	return nil, errdefs.ErrUpgradeRequired
}

func (outdated) DescribeColumns() []match.ColumnReport { return nil }

func (outdated) Statistics() Statistics { return Statistics{} }

func (outdated) Postings(catalog.Snapshot) (featureindex.Postings, error) {
	return featureindex.Postings{}, errdefs.ErrUpgradeRequired
}

func (outdated) Codes(catalog.Snapshot, uint32, record.Row) ([]uint64, error) {
	return nil, errdefs.ErrUpgradeRequired
}

func (outdated) Check(context.Context, catalog.Snapshot, *roaring.Bitmap, func(error) error) error {
	return errdefs.ErrUpgradeRequired
}
