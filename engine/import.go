package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/record"
)

// Summary counts what an Import did.
type Summary struct {
	Added     int `json:"added"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
}

// ImportOptions configure one Import.
type ImportOptions struct {
	// Progress, if set, is called once the input has been read, and after each
	// commit, with the count of records stored and their total. It must not
	// write to the DB.
	Progress func(done, total int)
	// StageProgress, if set, is called throughout a staged load with the name of
	// the current stage and an estimate, from 0 to 1, of the fraction of the load
	// that is done. Calls do not overlap, but come from several goroutines. It must
	// not write to the DB.
	StageProgress func(stage string, fraction float64)
}

// Import is Add for any number of records. It reads and checks them all first,
// so an error from the iterator or a *RecordError leaves the store as it was.
// If it is interrupted the store holds a prefix of the records, possibly empty,
// and the same Import again finishes it.
//
// Under the Auto measure, an input that updates no record and adds at least half
// as many as are stored is a staged load: all records are resolved together and
// committed at once, and Options.Memory does not affect the result. Other input
// is committed in order, in batches that fit Options.Memory.
//
// The iterator is used once, and may reuse a record's memory. Input that does not
// fit in memory waits in an unnamed file in the system's temporary directory.
func (db *DB) Import(ctx context.Context, records iter.Seq2[Record, error], options ImportOptions) (summary Summary, err error) {
	in, err := db.readInput(ctx, records)
	if err != nil {
		return summary, err
	}
	defer func() { err = errors.Join(err, in.spool.Close()) }()
	memory, total, done := db.core.Budget(), in.rowCount, 0
	progress := func() {
		if options.Progress != nil {
			options.Progress(done, total)
		}
	}
	progress()
	if summary, err = db.importInStages(ctx, in, options); !errors.Is(err, errNeedsBatches) {
		if done = total; err == nil {
			progress()
		}
		return summary, err
	}
	if in.spool.Spilled() {
		if err := db.core.WithWriteLock(ctx, func() error { return db.fitBeforeImport(ctx, in, total) }); err != nil {
			return summary, err
		}
	}
	commit := func(rows []record.Row) error {
		defer progress()
		return db.core.WithWriteLock(ctx, func() error {
			batch, err := db.commitEdit(ctx, edit{schema: in.schema, puts: rows})
			if err != nil {
				return err
			}
			done += len(rows)
			summary.count(batch.outcomes)
			// The commit has used at most one batch of its reindex budget.
			budget := resolver.ComputeReindexBudget(db.core.Latest().RecordCount, batch.changeCount)
			return db.advanceReindex(ctx, budget-memory.BatchRecords())
		})
	}
	err = in.spool.Drain(memory.BatchBytes(), func(rows []record.Row) error {
		for _, batch := range in.base.Resolver.SplitBatch(in.base.Settings, in.schema, rows) {
			if err := commit(batch); err != nil {
				return err
			}
		}
		return nil
	})
	return summary, err
}

func (s *Summary) count(outcomes []outcome) {
	for _, o := range outcomes {
		switch o {
		case added:
			s.Added++
		case updated:
			s.Updated++
		case unchanged:
			s.Unchanged++
		}
	}
}

// importInput is an Import's input, read and validated.
type importInput struct {
	*encoder
	spool record.Spool
	// hashes has one for each record's key.
	hashes               []uint64
	rowCount, totalBytes int
}

// readInput reads and validates records. The caller must close the result's spool.
func (db *DB) readInput(ctx context.Context, records iter.Seq2[Record, error]) (*importInput, error) {
	if err := db.core.UpgradeIfWritable(ctx); err != nil {
		return nil, err
	}
	s, err := db.core.ReadVersion(ctx)
	if err != nil {
		return nil, err
	}
	if db.core.ReadOnly {
		return nil, ErrReadOnly
	}
	in := &importInput{
		encoder: newEncoder(s.State, s.Resolver),
		spool:   record.Spool{Cost: s.Resolver.EstimateBatchBytes, Budget: db.core.Budget().BatchBytes()},
	}
	if s.RecordCount == 0 { // a single batch loads no stored records
		in.spool.Budget += in.spool.Budget / 3
	}
	if err = in.read(ctx, records); err == nil {
		err = in.rejectRepeatedKeys()
	}
	if err != nil {
		return nil, errors.Join(err, in.spool.Close())
	}
	return in, nil
}

func (in *importInput) read(ctx context.Context, records iter.Seq2[Record, error]) error {
	for r, err := range records {
		index := len(in.hashes)
		if err == nil && index%1024 == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
		if uint64(index) >= uint64(MaxRecords) {
			return errdefs.LimitExceeded("records in the life of a store", int64(MaxRecords))
		}
		encoded, err := in.encodeForStorage(r)
		if err != nil {
			return &RecordError{Index: index, Err: err}
		}
		row, err := in.spool.Append(encoded)
		if err != nil {
			return err
		}
		in.rowCount, in.totalBytes = index+1, in.totalBytes+len(row)
		in.hashes = append(in.hashes, record.Hash(row.Key()))
	}
	return nil
}

// drawSample returns the rows with the lowest key hashes, in that order, so the
// sample does not depend on the order of the input.
func (in *importInput) drawSample() ([]record.Row, error) {
	const maxSampleBytes = 64 << 20
	type sampledRow struct {
		hash uint64
		row  record.Row
	}
	var sample []sampledRow
	maxHash, sampleBytes := uint64(math.MaxUint64), 0
	err := in.spool.Each(func(row record.Row) error {
		if hash := record.Hash(row.Key()); hash <= maxHash {
			sample, sampleBytes = append(sample, sampledRow{hash, record.Row(strings.Clone(string(row)))}), sampleBytes+len(row)
		}
		if len(sample) > 3*resolver.SampleSize/2 || sampleBytes > maxSampleBytes {
			maxHash, sampleBytes = maxHash/4*3, sampleBytes/4*3
			sample = slices.DeleteFunc(sample, func(s sampledRow) bool { return s.hash > maxHash })
		}
		return nil
	})
	slices.SortFunc(sample, func(a, b sampledRow) int { return cmp.Compare(a.hash, b.hash) })
	rows := make([]record.Row, len(sample))
	for i, s := range sample {
		rows[i] = s.row
	}
	return rows, err
}

// rejectRepeatedKeys finds a repeated key by the hashes alone, and only then looks
// at the rows to confirm and name it.
func (in *importInput) rejectRepeatedKeys() error {
	suspects := findRepeatedHashes(in.hashes)
	if in.hashes = nil; len(suspects) == 0 {
		return nil
	}
	seen, index := map[Key]int{}, 0
	return in.spool.Each(func(row record.Row) error {
		if _, suspect := slices.BinarySearch(suspects, record.Hash(row.Key())); suspect {
			key := Key(in.schema.KeyOf(row))
			if earlier, repeated := seen[key]; repeated {
				return newRepeatedIDError(key, index, earlier)
			}
			seen[key] = index
		}
		index++
		return nil
	})
}

// findRepeatedHashes returns, ascending, the hashes that occur more than once. Two
// bitmaps first narrow them to the few that share their top bits with another.
func findRepeatedHashes(hashes []uint64) []uint64 {
	shift := 58
	for 1<<(64-shift) < 8*len(hashes) {
		shift--
	}
	once, twice := make([]uint64, 1<<(58-shift)), make([]uint64, 1<<(58-shift))
	for _, hash := range hashes {
		word, bit := hash>>shift/64, uint64(1)<<(hash>>shift%64)
		twice[word] |= once[word] & bit
		once[word] |= bit
	}
	hashes = slices.DeleteFunc(hashes, func(hash uint64) bool { return twice[hash>>shift/64]>>(hash>>shift%64)&1 == 0 })
	slices.Sort(hashes)
	var repeated []uint64
	for i := 1; i < len(hashes); i++ {
		if hashes[i] == hashes[i-1] {
			repeated = append(repeated, hashes[i])
		}
	}
	return slices.Compact(repeated)
}

// fitBeforeImport fits the model to the whole of an input that takes several batches,
// so that none of them starts a refit. The sample tells how much of it is new.
func (db *DB) fitBeforeImport(ctx context.Context, in *importInput, total int) error {
	sample, err := in.drawSample()
	if err != nil {
		return err
	}
	return db.transactWithRefit(ctx, false, func(tx *mvcc.Tx) error {
		schema, rows, err := mergeSchema(tx, in.schema, sample)
		if err != nil {
			return err
		}
		tx.Next.Schema = schema
		b := &resolver.Batch{}
		result, err := diffEdit(tx, edit{schema: schema, puts: rows}, b)
		if err != nil {
			return err
		}
		tx.Next.Counters = tx.Counters
		scale := func(n int) int { return int(int64(n) * int64(total) / int64(max(len(rows), 1))) }
		err = tx.RefitIfDue(scale(result.changeCount), func() resolver.Incoming {
			sampled := b.Incoming()
			return resolver.Incoming{Sample: sampled.Sample, Count: scale(sampled.Count), ReplacedCount: min(scale(len(sampled.Outdated)), int(tx.RecordCount))}
		})
		if err == nil && tx.Next.ModelVersion == tx.ModelVersion {
			return mvcc.ErrNoChange
		}
		return err
	})
}
