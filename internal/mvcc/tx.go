package mvcc

import (
	"cmp"
	"context"
	"errors"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/transaction"
)

// BulkRecords is the number of records from which a commit is written as sstables.
const BulkRecords = 4096

// ErrNoChange aborts a transaction without an error, if write returns it to Transact.
var ErrNoChange = errors.New("no change")

// Tx is an uncommitted write.
type Tx struct {
	*catalog.Tx
	// Resolver is the one that the transaction will commit.
	Resolver resolver.Resolver
}

// WithWriteLock calls write as the only writer, after upgrading an outdated store.
func (db *DB) WithWriteLock(ctx context.Context, write func() error) error {
	return db.WithWriteLockNoUpgrade(ctx, func() error {
		if err := db.upgradeIfOutdated(ctx); err != nil {
			return err
		}
		return write()
	})
}

// IsOutdated reports whether the model and the index must be derived again.
func (db *DB) IsOutdated() bool {
	state := db.Latest().State
	return state != nil && resolver.IsOutdated(state)
}

// upgradeIfOutdated needs the write lock.
func (db *DB) upgradeIfOutdated(ctx context.Context) error {
	if !db.IsOutdated() {
		return nil
	}
	return db.Upgrade(ctx)
}

// UpgradeIfWritable upgrades an outdated store, unless it is open read-only. The
// caller must not hold the write lock.
func (db *DB) UpgradeIfWritable(ctx context.Context) error {
	if db.ReadOnly || !db.IsOutdated() {
		return nil
	}
	return db.WithWriteLock(ctx, func() error { return nil })
}

// WithWriteLockNoUpgrade is WithWriteLock that leaves an outdated store as it is.
func (db *DB) WithWriteLockNoUpgrade(ctx context.Context, write func() error) error {
	select {
	case db.WriteLock <- struct{}{}:
		defer func() { <-db.WriteLock }()
		return par.Guard(write)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Transact commits what write writes, together with its changes to tx.Next and
// tx.Resolver. It first upgrades an outdated store. The caller must hold the write lock.
func (db *DB) Transact(ctx context.Context, bulk bool, write func(tx *Tx) error) error {
	if err := db.upgradeIfOutdated(ctx); err != nil {
		return err
	}
	return db.TransactNoUpgrade(ctx, bulk, func(tx *Tx) error {
		if resolver.IsOutdated(tx.State) {
			return errdefs.ErrUpgradeRequired
		}
		err := write(tx)
		tx.Next.Fingerprint = resolver.ComputeFingerprint(tx.Next.Settings)
		return err
	})
}

// TransactNoUpgrade is Transact for the upgrade itself. It does not set the fingerprint.
func (db *DB) TransactNoUpgrade(ctx context.Context, bulk bool, write func(tx *Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	storage, err := db.Store.Begin(bulk)
	if err != nil {
		return err
	}
	defer storage.Abort()
	before, err := db.loadSnapshot(storage.View)
	if err != nil {
		return err
	}
	next := *before.State
	next.Commit++
	tx := &Tx{&catalog.Tx{Snapshot: before.Snapshot, Next: &next, Context: ctx, Storage: storage}, before.Resolver}
	if err := write(tx); errors.Is(err, ErrNoChange) {
		return nil
	} else if err != nil {
		return err
	}
	if !next.IsReindexing() {
		next.ClearReindex()
	}
	nextResolver, err := resolver.Save(tx.Tx, before.Resolver, tx.Resolver)
	if err := errors.Join(err, next.Save(storage, before.State), ctx.Err()); err != nil {
		return err
	}
	return storage.Commit(func() {
		tx.RunCallbacks()
		db.previous.Store(&Version{before.State, before.Resolver})
		db.latest.Store(&Version{&next, nextResolver})
	})
}

// NewCommitFunc returns the function through which a resolver commits index
// maintenance. The caller must hold the write lock while it is in use.
func (db *DB) NewCommitFunc(ctx context.Context) resolver.CommitFunc {
	return func(write func(*transaction.Tx) error) error {
		return db.Transact(ctx, db.Latest().RecordCount >= BulkRecords, func(tx *Tx) error { return write(tx.Storage) })
	}
}

// NewPolicy returns the clustering policy of tx.Next, without a Scorer.
func (tx *Tx) NewPolicy() (membership.Policy, error) {
	threshold, err := tx.Resolver.Threshold(tx.Next.Settings)
	return membership.Policy{
		Threshold:  float32(threshold),
		Similarity: !tx.ScoresAreProbabilities(),
		LinkOnly:   tx.LinkOnly,
		Decisions:  tx.Next.Decisions,
	}, err
}

// Index is Resolve without the search for edges and the repair.
func (tx *Tx) Index(b *resolver.Batch) error {
	if err := resolver.IndexMustMatch(tx.Tx, b); err != nil {
		return err
	}
	return tx.Resolver.Index(tx.Tx, b)
}

// Resolve indexes a batch and finds its edges. It returns the step that repairs
// the clusters, which the caller may run concurrently with other writes of tx.
func (tx *Tx) Resolve(b *resolver.Batch) (repair func() error, err error) {
	if err := tx.Resolver.CanScore(tx.Settings); err != nil {
		return nil, err
	}
	if len(b.Numbers)+len(b.Deleted)+len(b.Decided)+len(b.Withdrawn) == 0 {
		return func() error { return nil }, nil
	}
	policy, err := tx.NewPolicy()
	if err != nil {
		return nil, err
	}
	if policy.FindEqualValues, err = resolver.ResolveMustMatch(tx.Tx, tx.Resolver, b); err != nil {
		return nil, err
	}
	finish, err := tx.Resolver.Resolve(tx.Tx, b, &policy)
	return func() error {
		slots, err := tx.Members.Repair(tx.Storage, b.Change, policy, &tx.Next.Totals)
		if err == nil {
			tx.OnDurable(slots.Publish)
		}
		return errors.Join(err, finish())
	}, cmp.Or(err, tx.Context.Err())
}
