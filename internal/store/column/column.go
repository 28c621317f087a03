// Package column stores one small fixed-width value for each record number.
// Neighbouring numbers share a Pebble row, and a bounded cache of decoded rows
// makes a random read cost little more than an array's.
package column

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// RowValues is how many values share a row. A row of zero values is not stored.
const RowValues = 64

// Format says how values of T are stored.
type Format[T comparable] struct {
	Table  kv.Table
	Width  int
	Append func(dst []byte, v T) []byte
	Read   func(b []byte) T
}

// Array is a column of one open store. It is safe for concurrent use.
type Array[T comparable] struct {
	format Format[T]
	cache  []atomic.Pointer[row[T]] // direct-mapped; the length is zero or a power of two

	mu sync.Mutex
	// written is the last commit that may have changed the column. A reader of
	// an earlier one must not put what it reads in the cache.
	written uint64
}

// row is immutable once cached, and right for every commit from since on: the
// commit that changes it takes it out of the cache first.
type row[T comparable] struct {
	key    uint32
	since  uint64
	values [RowValues]T
}

// New returns a column that caches at most cacheBytes of values.
func New[T comparable](format Format[T], cacheBytes int64) *Array[T] {
	rows := int64(0)
	for n := int64(1); n*RowValues*int64(format.Width) <= cacheBytes; n *= 2 {
		rows = n
	}
	return &Array[T]{format: format, cache: make([]atomic.Pointer[row[T]], rows)}
}

// Gather appends the value of each number to dst. A number never set is zero.
func (a *Array[T]) Gather(v *transaction.View, nums []uint32, dst []T) ([]T, error) {
	var last *row[T]
	for _, num := range nums {
		key := num / RowValues
		r := a.cached(v, key)
		if r == nil {
			if last == nil || last.key != key {
				var err error
				if last, err = a.load(v, key); err != nil {
					return nil, err
				}
			}
			r = last
		}
		dst = append(dst, r.values[num%RowValues])
	}
	return dst, nil
}

// Scan calls visit with each value that is not zero, by ascending number.
func (a *Array[T]) Scan(v *transaction.View, visit func(num uint32, value T) error) error {
	var (
		r    row[T]
		zero T
	)
	return v.KV.Scan(a.format.Table, 0, func(key uint64, stored []byte) (bool, error) {
		err := a.decode(&r, stored)
		for i := 0; i < RowValues && err == nil; i++ {
			if r.values[i] != zero {
				err = visit(uint32(key)*RowValues+uint32(i), r.values[i])
			}
		}
		return true, err
	})
}

func (a *Array[T]) cached(v *transaction.View, key uint32) *row[T] {
	if len(a.cache) == 0 {
		return nil
	}
	if r := a.cache[int(key)&(len(a.cache)-1)].Load(); r != nil && r.key == key && r.since <= v.Commit {
		return r
	}
	return nil
}

// stretchRows is how many rows a miss reads while the cache is filling. A
// lookup asks for dozens of scattered values, and row by row a large store
// would take many thousands of lookups to grow warm.
const stretchRows = 32

func (a *Array[T]) load(v *transaction.View, key uint32) (*row[T], error) {
	keys := []uint64{uint64(key)}
	if a.vacant(key) {
		keys = keys[:0]
		for i := range uint32(stretchRows) {
			if other := key&^(stretchRows-1) + i; other == key || a.vacant(other) {
				keys = append(keys, uint64(other))
			}
		}
	}
	rows := make([]*row[T], len(keys))
	err := v.KV.GetMany(a.format.Table, keys, func(i int, stored []byte) error {
		rows[i] = &row[T]{key: uint32(keys[i])}
		return a.decode(rows[i], stored)
	})
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if v.Commit >= a.written {
		for _, r := range rows {
			r.since = a.written
			a.put(r.key, r)
		}
	}
	return rows[slices.Index(keys, uint64(key))], nil
}

func (a *Array[T]) vacant(key uint32) bool {
	return len(a.cache) > 0 && a.cache[int(key)&(len(a.cache)-1)].Load() == nil
}

// decode reads a stored row, which leaves out its trailing zero values.
func (a *Array[T]) decode(r *row[T], stored []byte) error {
	width := a.format.Width
	if len(stored)%width != 0 || len(stored) > RowValues*width {
		return codec.Corruptf("a row of per-record values is %d bytes long", len(stored))
	}
	for i := range len(stored) / width {
		r.values[i] = a.format.Read(stored[i*width:])
	}
	clear(r.values[len(stored)/width:])
	return nil
}

func (a *Array[T]) put(key uint32, r *row[T]) {
	if len(a.cache) > 0 {
		a.cache[int(key)&(len(a.cache)-1)].Store(r)
	}
}

// Edit is one transaction's changes to a column.
type Edit[T comparable] struct {
	array *Array[T]
	tx    *transaction.Tx
	dirty map[uint32]*row[T]
	last  *row[T]
}

// Edit starts changing the column. Array.Gather does not see the changes
// until they are committed.
func (a *Array[T]) Edit(tx *transaction.Tx) *Edit[T] {
	return &Edit[T]{array: a, tx: tx, dirty: map[uint32]*row[T]{}}
}

// Set changes one value. It is quickest by ascending number.
func (e *Edit[T]) Set(num uint32, value T) error {
	key := num / RowValues
	if e.last == nil || e.last.key != key {
		r := e.dirty[key]
		if r == nil {
			was := e.array.cached(e.tx.View, key)
			if was == nil {
				var err error
				if was, err = e.array.load(e.tx.View, key); err != nil {
					return err
				}
			}
			if was.values[num%RowValues] == value {
				return nil
			}
			r = &row[T]{key: key, since: e.tx.View.Commit + 1, values: was.values}
			e.dirty[key] = r
		}
		e.last = r
	}
	e.last.values[num%RowValues] = value
	return nil
}

// Flush adds the changes to the transaction. It ends the edit.
func (e *Edit[T]) Flush() error {
	if len(e.dirty) == 0 {
		return nil
	}
	a := e.array
	a.mu.Lock()
	a.written = e.tx.View.Commit + 1
	for key := range e.dirty {
		a.put(key, nil)
	}
	a.mu.Unlock()

	var (
		zero   T
		stored = make([]byte, 0, RowValues*a.format.Width)
	)
	run := e.tx.Write.Run(a.format.Table)
	for _, key := range slices.Sorted(maps.Keys(e.dirty)) {
		values := e.dirty[key].values[:]
		for len(values) > 0 && values[len(values)-1] == zero {
			values = values[:len(values)-1]
		}
		stored = stored[:0]
		for _, value := range values {
			stored = a.format.Append(stored, value)
		}
		if len(stored) == 0 {
			run.Delete(uint64(key))
		} else {
			run.Set(uint64(key), stored)
		}
	}
	return run.Close()
}

// Publish caches the changed rows, which spares reading them back. Call it
// only once the transaction is durable, and before the next one begins.
func (e *Edit[T]) Publish() {
	e.array.mu.Lock()
	defer e.array.mu.Unlock()
	for key, r := range e.dirty {
		e.array.put(key, r)
	}
}
