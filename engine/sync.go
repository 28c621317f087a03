package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/store/delta"
	"github.com/erdb/erdb/internal/store/record"
)

// DefaultMaxDeletePercent is the MaxDeletePercent of zero SyncOptions.
const DefaultMaxDeletePercent = 20

// ErrMassDeletion is a Sync that would exceed its MaxDeletePercent. Nothing was written.
var ErrMassDeletion = errors.New("too many deletions")

// SyncOptions configure one Sync.
type SyncOptions struct {
	// ImportOptions apply to the added and updated records.
	ImportOptions
	// Sources are the sources of which the input is a complete snapshot; "" stands for
	// the records without one. A record of another source is rejected. If Sources is
	// empty, they are the sources that occur in the input.
	Sources []string
	// MaxDeletePercent is the largest percentage of any one source that may be deleted.
	// Zero is DefaultMaxDeletePercent, and a negative value allows no deletion.
	MaxDeletePercent float64
}

// SyncSummary counts what a Sync did.
type SyncSummary struct {
	Summary
	Deleted int `json:"deleted"`
}

// Sources returns the non-empty source names in order of first arrival. A source
// whose records have all been deleted is listed until Compact.
func (db *DB) Sources() []string {
	return slices.DeleteFunc(slices.Clone(db.core.Latest().Schema.Sources.List), func(name string) bool { return name == "" })
}

// Sync makes sources equal to a snapshot of them: it imports the records that are new
// or changed, and deletes the stored records that the snapshot lacks. Other sources
// keep their records. Unchanged records are neither written nor compared with others.
//
// The whole input is read and validated first, so an error from the iterator, a
// *RecordError or ErrMassDeletion leaves the store as it was. The deletions come last,
// in one commit if there are at most MaxCallRecords, so an interrupted Sync has deleted
// nothing, and repeating it finishes it. Concurrent calls of Sync run one at a time.
func (db *DB) Sync(ctx context.Context, records iter.Seq2[Record, error], options SyncOptions) (summary SyncSummary, err error) {
	if !(options.MaxDeletePercent <= 100) {
		return summary, errdefs.Optionsf("the maximum percentage of deletions is %v, but must be at most 100", options.MaxDeletePercent)
	}
	select {
	case db.syncLock <- struct{}{}:
		defer func() { <-db.syncLock }()
	case <-ctx.Done():
		return summary, ctx.Err()
	}
	filter, err := db.core.Read(ctx, func(s mvcc.Snapshot) (*syncFilter, error) { return newSyncFilter(ctx, s, options) })
	if err != nil {
		return summary, err
	}
	summary.Summary, err = db.Import(ctx, filter.selectChanged(ctx, records), options.ImportOptions)
	if err != nil {
		return summary, filter.restoreIndexes(err)
	}
	summary.Unchanged += filter.unchangedCount
	for recordNumbers := range slices.Chunk(filter.missing, MaxCallRecords) {
		keys, err := db.core.Read(ctx, func(s mvcc.Snapshot) ([]Key, error) { return readLiveKeys(s, recordNumbers) })
		if err != nil {
			return summary, err
		}
		deletedCount, err := db.Delete(ctx, keys...)
		if summary.Deleted += deletedCount; err != nil {
			return summary, err
		}
	}
	return summary, nil
}

// readLiveKeys is readKeys for records that a concurrent write may have deleted, which it skips.
func readLiveKeys(s mvcc.Snapshot, recordNumbers []uint32) (keys []Key, err error) {
	rows, err := s.FetchWith(record.Fetch, recordNumbers)
	for _, row := range rows {
		if row != "" {
			keys = append(keys, Key(s.Schema.KeyOf(row)))
		}
	}
	return keys, err
}

// syncFilter reduces a snapshot to its differences from the store.
type syncFilter struct {
	options  SyncOptions
	encoder  *encoder
	baseline *delta.Baseline
	// sources has the numbers of the sources that the snapshot covers.
	sources map[uint32]bool

	unchangedCount int
	// changedIndexes has the input index of each record that selectChanged has yielded.
	changedIndexes []uint32
	// missing has the numbers of the records to delete, once selectChanged has finished.
	missing []uint32
	// inputErr is the error that selectChanged yielded, whose indexes are the input's.
	inputErr error
}

