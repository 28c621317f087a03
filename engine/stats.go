package engine

import (
	"context"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/store/catalog"
)

// Stats is the size of a store, and the work done since it was opened.
type Stats struct {
	Records  uint64 `json:"records"`
	Clusters uint64 `json:"clusters"`
	// Singles counts the clusters of one record.
	Singles   uint64 `json:"singles"`
	Decisions int    `json:"decisions"`
	// LastChange is the newest number in the change feed.
	LastChange uint64 `json:"last_change"`
	// RefitPending is at least how many records a refit has yet to revisit.
	RefitPending uint64 `json:"refit_pending"`
	DiskBytes    int64  `json:"disk_bytes"`
	// MissRate is the chance that the MinHash index misses a neighbour that lies
	// exactly on the threshold. Nearer ones are missed less often.
	MissRate float64 `json:"miss_rate,omitempty"`
	Counters
}

// Counters are the work that a DB has done since it was opened.
type Counters struct {
	// Distances counts the pairs of records compared.
	Distances uint64 `json:"distances"`
	// PageReads and PageWrites are the page file's. A cache hit is not a read.
	PageReads  uint64 `json:"page_reads"`
	PageWrites uint64 `json:"page_writes"`
	// BlocksLoaded and BytesWritten are Pebble's, its compactions included.
	BlocksLoaded uint64 `json:"blocks_loaded"`
	BytesWritten uint64 `json:"bytes_written"`
	Syncs        uint64 `json:"syncs"`
}

// Stats returns the store's statistics.
func (db *DB) Stats(ctx context.Context) (Stats, error) {
	return db.core.Read(ctx, func(s mvcc.Snapshot) (Stats, error) {
		size, err := db.core.Store.Size()
		return Stats{
			Records: s.RecordCount, Clusters: s.Clusters, Singles: s.Singles, Decisions: s.Decisions.Count(),
			LastChange: s.LastEvent, RefitPending: s.ReindexBacklog(),
			DiskBytes: size, MissRate: s.Resolver.Statistics().MissRate, Counters: db.Counters(),
		}, err
	})
}

// Counters is the part of Stats that costs no I/O.
func (db *DB) Counters() Counters {
	c := db.core.Store.Counters()
	return Counters{
		Distances: db.core.Latest().Resolver.Statistics().ComparisonCount, PageReads: c.PageReads, PageWrites: c.PageWrites,
		BlocksLoaded: c.BlocksLoaded, BytesWritten: c.BytesWritten, Syncs: c.Syncs,
	}
}

// Bucket is the records that the index holds under one subkey code.
type Bucket struct {
	Code uint64 `json:"code"`
	// Split says that later members are posted under longer subkeys.
	Split   bool  `json:"split,omitempty"`
	Records []Key `json:"records"`
}

// Bucket returns the bucket of a code, which is empty if there is none.
func (db *DB) Bucket(ctx context.Context, code uint64) (Bucket, error) {
	if code >= 1<<featureindex.CodeBits {
		return Bucket{}, errdefs.Optionsf("a subkey code has %d bits", featureindex.CodeBits)
	}
	return db.core.Read(ctx, func(s mvcc.Snapshot) (Bucket, error) {
		bucket := Bucket{Code: code}
		postings, err := s.Resolver.Postings(s.Snapshot)
		if err != nil {
			return bucket, err
		}
		err = postings.Read(s.View, []uint64{code}, func(_, _ int, b featureindex.Bucket) (err error) {
			bucket.Split = b.Split
			bucket.Records, err = readKeys(s, b.IDs)
			return err
		})
		return bucket, err
	})
}

// Codes returns the subkey codes that the Auto measure gives a stored record.
// Under a set measure they are those of the buckets that hold its candidates.
func (db *DB) Codes(ctx context.Context, key Key) ([]uint64, error) {
	return db.core.Read(ctx, func(s mvcc.Snapshot) ([]uint64, error) {
		recordNumbers, rows, err := s.LookUp(catalog.Key(key))
		if err != nil {
			return nil, err
		}
		return s.Resolver.Codes(s.Snapshot, recordNumbers[0], rows[0])
	})
}
