// Package kv keeps rows in Pebble, and keeps Pebble from harming its host.
//
// A key is a table byte and a big-endian uint64, so no user text reaches an
// index block, a filter or the MANIFEST. Reads go through a Snapshot and writes
// through a Write, both shaped for sorted batches of keys.
package kv

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/erdb/erdb/internal/base/oplog"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
)

// ErrClosed is the answer to any use after Close.
var ErrClosed = errors.New("the store is closed")

const (
	// format is pinned because Pebble only ever upgrades a folder. This is the
	// first version with a checksum over the sstable footer.
	format    = pebble.FormatTableFormatV6
	blockSize = 4 << 10
	// A memtable grows to a third of the cache, within these bounds. A larger one
	// means fewer compactions of the rows that single writes scatter.
	minMemTable, maxMemTable = 4 << 20, 32 << 20
	// minFlushBytes is the least size of the log at which a small store flushes early.
	minFlushBytes = 1 << 20
	// A bulk commit reads each block once, and a large cache is slow to turn over.
	bulkCache = 8 << 20

	// A read visits each sublevel of level 0. Background compaction starts at
	// busySublevels, and at maxSublevels the writer stops to help.
	busySublevels = 4
	maxSublevels  = 12
)

// Counters accumulate what Pebble asks of the disk, compactions included.
type Counters struct {
	BlocksLoaded atomic.Uint64
	BytesWritten atomic.Uint64
}

// Options say how to open a DB.
type Options struct {
	FS         vfs.FS
	CacheBytes int64 // 0 turns the block cache off
	// ResidentBytes is the room for tables that are kept whole in memory.
	ResidentBytes int64
	Counters      *Counters
	Create        bool
	ReadOnly      bool
	NoSync        bool // FS skips syncs, so nothing is done to speed them
	// EagerCompaction empties level 0 after every flush: fewer reads, more writes.
	EagerCompaction bool
	// Logger, if not nil, receives write stalls and, at the debug level, compactions.
	Logger *slog.Logger
}

// DB is an open Pebble folder. It takes no lock, and allows one writer at a time.
type DB struct {
	pebble     *pebble.DB
	dir        string
	logger     *slog.Logger
	guard      *guard
	compactor  *compactor
	tables     sstable.WriterOptions
	readOnly   bool
	cached     bool
	cache      *pebble.Cache
	spareCache int // the bytes of it that a bulk commit does without
	drops      drops
	residents  residents

	damage     atomic.Pointer[error] // found by a compaction
	unreadable atomic.Bool           // a compaction could not read; the next commit lets it try again
	closed     atomic.Bool
	unsaved    bool // the log holds commits that no sstable does
	// unflushedBytes counts the batches since flushIfDue last reached flushBytes.
	unflushedBytes, flushBytes, memTableSize uint64
	nextFile                                 atomic.Uint64
	newest                                   uint64 // no row has a higher sequence number
}

// Open opens the existing folder dir. Nothing in it is removed before Accept.
func Open(dir string, o Options) (*DB, error) {
	if err := checkLastLog(o.FS, dir); err != nil {
		return nil, err
	}
	db := &DB{dir: dir, logger: cmp.Or(o.Logger, oplog.Discard), guard: newGuard(o), readOnly: o.ReadOnly, cached: o.CacheBytes > 0}
	db.drops.open, db.residents.budget = map[uint64]int{}, o.ResidentBytes
	db.compactor = newCompactor(func() bool {
		return db.Err() == nil && db.damage.Load() == nil && !db.unreadable.Load() && !db.guard.stopCompactions.Load()
	})
	options := db.pebbleOptions(o)
	db.flushBytes, db.memTableSize = minFlushBytes, options.MemTableSize
	db.cache, db.spareCache = pebble.NewCache(options.CacheSize), int(max(o.CacheBytes-bulkCache, 0))
	defer db.cache.Unref() // Pebble takes its own reference
	options.Cache = db.cache
	db.tables = options.MakeWriterOptions(len(options.Levels)-1, format.MaxTableFormat())
	// An ingested file may land on any level, and one meant for the last hides its deletions.
	db.tables.WritingToLowestLevel = false
	err := par.Guard(func() (err error) {
		db.pebble, err = pebble.Open(dir, options)
		return err
	})
	db.guard.opening.Store(false)
	if cause := db.Err(); cause != nil {
		db.Destroy()
		return nil, cause
	}
	if err != nil {
		db.Destroy()
		// The guard saw no I/O error, so the fault is in the bytes.
		return nil, diagnose(o.FS, dir, err)
	}
	db.noteNewest()
	db.compactor.start()
	return db, nil
}

