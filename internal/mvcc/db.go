// Package mvcc is an open store: it pairs each commit's storage view with
// its catalog state and its resolver, gives readers snapshots of those, and
// serialises the transactions that replace them.
package mvcc

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
	"github.com/erdb/erdb/internal/transaction"
)

// Config is the options of one opener. engine.Options documents them.
type Config struct {
	Logger                              *slog.Logger
	Memory                              int64
	ReadOnly, NoSync, NoCache, NoInline bool
	Distance                            func(schema *catalog.Schema, a, b record.Row) float64
	FS                                  vfs.FS
	PageSize                            int
}

// Each cache may take Config.Memory divided by its divisor. The caches fill only
// as the store grows.
const (
	blockCacheDivisor     = 16
	tableCacheDivisor     = 2 // released during a batch
	signatureCacheDivisor = 8
	slotCacheDivisor      = 16
)

// DB is an open store. It is safe for concurrent use.
type DB struct {
	Config
	// Store must be set before any method but StorageOptions is called.
	Store       *transaction.Store
	Members     *membership.Store
	Environment *resolver.Environment
	// WriteLock is a semaphore: a writer sends to acquire it and receives to release it.
	WriteLock chan struct{}
	// Upgrade derives the model and the index again. It is called with the write
	// lock held, before the first use of an outdated store.
	Upgrade func(ctx context.Context) error

	// A version is published just before its view, so a reader may need the previous one.
	latest, previous atomic.Pointer[Version]
}

// Version is the immutable in-memory part of one commit.
type Version struct {
	*catalog.State
	Resolver resolver.Resolver
}

// New returns a DB without a Store.
func New(config Config) *DB {
	cacheBytes := config.Memory
	if config.NoCache {
		cacheBytes = 0
	}
	db := &DB{
		Config:  config,
		Members: membership.New(cacheBytes / slotCacheDivisor),
		Environment: &resolver.Environment{
			Distance: config.Distance, Logger: config.Logger, CacheBytes: cacheBytes / signatureCacheDivisor,
			PageSize: config.PageSize, NoInline: config.NoInline, NoCache: config.NoCache,
		},
		WriteLock: make(chan struct{}, 1),
	}
	db.latest.Store(&Version{})
	return db
}

// StorageOptions returns the options with which to open Store.
func (db *DB) StorageOptions() transaction.Options {
	return transaction.Options{
		FS: db.FS, PageSize: db.PageSize, CacheBytes: db.Memory / blockCacheDivisor, ResidentBytes: db.Memory / tableCacheDivisor,
		NoCache: db.NoCache, ReadOnly: db.ReadOnly, NoSync: db.NoSync, Logger: db.Logger,
	}
}

// Budget is Config.Memory.
func (db *DB) Budget() catalog.Budget { return catalog.Budget(db.Memory) }

// Latest returns the last version that was read or committed, without I/O.
func (db *DB) Latest() *Version { return db.latest.Load() }

// Snapshot reads one commit.
type Snapshot struct {
	catalog.Snapshot
	Resolver resolver.Resolver
}

// NewCatalogSnapshot pairs a view with its state.
func (db *DB) NewCatalogSnapshot(v *transaction.View, state *catalog.State) catalog.Snapshot {
	return catalog.Snapshot{State: state, View: v, Members: db.Members, Memory: db.Budget()}
}

// LoadState reads the catalog state of a view and validates its settings.
func LoadState(v *transaction.View) (*catalog.State, error) {
	state, err := catalog.Load(v)
	if err == nil && resolver.ValidateSettings(state.Settings) != nil {
		return nil, codec.Corruptf("the store's settings are malformed")
	}
	return state, err
}

// loadSnapshot returns the snapshot of a view, from a published version if one matches.
func (db *DB) loadSnapshot(v *transaction.View) (Snapshot, error) {
	latest := db.latest.Load()
	for _, version := range []*Version{latest, db.previous.Load()} {
		if version != nil && version.State != nil && version.Commit == v.Commit {
			return Snapshot{db.NewCatalogSnapshot(v, version.State), version.Resolver}, nil
		}
	}
	state, err := LoadState(v)
	if err != nil {
		return Snapshot{}, err
	}
	if latest.State != nil {
		state.Schema.Epoch = latest.Schema.Epoch // which is not stored
	}
	s := Snapshot{Snapshot: db.NewCatalogSnapshot(v, state)}
	if s.Resolver, err = db.Environment.Load(s.Snapshot, latest.Resolver); err != nil {
		return Snapshot{}, err
	}
	if latest.State == nil || state.Commit >= latest.Commit {
		db.latest.CompareAndSwap(latest, &Version{state, s.Resolver})
	}
	return s, nil
}

// acquireSnapshot returns the last commit. The caller must release its view.
func (db *DB) acquireSnapshot(ctx context.Context) (s Snapshot, err error) {
	if err := ctx.Err(); err != nil {
		return s, err
	}
	v, err := db.Store.View()
	if err != nil {
		return s, err
	}
	if err = par.Guard(func() error { s, err = db.loadSnapshot(v); return err }); err != nil {
		v.Release()
	}
	return s, err
}

// Read calls read with the last commit, and converts its panics to errors. If read
// returns ErrUpgradeRequired, Read upgrades a writable store and calls it again.
func (db *DB) Read[T any](ctx context.Context, read func(s Snapshot) (T, error)) (T, error) {
	result, err := db.readOnce(ctx, read)
	if db.ReadOnly || !errors.Is(err, errdefs.ErrUpgradeRequired) {
		return result, err
	}
	if err := db.UpgradeIfWritable(ctx); err != nil {
		return result, err
	}
	return db.readOnce(ctx, read)
}

func (db *DB) readOnce[T any](ctx context.Context, read func(s Snapshot) (T, error)) (result T, err error) {
	s, err := db.acquireSnapshot(ctx)
	if err != nil {
		return result, err
	}
	defer s.View.Release()
	err = par.Guard(func() error { result, err = read(s); return err })
	return result, err
}

// View is Read for a function without a result.
func (db *DB) View(ctx context.Context, read func(s Snapshot) error) error {
	_, err := db.Read(ctx, func(s Snapshot) (struct{}, error) { return struct{}{}, read(s) })
	return err
}

// ReadVersion returns the version of the last commit.
func (db *DB) ReadVersion(ctx context.Context) (Version, error) {
	return db.Read(ctx, func(s Snapshot) (Version, error) { return Version{s.State, s.Resolver}, nil })
}

// Stream iterates over one commit. readBlock returns the items at a cursor,
// which starts at start, and the next cursor; an empty block is the end. The
// consumer's loop body runs outside par.Guard, so its panics propagate.
func (db *DB) Stream[T any](ctx context.Context, start uint64, readBlock func(s Snapshot, cursor uint64) ([]T, uint64, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var (
			zero  T
			block []T
		)
		s, err := db.acquireSnapshot(ctx)
		if err != nil {
			yield(zero, err)
			return
		}
		defer s.View.Release()
		for cursor := start; ; {
			if err = ctx.Err(); err == nil {
				err = par.Guard(func() error { block, cursor, err = readBlock(s, cursor); return err })
			}
			if err != nil {
				yield(zero, err)
			}
			if err != nil || len(block) == 0 {
				return
			}
			for _, item := range block {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}
