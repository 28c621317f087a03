package kv

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/erdb/erdb/internal/base/par"
)

// A table that a commit mostly rewrites is better written afresh under other
// keys. The old range is deleted by one tombstone, and its files are later cut
// out unread, where a compaction would have merged them.
//
// A file that is cut only in part stays on disk whole, with dead rows that
// Salvage cannot tell from live ones. So only tables that a rebuild derives
// afresh may drop rows, and no file holds both these and others.

// The tables from firstDroppable up to endDroppable.
const firstDroppable, endDroppable = RecordIDs, Postings + 1

// CanDrop reports whether DropBelow works on the table.
func (t Table) CanDrop() bool { return t >= firstDroppable && t < endDroppable }

// fileLimit returns the first table that may not share a file with t, or 0 if all later ones may.
func (t Table) fileLimit() Table {
	for _, limit := range [...]Table{firstDroppable, endDroppable} {
		if t < limit {
			return limit
		}
	}
	return 0
}

// splitFiles is the pebble.SpanPolicyFunc that holds flushes and compactions to fileLimit.
func splitFiles(start []byte) (policy pebble.SpanPolicy, end []byte, err error) {
	if limit := Table(start[0]).fileLimit(); limit != 0 {
		end = putKey(new([keySize]byte), limit, 0)
	}
	return policy, end, nil
}

// DropBelow deletes, in bulk, a table's rows with keys below end, which must not
// be 0. No run of the write may have such a key. Salvage may bring them back.
func (w *Write) DropBelow(t Table, end uint64) error {
	r, span := w.Run(t), drop{table: t, end: end}.span()
	r.started, r.last, r.drops = true, end-1, true
	if !w.bulk || !t.CanDrop() {
		r.err = fmt.Errorf("internal error: this commit cannot drop rows of %v", t)
	} else if r.err = r.openFile(); r.err == nil {
		r.err = r.file.DeleteRange(span.Start, span.End)
	}
	return r.Close()
}

// drop is a deleted range whose files may still be there.
type drop struct {
	table Table
	end   uint64
	era   uint64 // snapshots of earlier eras can read it
}

func (d drop) span() pebble.KeyRange {
	return pebble.KeyRange{Start: putKey(new([keySize]byte), d.table, 0), End: putKey(new([keySize]byte), d.table, d.end)}
}

// drops holds back each drop from the snapshots that came before it: cutting
// files out, unlike a compaction, does not respect them.
type drops struct {
	mu      sync.Mutex
	era     uint64
	open    map[uint64]int // snapshots by era
	pending []drop
}

func (d *drops) enter() uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open[d.era]++
	return d.era
}

func (d *drops) leave(era uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open[era]--; d.open[era] == 0 {
		delete(d.open, era)
	}
}

// note records a commit's drops, and forgets those that it has written into.
func (d *drops) note(runs []*Run) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, r := range runs {
		if r.drops {
			d.era++
			d.pending = append(d.pending, drop{r.table, r.last + 1, d.era})
			continue
		}
		d.pending = slices.DeleteFunc(d.pending, func(p drop) bool { return p.table == r.table && r.first < p.end })
	}
}

// takeUnseen removes and returns the drops that no snapshot can read.
func (d *drops) takeUnseen() (unseen []drop) {
	d.mu.Lock()
	defer d.mu.Unlock()
	oldest := d.era
	for era := range d.open {
		oldest = min(oldest, era)
	}
	for len(d.pending) > 0 && d.pending[0].era <= oldest {
		unseen, d.pending = append(unseen, d.pending[0]), d.pending[1:]
	}
	return unseen
}

// Reclaim frees the files of dropped ranges that no snapshot can read. Call it
// between commits. It changes no row, so a failure shows only in Err.
func (db *DB) Reclaim() {
	for _, d := range db.drops.takeUnseen() {
		if db.Err() != nil {
			return
		}
		if err := par.Guard(func() error { return db.pebble.Excise(context.Background(), d.span()) }); err != nil {
			db.guard.fail(db.readError(err))
		}
	}
}
