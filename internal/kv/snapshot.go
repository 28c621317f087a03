package kv

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/erdb/erdb/internal/codec"
)

const (
	// Up to fewKeys keys are sought one by one, through the Bloom filters. More,
	// or a row of neighbours, are read with one forward pass, which does not search each level afresh.
	fewKeys = 64
	// A key at most stepKeys rows ahead is reached by stepping, not seeking.
	stepKeys = 4
)

// Snapshot is the rows as they were at one moment. It is safe from many goroutines.
type Snapshot struct {
	db          *DB
	pebble      *pebble.Snapshot
	era, commit uint64
	holders     atomic.Int32
}

// Snapshot captures the present rows. Take it between commits: Pebble shows a
// write before it is durable.
func (db *DB) Snapshot() *Snapshot {
	s := &Snapshot{db: db, era: db.drops.enter(), commit: db.residents.lastCommit(), pebble: db.pebble.NewSnapshot()}
	s.holders.Store(1)
	return s
}

// Close releases the snapshot, which must not be in use.
func (s *Snapshot) Close() {
	if s.holders.Add(-1) == 0 {
		_ = s.pebble.Close() // it cannot fail
		s.db.drops.leave(s.era)
	}
}

// Get returns a copy of a row's value, or nil if there is no such row.
func (s *Snapshot) Get(t Table, key uint64) (value []byte, err error) {
	err = s.GetMany(t, []uint64{key}, func(_ int, v []byte) error {
		if v != nil {
			value = append(make([]byte, 0, len(v)), v...)
		}
		return nil
	})
	return value, err
}

// Meta is Get for a row of the Meta table.
func (s *Snapshot) Meta(key MetaKey) ([]byte, error) { return s.Get(Meta, uint64(key)) }

// GetMany calls visit for each of the ascending keys, in order. The value is
// nil if there is no such row, and is valid only during the call.
func (s *Snapshot) GetMany(t Table, keys []uint64, visit func(i int, value []byte) error) error {
	if !slices.IsSorted(keys) {
		return errOrder(t)
	}
	if r := s.inMemory(t, min(len(keys), fewKeys)); r != nil {
		return s.getResident(r, t, keys, visit)
	}
	scattered := len(keys) <= 1 || len(keys) <= fewKeys && (len(keys) < 8 || keys[len(keys)-1]-keys[0] > 2*uint64(len(keys)))
	// With no cache, each lone read would load the index blocks again.
	if len(keys) <= 1 || scattered && s.db.cached {
		for i, key := range keys {
			if err := s.getOne(t, key, i, visit); err != nil {
				return err
			}
		}
		return nil
	}
	c, err := s.open(t, keys[0], keys[len(keys)-1])
	if err != nil {
		return err
	}
	defer c.close()
	// Rows are taken to be as far apart as the low zero bits of the keys suggest.
	all := uint64(0)
	for _, key := range keys {
		all |= key
	}
	spacing := bits.TrailingZeros64(all)
	for i, key := range keys {
		switch {
		case scattered:
			c.moved(c.iter.SeekPrefixGE(putKey(&c.target, t, key)))
		case i == 0 || c.valid && c.key < key && (key-c.key)>>spacing > stepKeys:
			c.moved(c.iter.SeekGE(putKey(&c.target, t, key)))
		default:
			for c.valid && c.key < key {
				c.moved(c.iter.Next())
			}
		}
		var value []byte
		if c.valid && c.key == key {
			value = c.value()
		}
		if c.err != nil {
			return c.err
		}
		if err := visit(i, value); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) getResident(r *resident, t Table, keys []uint64, visit func(i int, value []byte) error) error {
	if s.db.closed.Load() {
		return ErrClosed
	}
	for i, key := range keys {
		var err error
		if value, known := r.get(s.commit, key); known {
			err = visit(i, value)
		} else {
			err = s.getOne(t, key, i, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// getOne stops at the newest level that has the key, where an iterator would
// position itself in all of them.
func (s *Snapshot) getOne(t Table, key uint64, i int, visit func(i int, value []byte) error) error {
	if s.db.closed.Load() {
		return ErrClosed
	}
	value, closer, err := s.pebble.Get(putKey(new([keySize]byte), t, key))
	if errors.Is(err, pebble.ErrNotFound) {
		return visit(i, nil)
	} else if err != nil {
		return s.db.readError(err)
	}
	if value == nil {
		value = []byte{}
	}
	return errors.Join(visit(i, value), s.db.readError(closer.Close()))
}

// Scan calls visit for each row whose key is from or more, in order, until it
// asks for no more. The value is valid only during the call.
func (s *Snapshot) Scan(t Table, from uint64, visit func(key uint64, value []byte) (more bool, err error)) error {
	c, err := s.open(t, from, math.MaxUint64)
	if err != nil {
		return err
	}
	defer c.close()
	for c.moved(c.iter.First()); c.valid; c.moved(c.iter.Next()) {
		value := c.value()
		if c.err != nil {
			break
		}
		if more, err := visit(c.key, value); err != nil || !more {
			return err
		}
	}
	return c.err
}

// cursor is an iterator over the keys of one table from first to last.
type cursor struct {
	db    *DB
	iter  *pebble.Iterator
	key   uint64
	valid bool
	err   error

	target, lower [keySize]byte
	upper         [keySize + 1]byte
}

func (s *Snapshot) open(t Table, first, last uint64) (*cursor, error) {
	if s.db.closed.Load() {
		return nil, ErrClosed
	}
	c := &cursor{db: s.db}
	putKey((*[keySize]byte)(c.upper[:]), t, max(first, last))
	var err error
	c.iter, err = s.pebble.NewIter(&pebble.IterOptions{LowerBound: putKey(&c.lower, t, first), UpperBound: c.upper[:]})
	return c, s.db.readError(err)
}

func (c *cursor) close() { _ = c.iter.Close() } // it repeats what moved has seen

func (c *cursor) moved(valid bool) {
	c.valid = false
	if !valid {
		c.err = c.db.readError(c.iter.Error())
	} else if key := c.iter.Key(); len(key) == keySize {
		c.key, c.valid = binary.BigEndian.Uint64(key[1:]), true
	} else {
		c.err = &codec.CorruptError{File: c.db.dir, Reason: "a key has the wrong length"}
	}
}

// value is never nil, so that an empty row differs from none.
func (c *cursor) value() []byte {
	value, err := c.iter.ValueAndErr()
	if err != nil {
		c.err = c.db.readError(err)
	}
	if value == nil {
		return []byte{}
	}
	return value
}
