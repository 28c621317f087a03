package engine

import (
	"context"

	"github.com/erdb/erdb/internal/maintenance"
)

// Check reads the whole store from disk and verifies every checksum, and then
// every cross-reference between records, indexes, clusters, decisions and the
// change feed. It checks the last commit and does not block writers.
//
// If there is corruption the error matches ErrCorrupt, and joins a *CorruptError
// for each of the first few faults.
func (db *DB) Check(ctx context.Context) error { return maintenance.Check(ctx, db.core) }

// CompactOptions adjust a Compact.
type CompactOptions struct {
	// TrimChanges drops the changes numbered up to this one from the feed. A
	// number above the newest drops them all.
	TrimChanges uint64
}

// Compact rewrites the store without its dead space, and erases what deletes
// and updates left behind: once it returns, no file of the store holds a value,
// token or id that only a deleted record or an old version had. To that end, if
// there has been a delete or an update since the last time, it also fits the
// model again, empties the query log, and drops each similarity table whose
// query has a token that no record has. No record changes cluster.
//
// It needs room for a second copy. Writes wait for it and reads go on. It waits
// for the iterators that are open, so do not call it from inside one.
func (db *DB) Compact(ctx context.Context, options CompactOptions) error {
	return maintenance.Compact(ctx, db.core, db.searches, options.TrimChanges)
}

// RebuildReport says what Rebuild saved and what it could not.
type RebuildReport struct {
	Records   uint64 `json:"records"`
	Clusters  uint64 `json:"clusters"`
	Decisions int    `json:"decisions"`

	// Damage is the faults that were stepped over. Where one hid the newest
	// version of a record or a decision, an older one may have taken its place.
	Damage []string `json:"damage,omitempty"`
	// LostRecords counts those that the store is known to have had, and
	// LostDecisions the decisions that went with them.
	LostRecords   uint64 `json:"lost_records"`
	LostDecisions int    `json:"lost_decisions"`
	// Unplaced counts the records whose cluster id was lost.
	Unplaced int `json:"unplaced"`
	// LostSettings says that the settings were taken from the options, and
	// LostNames that some columns or sources were named by their numbers.
	LostSettings bool `json:"lost_settings,omitempty"`
	LostNames    bool `json:"lost_names,omitempty"`
	// LostChanges says that the change feed was dropped. Its numbers go on.
	LostChanges bool `json:"lost_changes,omitempty"`
}

// Rebuild writes a new store in to, a missing or empty directory, from what can
// still be read in the directory from, which it does not change and which need
// not open. Records, decisions, cluster ids and the change feed are copied; every
// index is derived again, and clusters that corruption affected are recomputed.
// Similarity tables and the query log are left out.
//
// The Settings of options matter only if the store's own are lost.
func Rebuild(ctx context.Context, from, to string, options Options) (RebuildReport, error) {
	core, err := newCore(options)
	if err != nil {
		return RebuildReport{}, err
	}
	report, err := maintenance.Rebuild(ctx, core, from, to, options.toCatalog())
	return RebuildReport(report), err
}
