package engine

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/pipeline"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/catalog"
)

// Recluster fits the model again and recomputes every cluster under it, keeping
// cluster ids where it can and reporting what moves in the change feed. A
// non-zero Threshold, and each list or map that is not nil, replaces the
// store's; an empty one clears it.
//
// Under the Auto measure it is one commit, so an interruption changes nothing.
// Under a set measure it commits as it goes, and later writes finish the work.
func (db *DB) Recluster(ctx context.Context, tuning Tuning) error {
	return db.core.WithWriteLock(ctx, func() error {
		current, err := db.core.ReadVersion(ctx)
		if err != nil {
			return err
		}
		settings, err := applyTuning(current.State, tuning)
		if err != nil {
			return err
		}
		if err := current.Resolver.CanScore(settings); err != nil {
			return err
		}
		if current.RecordCount > 0 && pipeline.CanRun(current.Resolver, current.LastRecord) {
			return db.core.Transact(ctx, true, func(tx *mvcc.Tx) error {
				tx.Next.Settings = settings
				if err := db.searches.DropStaleTables(tx.Tx); err != nil {
					return err
				}
				return pipeline.Load(tx, pipeline.NewRows{}, nil)
			})
		}
		// A reindex in progress changes the index, so it must end first.
		if err := db.advanceReindex(ctx, math.MaxInt); err != nil {
			return err
		}
		commit := db.core.NewCommitFunc(ctx)
		activate, err := db.core.Latest().Resolver.Reconfigure(settings, commit)
		if err != nil {
			return err
		}
		err = db.core.Transact(ctx, false, func(tx *mvcc.Tx) (err error) {
			tx.Next.Settings = settings
			if tx.Resolver, err = activate(tx.Tx); err != nil {
				return err
			}
			if err := db.searches.DropStaleTables(tx.Tx); err != nil {
				return err
			}
			if catalog.FormatNameSet(settings.MustMatch) != catalog.FormatNameSet(tx.MustMatch) {
				if err := resolver.ClearMustMatchIndex(tx.Tx); err != nil {
					return err
				}
			}
			return tx.Refit(0, resolver.Incoming{})
		})
		if err != nil {
			return err
		}
		if err := db.core.Latest().Resolver.Sweep(commit); err != nil {
			return err
		}
		return db.advanceReindex(ctx, math.MaxInt)
	})
}

// applyTuning returns the settings of s with the fields that tuning sets replaced.
func applyTuning(s *catalog.State, tuning Tuning) (*catalog.Settings, error) {
	given, next := Options{Tuning: tuning}.toCatalog(), *s.Settings
	names := slices.AppendSeq(slices.Concat(given.Ignore, given.Veto, given.MustMatch), maps.Keys(given.Kinds))
	if _, err := s.Schema.ColumnNumbers(names); err != nil && s.LastRecord > 0 {
		return nil, err
	}
	if given.Threshold != 0 {
		next.Threshold, next.IndexThreshold = given.Threshold, min(next.IndexThreshold, given.Threshold)
	}
	if given.Ignore != nil {
		next.Ignore = given.Ignore
	}
	if given.Veto != nil {
		next.Veto = given.Veto
	}
	if given.MustMatch != nil {
		next.MustMatch = given.MustMatch
	}
	if given.Kinds != nil {
		next.Kinds = given.Kinds
	}
	return &next, resolver.ValidateSettings(&next)
}
