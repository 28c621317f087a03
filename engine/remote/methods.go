package remote

import (
	"context"
	"iter"

	"github.com/erdb/erdb/engine"
)

// The methods of Store that make a request. One that may change the settings, the
// columns or the sources uses callAndRefresh.

// ApplySettings implements Store.
func (c *Client) ApplySettings(ctx context.Context, settings engine.Settings) error {
	return c.callAndRefresh(ctx, "ApplySettings", nil, settings)
}

// Import implements Store.
func (c *Client) Import(ctx context.Context, records iter.Seq2[engine.Record, error], options engine.ImportOptions) (result engine.Summary, err error) {
	err = c.callAndRefresh(ctx, "Import", &result, records, options)
	return result, err
}

// Sync implements Store.
func (c *Client) Sync(ctx context.Context, records iter.Seq2[engine.Record, error], options engine.SyncOptions) (result engine.SyncSummary, err error) {
	err = c.callAndRefresh(ctx, "Sync", &result, records, options)
	return result, err
}

// Delete implements Store.
func (c *Client) Delete(ctx context.Context, keys ...engine.Key) (result int, err error) {
	err = c.call(ctx, "Delete", &result, keys)
	return result, err
}

// Resolve implements Store.
func (c *Client) Resolve(ctx context.Context, address string) (result engine.Key, err error) {
	err = c.call(ctx, "Resolve", &result, address)
	return result, err
}

// Record implements Store.
func (c *Client) Record(ctx context.Context, key engine.Key) (result engine.Member, err error) {
	err = c.call(ctx, "Record", &result, key)
	return result, err
}

// Records implements Store.
func (c *Client) Records(ctx context.Context) iter.Seq2[engine.Member, error] {
	return c.stream[engine.Member](ctx, "Records", nil)
}

// Cluster implements Store.
func (c *Client) Cluster(ctx context.Context, id engine.ClusterID) (result engine.Cluster, err error) {
	err = c.call(ctx, "Cluster", &result, id)
	return result, err
}

// Clusters implements Store.
func (c *Client) Clusters(ctx context.Context) iter.Seq2[engine.Cluster, error] {
	return c.stream[engine.Cluster](ctx, "Clusters", nil)
}

// GoldenRecords implements Store.
func (c *Client) GoldenRecords(ctx context.Context, options engine.GoldenOptions) iter.Seq2[engine.GoldenRecord, error] {
	return c.stream[engine.GoldenRecord](ctx, "GoldenRecords", nil, options)
}

// Changes implements Store.
func (c *Client) Changes(ctx context.Context, since uint64) iter.Seq2[engine.Change, error] {
	return c.stream[engine.Change](ctx, "Changes", nil, since)
}

// NetChanges implements Store.
func (c *Client) NetChanges(ctx context.Context, since uint64, visit func(engine.NetChange) error) (result uint64, err error) {
	err = c.call(ctx, "NetChanges", &result, since, visit)
	return result, err
}

// MatchAll implements Store.
func (c *Client) MatchAll(ctx context.Context, records []engine.Record, options engine.MatchOptions) (result [][]engine.Match, err error) {
	err = c.call(ctx, "MatchAll", &result, records, options)
	return result, err
}

// FindUnknownFields implements Store.
func (c *Client) FindUnknownFields(ctx context.Context, names []string) (result []string, err error) {
	err = c.call(ctx, "FindUnknownFields", &result, names)
	return result, err
}

// Explain implements Store.
func (c *Client) Explain(ctx context.Context, a, b engine.Key) (result engine.Explanation, err error) {
	err = c.call(ctx, "Explain", &result, a, b)
	return result, err
}

// Pairs implements Store.
func (c *Client) Pairs(ctx context.Context) iter.Seq2[engine.Doubt, error] {
	return c.stream[engine.Doubt](ctx, "Pairs", nil)
}

// Decide implements Store.
func (c *Client) Decide(ctx context.Context, request engine.DecisionRequest) (result engine.DecisionResult, err error) {
	err = c.call(ctx, "Decide", &result, request)
	return result, err
}

