// Package delta computes differences: between a store and a new copy of one of
// its sources (Baseline), and between two positions in the change feed (Net).
package delta

import (
	"context"
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// Baseline holds hashes of the stored records of some sources, against which the
// rows of an input are compared without I/O. One sequential scan builds it, which
// costs much less than an index lookup for each row, and it takes 32 bytes a record.
//
// The hashes have 64 bits and a random seed, so a changed row is taken for an
// unchanged one with probability 2^-64, and not again in the next run.
type Baseline struct {
	seed   maphash.Seed
	tables []hashTable // by source number
}

// hashTable holds the records of one source.
type hashTable struct {
	entries []entry // in arrival order
	// slots has 1 plus an index of entries, or 0 if it is empty.
	slots []uint32
	// next follows the entry last found. Snapshots usually repeat the previous order, so
	// trying it first avoids two cache misses.
	next int
}

type entry struct {
	idHash, rowHash uint64
	recordNumber    uint32
	// inputNumber is 1 plus the index of the input row with this id, or 0 if there is none yet.
	inputNumber uint32
}

// ReadBaseline reads the records of the named sources, or of all sources if sources is empty.
func ReadBaseline(ctx context.Context, s catalog.Snapshot, sources []string) (*Baseline, error) {
	included := make([]bool, len(s.Schema.Sources.List))
	for number, name := range s.Schema.Sources.List {
		included[number] = len(sources) == 0 || slices.Contains(sources, name)
	}
	if !slices.Contains(included, true) {
		return &Baseline{}, nil
	}
	// Two stored ids with one hash are rare even in a large store, and another seed separates them.
	const maxAttempts = 4
	for range maxAttempts {
		b := &Baseline{seed: maphash.MakeSeed(), tables: make([]hashTable, len(included))}
		if err := b.scanRecords(ctx, s, included); err != nil {
			return nil, err
		}
		distinct := true
		for i := range b.tables {
			distinct = distinct && b.tables[i].buildIndex()
		}
		if distinct {
			return b, nil
		}
	}
	return nil, codec.Corruptf("two records of one source have the same id")
}

func (b *Baseline) scanRecords(ctx context.Context, s catalog.Snapshot, included []bool) error {
	const blockRecords = 4096
	for from := uint32(1); ctx.Err() == nil; {
		recordNumbers, rows, err := record.Scan(s.View, from, blockRecords)
		if err != nil || len(rows) == 0 {
			return err
		}
		for i, row := range rows {
			if source, id := row.Key(); int(source) < len(included) && included[source] {
				b.tables[source].entries = append(b.tables[source].entries, entry{
					idHash: maphash.String(b.seed, id), rowHash: maphash.String(b.seed, string(row)), recordNumber: recordNumbers[i],
				})
			}
		}
		from = recordNumbers[len(rows)-1] + 1
	}
	return ctx.Err()
}

// buildIndex reports whether the id hashes are distinct.
func (t *hashTable) buildIndex() (distinct bool) {
	t.slots = make([]uint32, 2*len(t.entries)+1)
	for i := range t.entries {
		slot := t.findSlot(t.entries[i].idHash)
		if *slot != 0 {
			return false
		}
		*slot = uint32(i) + 1
	}
	return true
}

// findSlot returns the slot of idHash, or the empty one where it belongs, by linear probing.
func (t *hashTable) findSlot(idHash uint64) *uint32 {
	index, _ := bits.Mul64(idHash, uint64(len(t.slots)))
	for t.slots[index] != 0 && t.entries[t.slots[index]-1].idHash != idHash {
		if index++; index == uint64(len(t.slots)) {
			index = 0
		}
	}
	return &t.slots[index]
}

// findEntry returns nil if there is no entry with idHash.
func (t *hashTable) findEntry(idHash uint64) *entry {
	if t.next >= len(t.entries) || t.entries[t.next].idHash != idHash {
		slot := t.findSlot(idHash)
		if *slot == 0 {
			return nil
		}
		t.next = int(*slot) - 1
	}
	t.next++
	return &t.entries[t.next-1]
}

// Compare marks the stored record with row's key as present in the input, and reports
// whether it equals row. earlierIndex is the inputIndex of a previous call that marked
// the same record, or -1. row must be encoded with the snapshot's schema or an extension of it.
func (b *Baseline) Compare(row record.Row, inputIndex int) (unchanged bool, earlierIndex int) {
	source, id := row.Key()
	if int(source) >= len(b.tables) {
		return false, -1
	}
	e := b.tables[source].findEntry(maphash.String(b.seed, id))
	if e == nil {
		return false, -1
	}
	earlierIndex, e.inputNumber = int(e.inputNumber)-1, uint32(inputIndex)+1
	return e.rowHash == maphash.String(b.seed, string(row)), earlierIndex
}

// FindMissing returns the numbers of a source's records that Compare has not marked,
// and how many records the source has.
func (b *Baseline) FindMissing(source uint32) (recordNumbers []uint32, storedCount int) {
	if int(source) >= len(b.tables) {
		return nil, 0
	}
	for _, e := range b.tables[source].entries {
		if e.inputNumber == 0 {
			recordNumbers = append(recordNumbers, e.recordNumber)
		}
	}
	return recordNumbers, len(b.tables[source].entries)
}
