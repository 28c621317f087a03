package engine

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/base/memory"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/search"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
	"github.com/erdb/erdb/internal/transaction"
)

// DB is an open store.
type DB struct {
	core     *mvcc.DB
	searches *search.Service
	// bulkRecords is the size from which an edit is committed as sstables.
	bulkRecords int

	// syncLock is a semaphore that Sync holds.
	syncLock chan struct{}

	queueMu sync.Mutex
	queue   []*queuedWrite
}

const minMemory = 1 << 20

// newCore validates the options of one opener, and returns a database without a store.
func newCore(o Options) (*mvcc.DB, error) {
	config := mvcc.Config{
		Memory: cmp.Or(o.Memory, memory.GetDefaultBudget()), ReadOnly: o.ReadOnly, NoSync: o.NoSync, NoCache: o.NoCache, NoInline: o.NoInline,
		FS: o.fs, PageSize: o.pageSize, Logger: o.Logger,
	}
	if config.Memory < minMemory {
		return nil, errdefs.Optionsf("memory is %d bytes, but must be at least %d", config.Memory, minMemory)
	}
	if o.Distance != nil {
		config.Distance = func(schema *catalog.Schema, a, b record.Row) float64 {
			return o.Distance(decodeRecord(schema, a), decodeRecord(schema, b))
		}
	}
	return mvcc.New(config), nil
}

// Open opens the store in the directory dir, and creates it if dir is missing or
// empty.
func Open(dir string, options Options) (*DB, error) {
	core, err := newCore(options)
	if err != nil {
		return nil, err
	}
	db := &DB{core: core, searches: search.New(core), bulkRecords: cmp.Or(options.bulkFrom, mvcc.BulkRecords), syncLock: make(chan struct{}, 1)}
	core.Upgrade = func(ctx context.Context) error { return db.runUpgrade(ctx, nil) }
	err = par.Guard(func() error {
		// Options that no store could have are rejected before one is created.
		initial, initialErr := db.newInitialVersion(options)
		o := core.StorageOptions()
		o.MustExist = options.MustExist || initialErr != nil
		if core.Store, err = transaction.Open(dir, o); err != nil {
			if errors.Is(err, ErrNotStore) && initialErr != nil {
				return initialErr
			}
			return err
		}
		return db.applyOptions(options, initial, initialErr)
	})
	if err != nil {
		if core.Store != nil {
			err = errors.Join(err, core.Store.Close())
		}
		return nil, err
	}
	return db, nil
}

// newInitialVersion returns the settings and the resolver that options give a new store.
func (db *DB) newInitialVersion(options Options) (v mvcc.Version, err error) {
	v.State = &catalog.State{Settings: options.toCatalog()}
	if err = resolver.ApplyDefaults(v.Settings); err == nil {
		v.Resolver, err = db.core.Environment.New(v.Settings)
	}
	return v, err
}

// applyOptions checks options against the store's settings, or stores the
// initial ones if it has never had a record.
func (db *DB) applyOptions(options Options, initial mvcc.Version, initialErr error) error {
	ctx := context.Background()
	stored, err := db.core.ReadVersion(ctx)
	if err != nil {
		return err
	}
	conflicts := findConflicts(stored.Settings, options.toCatalog())
	switch {
	case stored.LastRecord > 0 || options.ReadOnly || stored.Commit > 0 && conflicts == nil:
		return conflicts
	case initialErr != nil || reflect.DeepEqual(stored.Settings, initial.Settings):
		return initialErr
	}
	return db.core.Transact(ctx, false, func(tx *mvcc.Tx) error {
		tx.Next.Settings, tx.Next.ModelVersion, tx.Resolver = initial.Settings, 0, initial.Resolver
		return nil
	})
}

// Close waits for the write in progress, if any, and releases the store. Calls
// and iterators fail with ErrClosed from then on.
func (db *DB) Close() error {
	ctx := context.Background()
	return db.core.WithWriteLockNoUpgrade(ctx, func() error { return errors.Join(db.searches.FlushQueryLog(ctx), db.core.Store.Close()) })
}
