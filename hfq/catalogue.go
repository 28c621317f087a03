package hfq

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/transaction"
)

// Catalogue is the similarity tables of a store as of one commit. It is
// immutable, and its methods take a view or transaction of that commit.
type Catalogue struct {
	*definitions
	commit, edition uint64
	extents         []extent   // by pivot
	lowest          int        // the lowest of their floors
	probes          *sync.Pool // of *probe
	Log             Log
}

// probe finds, on one goroutine, the pivots that are similar to a text.
type probe struct {
	*join.Encoder
	*join.Searcher
}

// Cache opens the catalogues of one store, and remembers the latest. The zero
// value is ready, and is safe from many goroutines.
type Cache struct{ latest atomic.Pointer[Catalogue] }

// Open returns the catalogue of a view. A store without tables has an empty one.
func (k *Cache) Open(v *transaction.View) (*Catalogue, error) {
	latest := k.latest.Load()
	if latest != nil && latest.commit == v.Commit {
		return latest, nil
	}
	value, err := v.KV.Meta(kv.MetaRows)
	if err != nil {
		return nil, err
	}
	c := &Catalogue{definitions: &definitions{}, commit: v.Commit}
	if value != nil {
		d := codec.NewDecoder(value)
		if c.edition = d.Uvarint(); latest != nil && latest.edition == c.edition {
			c.definitions, c.probes = latest.definitions, latest.probes
		} else if err := c.readDefinitions(v); err != nil {
			return nil, err
		}
		if c.extents, err = decodeExtents(d, c.definitions); err != nil {
			return nil, err
		}
	}
	c.lowest = int(c.Rows)
	for _, e := range c.extents {
		c.lowest = min(c.lowest, e.floor)
	}
	if c.Log, err = OpenLog(v); err != nil {
		return nil, err
	}
	k.latest.Store(c)
	return c, nil
}

func (c *Catalogue) readDefinitions(v *transaction.View) error {
	value, err := v.KV.Meta(kv.MetaPivots)
	if err != nil {
		return err
	}
	if c.definitions, err = decodeDefinitions(value); err != nil {
		return err
	}
	tokens := make([][]string, len(c.pivots))
	for i, p := range c.pivots {
		tokens[i] = p.tokens
	}
	sets, err := join.LoadTokens(context.Background(), c.Tokens, tokens)
	if err != nil {
		return err
	}
	index, err := sets.NewIndex(setsim.Rule{Measure: c.Measure}, join.Auto)
	c.probes = &sync.Pool{New: func() any { return &probe{sets.NewEncoder(), index.NewSearcher()} }}
	return err
}

// Len is the number of tables.
func (c *Catalogue) Len() int { return len(c.pivots) }

// Table describes one table.
type Table struct {
	ID      int
	Tokens  []string // the pivot
	Queries int      // the past queries that it stood for
	// The table holds every record whose similarity to the pivot is above Floor.
	Floor   float64
	Records int
	Bytes   int // an upper bound, which is what counts against the budget
}

// Tables describes the tables, the most useful first.
func (c *Catalogue) Tables() []Table {
	tables := make([]Table, len(c.pivots))
	for i, p := range c.pivots {
		e := c.extents[i]
		tables[i] = Table{p.id, slices.Clone(p.tokens), p.queries, float64(e.floor) / float64(c.Rows), e.records(), e.bytes(p)}
	}
	return tables
}

// A row's bitmap takes at most recordBytes a record and rowBytes besides, its
// pointer and count included.
const (
	recordBytes = 10
	rowBytes    = 64
	// maxAllowance bounds what a write may have to rewrite of one table.
	maxAllowance = 64 << 10
)

func (e extent) records() int { return e.counts.In(Span{0, len(e.counts) - 1}) }

func (e extent) bytes(p definition) int {
	total := len(p.appendTo(nil))
	for _, n := range e.counts {
		total += n*recordBytes + min(n, 1)*rowBytes
	}
	return total
}

// fit raises the floor until the table is within its allowance.
func (e *extent) fit(p definition, allowance int) {
	for ; e.floor < len(e.counts) && e.bytes(p) > allowance; e.floor++ {
		e.counts[e.floor] = 0
	}
}

// Drop removes the tables with the given ids, or all of them if there are none.
func (c *Catalogue) Drop(tx *transaction.Tx, ids []int) error {
	kept := &definitions{Settings: c.Settings, allowance: c.allowance}
	var extents []extent
	for i, p := range c.pivots {
		if len(ids) > 0 && !slices.Contains(ids, p.id) {
			kept.pivots, extents = append(kept.pivots, p), append(extents, c.extents[i])
		} else if err := c.deleteRows(tx, i, int(c.Rows)); err != nil {
			return err
		}
	}
	define(tx, kept, extents)
	return nil
}

// ResetCounts records that every table is empty, and keeps its pivot and floor.
// It is for a store whose buckets have been discarded.
func (c *Catalogue) ResetCounts(tx *transaction.Tx) {
	extents := make([]extent, len(c.extents))
	for i, e := range c.extents {
		extents[i] = extent{e.floor, make(Counts, c.Rows)}
	}
	define(tx, c.definitions, extents)
}

// deleteRows deletes the rows of a pivot's table that are below a floor.
func (c *Catalogue) deleteRows(tx *transaction.Tx, pivot, floor int) error {
	for row, n := range c.extents[pivot].counts[:floor] {
		if n > 0 {
			if err := tx.BucketWrite.Put(bucketstore.Tables, bucketKey(c.pivots[pivot].id, row), nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// define writes a new edition, which is named after its commit.
func define(tx *transaction.Tx, s *definitions, extents []extent) {
	var pivots, rows []byte
	if len(s.pivots) > 0 {
		pivots, rows = s.encode(), encodeExtents(tx.View.Commit+1, extents)
	}
	tx.Write.SetMeta(kv.MetaPivots, pivots)
	tx.Write.SetMeta(kv.MetaRows, rows)
}