func (db *DB) pebbleOptions(o Options) *pebble.Options {
	memTableSize := min(max(o.CacheBytes/3, minMemTable), maxMemTable)
	options := &pebble.Options{
		FS:                    db.guard,
		Logger:                logger{db.guard},
		FormatMajorVersion:    format,
		ReadOnly:              o.ReadOnly,
		ErrorIfNotExists:      !o.Create,
		DisableTableStats:     true,
		CacheSize:             1,
		MemTableSize:          uint64(memTableSize),
		MaxManifestFileSize:   1 << 20,
		L0CompactionThreshold: 2 * busySublevels,
		// Pebble's own stall would never end once compactions have stopped.
		L0StopWritesThreshold:       math.MaxInt32,
		MemTableStopWritesThreshold: 4,
		EventListener: &pebble.EventListener{
			BackgroundError: db.backgroundError,
			FlushEnd:        db.guard.obsolete.recordFlush,
			CompactionEnd:   db.recordCompaction,
			DataCorruption:  func(pebble.DataCorruptionInfo) {}, // the reader gets the error
		},
	}
	if o.EagerCompaction {
		options.L0CompactionThreshold = 2
	}
	if o.CacheBytes > 0 {
		options.CacheSize = o.CacheBytes + 2*memTableSize // memtables are charged to the cache
	}
	options.Experimental.CompactionScheduler = db.compactor
	options.Experimental.SpanPolicyFunc = splitFiles
	options.Experimental.ReadSamplingMultiplier = -1
	options.Experimental.DisableIngestAsFlushable = func() bool { return true }
	for i := range options.Levels {
		level := &options.Levels[i]
		level.BlockSize = blockSize
		level.Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
		level.FilterPolicy = bloom.FilterPolicy(10)
		options.TargetFileSizes[i] = 8 << 20
	}
	// Nearly every key that is sought exists, so the last level needs no filter.
	options.Levels[len(options.Levels)-1].FilterPolicy = pebble.NoFilterPolicy
	options.EnsureDefaults()
	return options
}

// Accept says that the folder holds the state it should, so that the files
// which that state does not use can go.
func (db *DB) Accept() error {
	if db.readOnly {
		return nil
	}
	names, err := db.guard.List(db.dir)
	if err != nil {
		return err
	}
	// Opening has flushed every log but the one that it created.
	logs, inUse := logFile.among(names), db.getTableNumbers()
	for _, f := range slices.Concat(sstableFile.among(names), logs[:max(len(logs)-1, 0)]) {
		if !inUse[f.number] {
			db.guard.obsolete.addFile(f.number)
		}
	}
	db.guard.releaseRemovals()
	for _, f := range ingestFile.among(names) {
		db.guard.remove(db.guard.PathJoin(db.dir, f.name))
	}
	return db.Err()
}

// RemoveUncommitted removes the output of interrupted ingestions, flushes and
// compactions. It is for a read-only DB on a disk that is too full to open the
// directory for writing, and the caller must exclude all writers.
func (db *DB) RemoveUncommitted() error {
	fsys := db.guard.FS
	names, err := fsys.List(db.dir)
	if err != nil {
		return err
	}
	// The state that was read must be the one that survives a power failure.
	for _, f := range manifestFile.among(names) {
		if err := syncFile(fsys, fsys.PathJoin(db.dir, f.name)); err != nil {
			return err
		}
	}
	if err := SyncFolder(fsys, db.dir); err != nil {
		return err
	}
	newest := uint64(0)
	for number := range db.getTableNumbers() {
		newest = max(newest, number)
	}
	// An unused sstable with a lower number may be a compaction input, which
	// must be on the obsolete list before it is removed.
	outputs := slices.DeleteFunc(sstableFile.among(names), func(f numberedFile) bool { return f.number <= newest })
	for _, f := range slices.Concat(outputs, ingestFile.among(names)) {
		err = errors.Join(err, fsys.Remove(fsys.PathJoin(db.dir, f.name)))
	}
	return err
}

// Err is the failure after which this DB changes nothing more, or nil. The
// cure is to Abandon it and open the folder again.
func (db *DB) Err() error { return db.guard.failure() }

func (db *DB) recordCompaction(info pebble.CompactionInfo) {
	db.guard.obsolete.recordCompaction(info)
	if info.Err == nil {
		db.logger.Debug("sstable compaction finished", "level", info.Output.Level, "tables", len(info.Output.Tables), "duration", info.TotalDuration)
	}
}

func (db *DB) backgroundError(err error) {
	switch err = db.readError(err); {
	case errors.Is(err, errCompactionStopped):
	case errors.Is(err, codec.ErrCorrupt):
		db.damage.CompareAndSwap(nil, &err)
	case errors.As(err, new(readFailure)):
		// The compaction has left everything as it was. Failing the guard would
		// blame a later commit, on a disk that may have recovered.
		db.unreadable.Store(true)
	default:
		db.guard.fail(err)
	}
}

// readError turns an error of Pebble's into one for the caller.
func (db *DB) readError(err error) error { return db.readErrorIn(db.dir, err) }

func (db *DB) readErrorIn(file string, err error) error {
	switch {
	case err == nil:
		return nil
	case db.Err() != nil:
		return db.Err() // files that were dropped look damaged
	case pebble.IsCorruptionError(err), errors.Is(err, fs.ErrNotExist):
		return corruptionIn(file, err)
	}
	return err
}

