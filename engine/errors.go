package engine

import (
	"errors"
	"fmt"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/feed"
	"github.com/erdb/erdb/internal/transaction"
)

// The errors of Open. Test for these and the rest with errors.Is.
var (
	// ErrNotStore is a directory that holds something else, or nothing when the store must exist.
	ErrNotStore = transaction.ErrNotStore
	// ErrNewerFormat is a store that a later erdb wrote.
	ErrNewerFormat = transaction.ErrNewerFormat
	// ErrLocked is a store that is already open.
	ErrLocked = transaction.ErrLocked
	// ErrExists is a backup or a rebuild into a directory that holds a store.
	ErrExists = transaction.ErrExists
	// ErrOptions is options that are wrong, or that conflict with the store's.
	ErrOptions = errdefs.ErrOptions
)

// The errors of any call.
var (
	// ErrClosed is a call after Close.
	ErrClosed = transaction.ErrClosed
	// ErrCorrupt is corruption of the store's files. A *CorruptError says where.
	ErrCorrupt = codec.ErrCorrupt
	// ErrNotFound is a record or a cluster that the store does not have.
	ErrNotFound = errdefs.ErrNotFound
	// ErrAmbiguous is an address that fits records of several sources.
	ErrAmbiguous = errors.New("ambiguous id")
	// ErrLimit is input past one of the Max constants, or too large for the index.
	ErrLimit = errdefs.ErrLimit
	// ErrUpgradeRequired is a call that needs the model or the index, on a store that
	// NeedsUpgrade and is open read-only.
	ErrUpgradeRequired = errdefs.ErrUpgradeRequired
	// ErrTrimmed is a position from which the change feed cannot bring a follower
	// up to date. The follower must resynchronise from the records.
	ErrTrimmed = feed.ErrTrimmed
)

// The errors of writing.
var (
	// ErrReadOnly is a write to a store opened with Options.ReadOnly.
	ErrReadOnly = transaction.ErrReadOnly
	// ErrDiskFull is a write that there is no room for. The DB works again once there is.
	ErrDiskFull = transaction.ErrDiskFull
	// ErrInvalid is a record with no id, a repeated field or text that is not UTF-8.
	ErrInvalid = errdefs.ErrInvalid
	// ErrRepeatedID is two records with the same key in one call.
	ErrRepeatedID = errors.New("repeated id")
	// ErrContradiction is a decision that cannot hold beside the earlier ones.
	ErrContradiction = errdefs.ErrContradiction
	// ErrStaleDecision is a DecisionRequest whose IfTime no longer holds.
	ErrStaleDecision = errdefs.ErrStaleDecision
)

// CorruptError reports corruption, and the file and page that it is in.
type CorruptError = codec.CorruptError

// RecordError says which of a call's records was rejected. Nothing was written.
type RecordError struct {
	// Index counts the call's records from 0.
	Index int
	// Earlier is, with ErrRepeatedID, the index of the first record with that key.
	Earlier int
	Err     error
}

func (e *RecordError) Error() string {
	if errors.Is(e.Err, ErrRepeatedID) {
		return fmt.Sprintf("records %d and %d: %v", e.Earlier+1, e.Index+1, e.Err)
	}
	return fmt.Sprintf("record %d: %v", e.Index+1, e.Err)
}

func (e *RecordError) Unwrap() error { return e.Err }

// The limits. Input past one is rejected with ErrLimit before anything is written.
const (
	// MaxRecordBytes bounds a record's values together.
	MaxRecordBytes = 1 << 20
	// MaxNameBytes bounds an id, a source and a field's name.
	MaxNameBytes = catalog.MaxNameBytes
	// MaxColumns and MaxSources bound the distinct names in a store.
	MaxColumns = catalog.MaxColumns
	MaxSources = catalog.MaxSources
	// MaxCallRecords and MaxCallBytes bound one Add, Delete or MatchAll. Import has no bound.
	MaxCallRecords = 1_000_000
	MaxCallBytes   = 512 << 20
	// MaxRecords bounds the records ever added to a store, deleted ones included.
	MaxRecords uint32 = 4_000_000_000
)

func newRepeatedIDError(key Key, index, earlier int) error {
	return &RecordError{Index: index, Earlier: earlier, Err: fmt.Errorf("%w %q", ErrRepeatedID, key)}
}
