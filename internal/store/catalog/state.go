// Package catalog holds the metadata of one commit: the settings, the names of
// columns and sources, the counters and the decisions. A Snapshot pairs that
// State with a storage view, and a Tx with a storage transaction.
//
// All of it is source data. The package knows no measure and reads no index but
// the one of record ids.
package catalog

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
	"github.com/erdb/erdb/internal/transaction"
)

// State is the metadata of one commit. It is immutable once published: a
// transaction modifies a shallow copy.
type State struct {
	Commit uint64
	*Settings
	Counters
	Schema    *Schema
	Decisions membership.Decisions
	// Fingerprint identifies the code that derived the model and the index. It is 0
	// in format 1 and during an upgrade.
	Fingerprint uint64
}

// Counters is the part of a State that nearly every write changes.
type Counters struct {
	membership.Totals
	// LastRecord is the highest record number issued, and RecordCount the number in use.
	LastRecord, RecordCount uint64
	// ChangeCount counts the records ever added, updated or deleted. The next
	// refit is due when it reaches NextFitAt.
	ChangeCount, NextFitAt uint64
	// ModelVersion counts the fits. It is 0 if there is no model.
	ModelVersion uint64
	// The records numbered in [ReindexCursor, ReindexEnd) await reindexing under
	// the current model and settings.
	ReindexCursor, ReindexEnd uint64
}

// fields lists the counters in their stored order.
func (c *Counters) fields() []*uint64 {
	return []*uint64{
		&c.LastRecord, &c.RecordCount, &c.LastID, &c.LastEvent, &c.Clusters, &c.Singles,
		&c.ChangeCount, &c.NextFitAt, &c.ModelVersion, &c.ReindexCursor, &c.ReindexEnd,
	}
}

func (c *Counters) encode() []byte {
	var b []byte
	for _, field := range c.fields() {
		b = binary.AppendUvarint(b, *field)
	}
	return b
}

func decodeCounters(b []byte) (c Counters, err error) {
	if b == nil {
		return c, nil
	}
	d := codec.NewDecoder(b)
	for _, field := range c.fields() {
		*field = d.Uvarint()
	}
	if c.LastRecord >= math.MaxUint32 || c.RecordCount > c.LastRecord || c.ReindexEnd > c.LastRecord+1 {
		d.Fail("the store's counters disagree")
	}
	return c, d.Finish()
}

// NextRecord is the number that the next new record gets.
func (c *Counters) NextRecord() uint32 { return uint32(c.LastRecord) + 1 }

// ReindexBacklog is the length of the range of record numbers that await reindexing.
func (c *Counters) ReindexBacklog() uint64 { return c.ReindexEnd - min(c.ReindexCursor, c.ReindexEnd) }

// IsReindexing reports whether any record awaits reindexing.
func (c *Counters) IsReindexing() bool { return c.ReindexCursor < c.ReindexEnd }

// AwaitsReindex reports whether the reindex cursor has yet to reach a record.
func (c *Counters) AwaitsReindex(recordNumber uint32) bool {
	return uint64(recordNumber) >= c.ReindexCursor && uint64(recordNumber) < c.ReindexEnd
}

// ClearReindex empties the range of records that await reindexing.
func (c *Counters) ClearReindex() { c.ReindexCursor, c.ReindexEnd = 0, 0 }

// Load reads the State of a view. It does not validate the values of the settings.
func Load(v *transaction.View) (*State, error) {
	s := &State{Commit: v.Commit, Settings: &Settings{Measure: Auto, Policy: Linkage}}
	var rows [4][]byte
	for i, key := range []kv.MetaKey{kv.MetaSettings, kv.MetaSchema, kv.MetaCounts, kv.MetaFingerprint} {
		var err error
		if rows[i], err = v.KV.Meta(key); err != nil {
			return nil, err
		}
	}
	if rows[0] != nil && json.Unmarshal(rows[0], s.Settings) != nil {
		return nil, codec.Corruptf("the store's settings are malformed")
	}
	var errs [4]error
	if rows[3] != nil {
		d := codec.NewDecoder(rows[3])
		s.Fingerprint = d.Uint64()
		errs[3] = d.Finish()
	}
	s.Schema, errs[0] = decodeSchema(rows[1])
	s.Counters, errs[1] = decodeCounters(rows[2])
	s.Decisions, errs[2] = membership.ReadDecisions(v)
	return s, errors.Join(errs[:]...)
}

// Save writes the counters, and the other fields if they differ from
// those of previous. Decisions are written as they are edited.
func (s *State) Save(tx *transaction.Tx, previous *State) error {
	if s.Settings != previous.Settings || previous.Commit == 0 {
		encoded, err := json.Marshal(s.Settings)
		if err != nil {
			return err
		}
		tx.Write.SetMeta(kv.MetaSettings, encoded)
	}
	if s.Schema != previous.Schema {
		tx.Write.SetMeta(kv.MetaSchema, s.Schema.encode())
	}
	if s.Fingerprint != previous.Fingerprint {
		tx.Write.SetMeta(kv.MetaFingerprint, binary.LittleEndian.AppendUint64(nil, s.Fingerprint))
	}
	tx.Write.SetMeta(kv.MetaCounts, s.encode())
	return nil
}

// ComparedValues returns the non-blank values of a row's compared columns.
func (s *State) ComparedValues(row record.Row) []string {
	return s.SelectCompared(s.Schema, row.Values(nil, s.Schema.Width()))
}

// ComparedColumns returns the numbers of the compared columns, ascending.
func (s *State) ComparedColumns() (columns []int) {
	for column, name := range s.Schema.Columns.List {
		if s.Compares(name) {
			columns = append(columns, column)
		}
	}
	return columns
}
