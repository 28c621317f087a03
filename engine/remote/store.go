// Package remote lets one program use a store that another has open. Store is the
// calls that it can make. Local implements them on an *engine.DB, and Client sends
// them to a Handler, which passes them to a Local. So code that is written against
// Store gives the same results and errors either way.
//
// The protocol is private to one version of erdb; other programs use the JSON API of
// package httpapi. To make another method of engine.DB remote, add it to Store and
// Client: the Handler finds it by reflection.
package remote

import (
	"bytes"
	"context"
	"iter"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/report"
)

// Store is an open store, in this process or another. engine.DB documents the methods.
type Store interface {
	Settings() engine.Settings
	Columns() []string
	Sources() []string
	NeedsUpgrade() bool
	ApplySettings(ctx context.Context, settings engine.Settings) error

	Import(ctx context.Context, records iter.Seq2[engine.Record, error], options engine.ImportOptions) (engine.Summary, error)
	Sync(ctx context.Context, records iter.Seq2[engine.Record, error], options engine.SyncOptions) (engine.SyncSummary, error)
	Delete(ctx context.Context, keys ...engine.Key) (int, error)

	Resolve(ctx context.Context, address string) (engine.Key, error)
	Record(ctx context.Context, key engine.Key) (engine.Member, error)
	Records(ctx context.Context) iter.Seq2[engine.Member, error]
	Cluster(ctx context.Context, id engine.ClusterID) (engine.Cluster, error)
	Clusters(ctx context.Context) iter.Seq2[engine.Cluster, error]
	GoldenRecords(ctx context.Context, options engine.GoldenOptions) iter.Seq2[engine.GoldenRecord, error]
	Changes(ctx context.Context, since uint64) iter.Seq2[engine.Change, error]
	NetChanges(ctx context.Context, since uint64, visit func(engine.NetChange) error) (uint64, error)

	MatchAll(ctx context.Context, records []engine.Record, options engine.MatchOptions) ([][]engine.Match, error)
	// FindUnknownFields returns what engine.DB.UnknownFields does.
	FindUnknownFields(ctx context.Context, names []string) ([]string, error)
	Explain(ctx context.Context, a, b engine.Key) (engine.Explanation, error)
	Pairs(ctx context.Context) iter.Seq2[engine.Doubt, error]
	Decide(ctx context.Context, request engine.DecisionRequest) (engine.DecisionResult, error)
	Decisions(ctx context.Context) ([]engine.Decision, error)
	Conflicts(ctx context.Context, limit int) ([]engine.Conflict, error)
	Label(ctx context.Context, labels []engine.Label, options engine.LabelOptions) (int, error)
	Thresholds(ctx context.Context, labels []engine.Label, minPrecision float64) (engine.ThresholdReport, error)

	SearchAll(ctx context.Context, queries engine.Texts, options engine.SearchOptions) iter.Seq2[engine.Hit, error]
	LearnTables(ctx context.Context, queries engine.Texts, options engine.LearnOptions) ([]engine.Table, error)
	Tables(ctx context.Context) ([]engine.Table, error)
	DropTables(ctx context.Context, ids ...int) error
	QueryLog(ctx context.Context) (engine.QueryLog, error)
	SetQueryLog(ctx context.Context, capacity int) error

	Stats(ctx context.Context) (engine.Stats, error)
	Model(ctx context.Context) (engine.ModelReport, error)
	Codes(ctx context.Context, key engine.Key) ([]uint64, error)
	Bucket(ctx context.Context, code uint64) (engine.Bucket, error)
	Page(ctx context.Context, number uint32) (engine.Page, error)
	// RenderReport returns what report.Write writes.
	RenderReport(ctx context.Context, title string) ([]byte, error)

	Check(ctx context.Context) error
	Compact(ctx context.Context, options engine.CompactOptions) error
	Recluster(ctx context.Context, tuning engine.Tuning) error
	Upgrade(ctx context.Context, options engine.UpgradeOptions) error
}

// Local is the Store of a DB that this process has open.
type Local struct{ *engine.DB }

// FindUnknownFields implements Store.
func (l Local) FindUnknownFields(_ context.Context, names []string) ([]string, error) {
	return l.UnknownFields(names...), nil
}

// RenderReport implements Store.
func (l Local) RenderReport(ctx context.Context, title string) ([]byte, error) {
	var html bytes.Buffer
	err := report.Write(ctx, &html, l.DB, title)
	return html.Bytes(), err
}
