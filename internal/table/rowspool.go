package table

import (
	"context"
	"encoding/binary"
	"io"
	"iter"
	"math"

	"github.com/erdb/erdb/internal/base/jsonflat"
)

// A rowSpool keeps the rows of a format that is slow to decode, or whose
// columns are known only at its end, in a temporary file.
//
// The file is a series of blocks. A row in a block is its line, the number of
// its values that are not empty, and for each of them its column, its length
// and its bytes, with every number a uvarint. The file is this process's own,
// so it is read without checks.
type rowSpool struct {
	ctx    context.Context
	file   *tempFile
	block  []byte
	blocks []int // their sizes
	size   int64 // of the file
	limit  int64 // on size

	// The row being built.
	cells  [][]byte
	filled []int
}

func newRowSpool(ctx context.Context) (*rowSpool, error) {
	f, err := newTempFile()
	if err != nil {
		return nil, err
	}
	return &rowSpool{ctx: ctx, file: f, limit: math.MaxInt64}, nil
}

func (t *Table) startSpool(ctx context.Context) (_ *rowSpool, err error) {
	if t.decoded, err = newRowSpool(ctx); err == nil && t.content != nil {
		t.decoded.limit = expandedLimit(t.content.size)
	}
	return t.decoded, err
}

// has reports whether the row being built has a value in column.
func (s *rowSpool) has(column int) bool { return column < len(s.cells) && len(s.cells[column]) > 0 }

// listSeparator joins the items of a list into one value.
const listSeparator = jsonflat.ListSeparator

// add puts a value in the row being built, after any that its column has.
func (s *rowSpool) add(column int, value []byte) {
	if len(value) == 0 {
		return
	}
	for column >= len(s.cells) {
		s.cells = append(s.cells, nil)
	}
	switch cell := s.cells[column]; {
	case len(cell) == 0:
		s.filled = append(s.filled, column)
		s.cells[column] = append(cell, value...)
	case len(cell) <= MaxRowBytes:
		s.cells[column] = append(append(cell, listSeparator...), value...)
	}
}

func (s *rowSpool) endRow(line int) error {
	if len(s.filled) == 0 {
		return s.ctx.Err()
	}
	b := binary.AppendUvarint(s.block, uint64(line))
	b = binary.AppendUvarint(b, uint64(len(s.filled)))
	for _, column := range s.filled {
		cell := s.cells[column]
		b = binary.AppendUvarint(b, uint64(column))
		b = append(binary.AppendUvarint(b, uint64(len(cell))), cell...)
		s.cells[column] = cell[:0]
		if len(b)-len(s.block) > MaxRowBytes {
			return errorAt(line, "the row is longer than the limit of %d MiB", MaxRowBytes>>20)
		}
	}
	s.block, s.filled = b, s.filled[:0]
	if len(b) < blockSize {
		return nil
	}
	return s.flush()
}

func (s *rowSpool) flush() error {
	if s.size += int64(len(s.block)); s.size > s.limit {
		return errExpansion
	}
	if _, err := s.file.Write(s.block); err != nil {
		return err
	}
	s.blocks, s.block = append(s.blocks, len(s.block)), s.block[:0]
	return s.ctx.Err()
}

// rows yields the flushed rows below line after that are not blank, with width values each.
func (s *rowSpool) rows(width, after int) iter.Seq2[Row, error] {
	return s.selectRows(width, func(row Row) bool { return row.Line > after && !isBlank(row.Values) })
}

func (s *rowSpool) selectRows(width int, keep func(Row) bool) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var (
			values = make([]string, width)
			buf    []byte
			offset int64
		)
		for _, size := range s.blocks {
			if cap(buf) < size {
				buf = make([]byte, 2*size)
			}
			buf = buf[:size]
			if _, err := io.ReadFull(io.NewSectionReader(s.file, offset, int64(size)), buf); err != nil {
				yield(Row{}, err)
				return
			}
			offset += int64(size)
			text, at := string(buf), 0
			number := func() int {
				v, n := binary.Uvarint(buf[at:])
				at += n
				return int(v)
			}
			for at < size {
				clear(values)
				row := Row{Line: number(), Values: values}
				for range number() {
					column, n := number(), number()
					row.Values[column] = text[at : at+n]
					at += n
				}
				if keep(row) && !yield(row, nil) {
					return
				}
			}
		}
	}
}