// Decisions implements Store.
func (c *Client) Decisions(ctx context.Context) (result []engine.Decision, err error) {
	err = c.call(ctx, "Decisions", &result)
	return result, err
}

// Conflicts implements Store.
func (c *Client) Conflicts(ctx context.Context, limit int) (result []engine.Conflict, err error) {
	err = c.call(ctx, "Conflicts", &result, limit)
	return result, err
}

// Label implements Store.
func (c *Client) Label(ctx context.Context, labels []engine.Label, options engine.LabelOptions) (result int, err error) {
	err = c.call(ctx, "Label", &result, labels, options)
	return result, err
}

// Thresholds implements Store.
func (c *Client) Thresholds(ctx context.Context, labels []engine.Label, minPrecision float64) (result engine.ThresholdReport, err error) {
	err = c.call(ctx, "Thresholds", &result, labels, minPrecision)
	return result, err
}

// SearchAll implements Store.
func (c *Client) SearchAll(ctx context.Context, queries engine.Texts, options engine.SearchOptions) iter.Seq2[engine.Hit, error] {
	return c.stream[engine.Hit](ctx, "SearchAll", options.Routes, queries, options)
}

// LearnTables implements Store.
func (c *Client) LearnTables(ctx context.Context, queries engine.Texts, options engine.LearnOptions) (result []engine.Table, err error) {
	err = c.call(ctx, "LearnTables", &result, queries, options)
	return result, err
}

// Tables implements Store.
func (c *Client) Tables(ctx context.Context) (result []engine.Table, err error) {
	err = c.call(ctx, "Tables", &result)
	return result, err
}

// DropTables implements Store.
func (c *Client) DropTables(ctx context.Context, ids ...int) error {
	return c.call(ctx, "DropTables", nil, ids)
}

// QueryLog implements Store.
func (c *Client) QueryLog(ctx context.Context) (result engine.QueryLog, err error) {
	err = c.call(ctx, "QueryLog", &result)
	return result, err
}

// SetQueryLog implements Store.
func (c *Client) SetQueryLog(ctx context.Context, capacity int) error {
	return c.call(ctx, "SetQueryLog", nil, capacity)
}

// Stats implements Store.
func (c *Client) Stats(ctx context.Context) (result engine.Stats, err error) {
	err = c.call(ctx, "Stats", &result)
	return result, err
}

// Model implements Store.
func (c *Client) Model(ctx context.Context) (result engine.ModelReport, err error) {
	err = c.call(ctx, "Model", &result)
	return result, err
}

// Codes implements Store.
func (c *Client) Codes(ctx context.Context, key engine.Key) (result []uint64, err error) {
	err = c.call(ctx, "Codes", &result, key)
	return result, err
}

// Bucket implements Store.
func (c *Client) Bucket(ctx context.Context, code uint64) (result engine.Bucket, err error) {
	err = c.call(ctx, "Bucket", &result, code)
	return result, err
}

// Page implements Store.
func (c *Client) Page(ctx context.Context, number uint32) (result engine.Page, err error) {
	err = c.call(ctx, "Page", &result, number)
	return result, err
}

// RenderReport implements Store.
func (c *Client) RenderReport(ctx context.Context, title string) (result []byte, err error) {
	err = c.call(ctx, "RenderReport", &result, title)
	return result, err
}

// Check implements Store.
func (c *Client) Check(ctx context.Context) error {
	return c.call(ctx, "Check", nil)
}

// Compact implements Store.
func (c *Client) Compact(ctx context.Context, options engine.CompactOptions) error {
	return c.callAndRefresh(ctx, "Compact", nil, options)
}

// Recluster implements Store.
func (c *Client) Recluster(ctx context.Context, tuning engine.Tuning) error {
	return c.callAndRefresh(ctx, "Recluster", nil, tuning)
}

// Upgrade implements Store.
func (c *Client) Upgrade(ctx context.Context, options engine.UpgradeOptions) error {
	return c.callAndRefresh(ctx, "Upgrade", nil, options)
}
