package engine

import (
	"context"
	"reflect"
)

// ApplySettings does to an open store what Options.Settings does in Open: a store
// that has never had a record takes the settings, and any other returns ErrOptions
// if one that is not zero differs from its own.
func (db *DB) ApplySettings(ctx context.Context, settings Settings) error {
	options := Options{Settings: settings, ReadOnly: db.core.ReadOnly}
	if current := db.core.Latest(); current.LastRecord > 0 || reflect.ValueOf(settings).IsZero() {
		return findConflicts(current.Settings, options.toCatalog())
	}
	if db.core.Distance != nil {
		options.Distance = func(_, _ Record) float64 { return 1 } // only its presence is stored
	}
	return db.core.WithWriteLockNoUpgrade(ctx, func() error {
		initial, initialErr := db.newInitialVersion(options)
		return db.applyOptions(options, initial, initialErr)
	})
}
