package engine

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// encoder validates records and converts them to rows. It runs before a write
// takes the write lock, so new names go into a private copy of the schema.
type encoder struct {
	base   mvcc.Version
	schema *catalog.Schema

	// lastColumns is the column of each field of the previous record, which the
	// next one nearly always repeats.
	lastColumns []uint32
	values      []string
	lastSeen    []int // for each column, the recordCount at which it was last given
	recordCount int
	row         []byte
}

func newEncoder(state *catalog.State, r resolver.Resolver) *encoder {
	return &encoder{base: mvcc.Version{State: state, Resolver: r}, schema: state.Schema}
}

// mutableSchema copies the schema on its first call.
func (e *encoder) mutableSchema() *catalog.Schema {
	if e.schema == e.base.Schema {
		e.schema = e.schema.Clone()
	}
	return e.schema
}

// encode returns a record's row, valid until the next call. A query needs no id.
func (e *encoder) encode(r Record, isQuery bool) (row []byte, err error) {
	e.recordCount++
	clear(e.values)
	size := 0
	for i, f := range r.Fields {
		column, err := e.findOrAddColumn(i, f.Name)
		switch size += len(f.Value); {
		case err != nil:
			return nil, err
		case size > MaxRecordBytes:
			return nil, errdefs.LimitExceeded("bytes in one record", MaxRecordBytes)
		case e.lastSeen[column] == e.recordCount:
			return nil, fmt.Errorf("%w: it has two fields named %q", ErrInvalid, f.Name)
		case !utf8.ValidString(f.Value):
			return nil, fmt.Errorf("%w: field %q is not UTF-8", ErrInvalid, f.Name)
		case r.ID == "" && e.base.IsID(f.Name):
			r.ID = f.Value
		case r.Source == "" && e.base.IsSource(f.Name):
			r.Source = f.Value
		}
		e.values[column], e.lastSeen[column] = f.Value, e.recordCount
	}
	if r.ID == "" && !isQuery {
		return nil, fmt.Errorf("%w: it has no id", ErrInvalid)
	}
	if err := catalog.ValidateName(r.ID); err != nil {
		return nil, err
	}
	source, found := uint32(0), true
	if r.Source != "" {
		source, found = e.schema.Sources.Number(r.Source)
	}
	if !found {
		if source, err = e.mutableSchema().AddSource(r.Source); err != nil {
			return nil, err
		}
	}
	e.row = record.Append(e.row[:0], source, r.ID, e.values)
	return e.row, nil
}

// encodeForStorage is encode for a record that must fit the index.
func (e *encoder) encodeForStorage(r Record) ([]byte, error) {
	row, err := e.encode(r, false)
	if err != nil {
		return nil, err
	}
	return row, e.base.Resolver.ValidateRecord(e.base.Settings, e.schema, e.values)
}

func (e *encoder) findOrAddColumn(fieldIndex int, name string) (column uint32, err error) {
	if fieldIndex < len(e.lastColumns) && e.schema.Columns.List[e.lastColumns[fieldIndex]] == name {
		return e.lastColumns[fieldIndex], nil
	}
	column, found := e.schema.Columns.Number(name)
	if !found {
		if column, err = e.mutableSchema().AddColumn(name); err != nil {
			return 0, err
		}
	}
	if missing := e.schema.Width() - len(e.values); missing > 0 {
		e.values, e.lastSeen = append(e.values, make([]string, missing)...), append(e.lastSeen, make([]int, missing)...)
	}
	if fieldIndex == len(e.lastColumns) {
		e.lastColumns = append(e.lastColumns, 0)
	}
	e.lastColumns[fieldIndex] = column
	return column, nil
}

// mergeSchema returns a schema that extends tx's with the names of from, and the
// rows encoded with it. Only a write that raced another needs encoding again.
func mergeSchema(tx *mvcc.Tx, from *catalog.Schema, rows []record.Row) (*catalog.Schema, []record.Row, error) {
	switch {
	case from == nil || tx.Schema.Extends(from):
		return tx.Schema, rows, nil
	case from.Epoch == tx.Schema.Epoch && from.Extends(tx.Schema):
		return from, rows, nil
	}
	var arena record.Arena
	e, reencoded := newEncoder(tx.State, tx.Resolver), make([]record.Row, len(rows))
	for i, row := range rows {
		r := decodeRecord(from, row)
		if from.Epoch != tx.Schema.Epoch {
			// Blank fields must not bring back the columns that a compaction has dropped.
			r.Fields = slices.DeleteFunc(r.Fields, func(f Field) bool { return f.Value == "" })
		}
		encoded, err := e.encode(r, false)
		if err != nil {
			return nil, nil, err
		}
		reencoded[i] = arena.Keep(encoded)
	}
	return e.schema, reencoded, nil
}