func newSyncFilter(ctx context.Context, s mvcc.Snapshot, options SyncOptions) (f *syncFilter, err error) {
	f = &syncFilter{options: options, encoder: newEncoder(s.State, s.Resolver), sources: map[uint32]bool{}}
	for _, name := range options.Sources {
		if number, found := s.Schema.Sources.Number(name); found {
			f.sources[number] = true
		}
	}
	f.baseline, err = delta.ReadBaseline(ctx, s.Snapshot, options.Sources)
	return f, err
}

// selectChanged yields the records that are new or changed. It ends with
// ErrMassDeletion if too many stored records are missing, which aborts the Import.
func (f *syncFilter) selectChanged(ctx context.Context, records iter.Seq2[Record, error]) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		index := 0
		for r, err := range records {
			changed := false
			if err == nil && index%1024 == 0 {
				err = ctx.Err()
			}
			if err == nil {
				changed, err = f.compareRecord(r, index)
			}
			if f.inputErr = err; err != nil {
				break
			}
			if changed && !yield(r, nil) {
				return
			}
			index++
		}
		if f.inputErr == nil {
			f.inputErr = f.findMissing()
		}
		if f.inputErr != nil {
			yield(Record{}, f.inputErr)
		}
	}
}

func (f *syncFilter) compareRecord(r Record, index int) (changed bool, err error) {
	encoded, err := f.encoder.encode(r, false)
	if err != nil {
		return false, &RecordError{Index: index, Err: err}
	}
	row := record.Row(encoded)
	if source, _ := row.Key(); !f.sources[source] {
		name := f.encoder.schema.Sources.List[source]
		if len(f.options.Sources) > 0 && !slices.Contains(f.options.Sources, name) {
			return false, &RecordError{Index: index, Err: fmt.Errorf("%w: its source is %q, but the snapshot is of %q", ErrInvalid, name, f.options.Sources)}
		}
		f.sources[source] = true
	}
	unchanged, earlierIndex := f.baseline.Compare(row, index)
	switch {
	case earlierIndex >= 0:
		return false, newRepeatedIDError(Key(f.encoder.schema.KeyOf(row)), index, earlierIndex)
	case unchanged:
		f.unchangedCount++
	default:
		f.changedIndexes = append(f.changedIndexes, uint32(index))
	}
	return !unchanged, nil
}

// findMissing sets f.missing, or returns ErrMassDeletion.
func (f *syncFilter) findMissing() error {
	maxPercent := max(cmp.Or(f.options.MaxDeletePercent, DefaultMaxDeletePercent), 0)
	for _, source := range slices.Sorted(maps.Keys(f.sources)) {
		missing, storedCount := f.baseline.FindMissing(source)
		if float64(len(missing))*100 > maxPercent*float64(storedCount) {
			scope := "stored records"
			if name := f.encoder.schema.Sources.List[source]; name != "" {
				scope = fmt.Sprintf("records of the source %q", name)
			}
			return fmt.Errorf("%w: the input lacks %d of the %d %s (%.3g%%), and the limit is %v%%; nothing was changed",
				ErrMassDeletion, len(missing), storedCount, scope, 100*float64(len(missing))/float64(storedCount), maxPercent)
		}
		f.missing = append(f.missing, missing...)
	}
	f.baseline = nil // Import needs the memory
	return nil
}

// restoreIndexes makes a *RecordError of Import, which counts only the changed records, count the whole input.
func (f *syncFilter) restoreIndexes(err error) error {
	if rejected, ok := errors.AsType[*RecordError](err); ok && !errors.Is(err, f.inputErr) {
		rejected.Index = int(f.changedIndexes[rejected.Index])
		if errors.Is(rejected, ErrRepeatedID) {
			rejected.Earlier = int(f.changedIndexes[rejected.Earlier])
		}
	}
	return err
}
