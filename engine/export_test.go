package engine

import (
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/erdb/erdb/internal/transaction"
)

// InMiniature puts a store on a file system, with pages and bulk commits so
// small that a few dozen records exercise them.
func InMiniature(o Options, fs vfs.FS) Options {
	o.fs, o.pageSize, o.bulkFrom, o.Memory = fs, 1024, 16, 4<<20
	return o
}

// Storage lets a test write behind the engine's back.
func (db *DB) Storage() *transaction.Store { return db.core.Store }

// SetMemory sets the budget of later writes, even below the minimum of Options.Memory.
func (db *DB) SetMemory(bytes int64) { db.core.Memory = bytes }
