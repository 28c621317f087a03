package hfq

import (
	"encoding/binary"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// MaxLoggedBytes is the longest query that a log takes.
const MaxLoggedBytes = 16 << 10

// Log is a store's record of its latest queries, as of one commit.
type Log struct {
	// Capacity is how many queries it keeps, at most MaxQueries. 0 is off.
	Capacity int
	// The queries are the rows from first up to next.
	first, next uint64
}

// OpenLog returns the log of a view.
func OpenLog(v *transaction.View) (Log, error) {
	value, err := v.KV.Meta(kv.MetaQueryLog)
	if err != nil || value == nil {
		return Log{}, err
	}
	return decodeLog(value)
}

func decodeLog(value []byte) (Log, error) {
	d := codec.NewDecoder(value)
	l := Log{Capacity: readInt(d, 0, MaxQueries), first: d.Uvarint()}
	l.next = l.first + uint64(readInt(d, 0, l.Capacity))
	return l, d.Finish()
}

// Len is the number of queries in the log.
func (l Log) Len() int { return int(l.next - l.first) }

// Write adds queries and deletes the oldest beyond the capacity, which the
// caller may have changed. Call it once in a transaction.
func (l Log) Write(tx *transaction.Tx, queries [][]string) error {
	queries = queries[max(0, len(queries)-l.Capacity):]
	run := tx.Write.Run(kv.QueryLog)
	for ; l.Len()+len(queries) > l.Capacity; l.first++ {
		run.Delete(l.first)
	}
	for _, query := range queries {
		run.Set(l.next, appendStrings(nil, query))
		l.next++
	}
	tx.Write.SetMeta(kv.MetaQueryLog, appendInts(binary.AppendUvarint(appendInts(nil, l.Capacity), l.first), l.Len()))
	return run.Close()
}

// Clear is Write that deletes every query and adds none.
func (l Log) Clear(tx *transaction.Tx) error {
	run := tx.Write.Run(kv.QueryLog)
	for ; l.Len() > 0; l.first++ {
		run.Delete(l.first)
	}
	if err := run.Close(); err != nil {
		return err
	}
	return l.Write(tx, nil)
}

// Queries returns the logged queries, oldest first.
func (l Log) Queries(v *transaction.View) (queries [][]string, err error) {
	err = v.KV.Scan(kv.QueryLog, l.first, func(_ uint64, value []byte) (bool, error) {
		d := codec.NewDecoder(value)
		queries = append(queries, readStrings(d))
		return true, d.Finish()
	})
	if err == nil && len(queries) != l.Len() {
		err = codec.Corruptf("the query log has %d queries, not %d", len(queries), l.Len())
	}
	return queries, err
}
