package record

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// Spool holds rows until they can be stored: the first batch in memory, and the
// rest in a temporary file.
type Spool struct {
	// The Cost of the rows in memory, by their lengths, is at most about Budget.
	Cost   func(length int) int64
	Budget int64

	first []Row
	cost  int64
	arena Arena

	file    *os.File
	named   bool // the system would not remove the file while it is open
	writer  *bufio.Writer
	spilled int
	header  [4]byte
}

const spoolBuffer = 256 << 10

// Append adds an encoded row, and returns it.
func (s *Spool) Append(encoded []byte) (Row, error) {
	row := s.arena.Keep(encoded)
	fits := s.cost < s.Budget
	if s.cost += s.Cost(len(row)); fits {
		if len(s.first) == cap(s.first) {
			s.first = slices.Grow(s.first, len(s.first)+1) // append would copy a long list five times over
		}
		s.first = append(s.first, row)
		return row, nil
	}
	if s.file == nil {
		var err error
		if s.file, err = os.CreateTemp("", "erdb-import-"); err != nil {
			return "", spoolError(err)
		}
		s.named, s.writer = os.Remove(s.file.Name()) != nil, bufio.NewWriterSize(s.file, spoolBuffer)
	}
	s.spilled++
	binary.LittleEndian.PutUint32(s.header[:], uint32(len(encoded)))
	_, _ = s.writer.Write(s.header[:]) // the next write repeats its error
	_, err := s.writer.Write(encoded)
	return row, spoolError(err)
}

func spoolError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("holding the input in the temporary folder: %w", err)
}

// Spilled reports whether there is more than one batch.
func (s *Spool) Spilled() bool { return s.spilled > 0 }

// Each calls visit with every row, in order.
func (s *Spool) Each(visit func(row Row) error) error {
	for _, row := range s.first {
		if err := visit(row); err != nil {
			return err
		}
	}
	if s.file == nil {
		return nil
	}
	if err := s.writer.Flush(); err != nil {
		return spoolError(err)
	}
	var encoded []byte
	reader := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, 1<<62), spoolBuffer)
	for range s.spilled {
		if _, err := io.ReadFull(reader, s.header[:]); err != nil {
			return spoolError(err)
		}
		n := int(binary.LittleEndian.Uint32(s.header[:]))
		encoded = slices.Grow(encoded[:0], n)[:n]
		if _, err := io.ReadFull(reader, encoded); err != nil {
			return spoolError(err)
		}
		if err := visit(s.arena.Keep(encoded)); err != nil {
			return err
		}
	}
	return nil
}

// Drain calls visit with each batch in turn, and lets go of it. Rows that have
// spilled are cut into batches that cost at most about budget. Those are of even
// size, since even a small one has much of a large index to rewrite.
func (s *Spool) Drain(budget int64, visit func(rows []Row) error) error {
	batches, first := s.cost/budget+1, s.first
	if s.first = nil; !s.Spilled() {
		return visit(first)
	}
	var (
		rows []Row
		cost int64
	)
	size := (len(first) + s.spilled) / int(batches)
	add := func(row Row) error {
		if rows == nil {
			rows = make([]Row, 0, size+size/16)
		}
		if rows, cost = append(rows, row), cost+s.Cost(len(row)); cost <= s.cost/batches {
			return nil
		}
		full := rows
		rows, cost = nil, 0
		return visit(full)
	}
	for i, row := range first {
		first[i] = ""
		if err := add(row); err != nil {
			return err
		}
	}
	if err := s.Each(add); err != nil || len(rows) == 0 {
		return err
	}
	return visit(rows)
}

// Close releases the rows and removes the temporary file. It may be called again.
func (s *Spool) Close() error {
	file := s.file
	if s.first, s.file = nil, nil; file == nil {
		return nil
	}
	err := file.Close()
	if s.named {
		err = errors.Join(err, os.Remove(file.Name()))
	}
	return spoolError(err)
}