func corruptionIn(file string, err error) error {
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		file, err = info.Path, info.Details
	}
	reason, _, _ := strings.Cut(err.Error(), "\n")
	damage := &codec.CorruptError{File: file, Reason: reason}
	if block := badBlock.FindStringSubmatch(reason); block != nil {
		damage.Offset, _ = strconv.ParseInt(block[1], 10, 64) // the pattern admits only numbers that fit
		damage.Reason = "a block's checksum does not match"
	}
	return damage
}

var badBlock = regexp.MustCompile(`block (\d{1,18})/\d+: .*checksum mismatch`)

// sstables lists the sstables in use.
func (db *DB) sstables() []pebble.SSTableInfo {
	levels, _ := db.pebble.SSTables() // without options it cannot fail
	return slices.Concat(levels...)
}

// getTableNumbers returns the file numbers of the sstables in use.
func (db *DB) getTableNumbers() map[uint64]bool {
	numbers := map[uint64]bool{}
	for _, table := range db.sstables() {
		numbers[uint64(table.BackingSSTNum)] = true
	}
	return numbers
}

func (db *DB) noteNewest() {
	for _, table := range db.sstables() {
		db.newest = max(db.newest, uint64(table.LargestSeqNum))
	}
}

// flushIfDue flushes the memtable once it has received half as many bytes as the
// sstables hold. Pebble alone would let the memtables and logs of even a tiny
// store grow to memTableSize each.
func (db *DB) flushIfDue(batchBytes int) error {
	if db.unflushedBytes += uint64(batchBytes); db.unflushedBytes < db.flushBytes {
		return nil
	}
	tableBytes := uint64(0)
	for _, table := range db.sstables() {
		tableBytes += table.Size
	}
	if db.flushBytes = max(tableBytes/2, minFlushBytes); db.unflushedBytes < db.flushBytes {
		return nil
	}
	if db.unflushedBytes = 0; db.flushBytes >= db.memTableSize/2 {
		return nil // Pebble's own flushes are frequent enough
	}
	_, err := db.pebble.AsyncFlush()
	return err
}

func (db *DB) sublevels() int { return int(db.pebble.Metrics().Levels[0].Sublevels) }

// catchUp compacts in the caller's time if level 0 has grown too deep.
func (db *DB) catchUp() {
	if sublevelCount := db.sublevels(); sublevelCount >= maxSublevels {
		defer oplog.Start(db.logger, slog.LevelInfo, "write stall", "sublevels", sublevelCount)(nil)
	}
	for db.sublevels() >= maxSublevels && db.compactor.runOne() {
		continue
	}
}

// Settle readies the folder for closing. It moves the log's commits into an
// sstable, so that the next Open replays nothing and the log's tail guards
// nothing, and it cuts short any compaction that can wait.
func (db *DB) Settle() error {
	if db.readOnly {
		return nil
	}
	db.compactor.setPaused(true)
	db.stopLoaders()
	err := par.Guard(func() error {
		if db.unsaved {
			if err := db.pebble.Flush(); err != nil {
				return err
			}
		}
		db.Reclaim()
		db.catchUp()
		return nil
	})
	db.guard.stopCompactions.Store(true)
	if err != nil {
		return err
	}
	db.removeLeftovers()
	return db.Err()
}

// removeLeftovers removes the old logs that Pebble keeps for reuse, and the old
// MANIFEST that it keeps for debugging.
func (db *DB) removeLeftovers() {
	db.compactor.Unregister() // a compaction may start a new MANIFEST
	db.guard.releaseRemovals()
	names, _ := db.guard.List(db.dir) // they do no harm if they stay
	for _, kind := range []fileKind{logFile, manifestFile} {
		files := kind.among(names)
		for _, f := range files[:max(len(files)-1, 0)] {
			db.guard.remove(db.guard.PathJoin(db.dir, f.name))
		}
	}
}

// Abandon stops every change to the folder, so that another DB may open it.
// Snapshots stay readable for as long as their files last.
func (db *DB) Abandon(cause error) { db.guard.freeze(cause) }

// Revoke is Abandon, and also makes reads return ErrClosed.
func (db *DB) Revoke() {
	db.closed.Store(true)
	db.Abandon(ErrClosed)
}

// Destroy frees the DB's memory, files and goroutines. Every snapshot must have
// been closed. It has no result because every commit was durable already.
func (db *DB) Destroy() {
	db.guard.stopCompactions.Store(true)
	db.stopLoaders()
	if db.pebble != nil {
		_ = par.Guard(db.pebble.Close)
	}
	db.Revoke()
	db.guard.closeFiles()
}

func (db *DB) stopLoaders() {
	db.residents.bar(true)
	db.residents.loaders.Wait()
}

// logger silences Pebble. With the guard in place, only a broken invariant is fatal.
type logger struct{ guard *guard }

func (logger) Infof(string, ...any)  {}
func (logger) Errorf(string, ...any) {}

func (l logger) Fatalf(format string, args ...any) {
	l.guard.fail(fmt.Errorf(format, args...))
}
