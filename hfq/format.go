package hfq

import (
	"encoding/binary"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
)

// Settings are what all the tables of a store have in common.
type Settings struct {
	Measure setsim.Measure
	Tokens  token.Scheme
	Rows    Rows
}

// MaxTables is the most tables that a store keeps.
const MaxTables = 1024

// definitions is the part of a catalogue that only learning and dropping change.
type definitions struct {
	Settings
	allowance int // the bytes that each table may take
	pivots    []definition
}

type definition struct {
	id      int // from 1, ascending
	queries int
	tokens  []string
}

// extent is the part of a table that changes with the records. Only the rows
// from the floor up are kept: the lower ones hold most records and help least.
type extent struct {
	floor  int
	counts Counts
}

func bucketKey(id, row int) uint64 { return uint64(id)<<16 | uint64(row) }

func appendInts(b []byte, numbers ...int) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return b
}

// readInt reads a number from lo to hi. After a failure it gives lo.
func readInt(d *codec.Decoder, lo, hi int) int {
	n := d.Uvarint()
	if n < uint64(lo) || n > uint64(hi) || hi < lo {
		d.Fail("a number in the similarity tables is out of range")
		return lo
	}
	return int(n)
}

func appendStrings(b []byte, all []string) []byte {
	b = appendInts(b, len(all))
	for _, s := range all {
		b = codec.AppendString(b, s)
	}
	return b
}

func readStrings(d *codec.Decoder) []string {
	all := make([]string, d.Count())
	for i := range all {
		all[i] = d.String()
	}
	return all
}

func (p definition) appendTo(b []byte) []byte {
	return appendStrings(appendInts(b, p.id, p.queries), p.tokens)
}

func (s *definitions) encode() []byte {
	b := codec.AppendString(nil, s.Tokens.String())
	b = appendInts(b, int(s.Measure), int(s.Rows), s.allowance, len(s.pivots))
	for _, p := range s.pivots {
		b = p.appendTo(b)
	}
	return b
}

func decodeDefinitions(value []byte) (*definitions, error) {
	d, s := codec.NewDecoder(value), &definitions{}
	var err error
	if s.Tokens, err = token.Parse(d.String()); err != nil {
		d.Fail("the similarity tables have an unknown kind of token")
	}
	s.Measure = setsim.Measure(readInt(d, 0, int(setsim.Dice)))
	s.Rows = Rows(readInt(d, 1, int(MaxRows)))
	s.allowance = readInt(d, 0, maxAllowance)
	s.pivots = make([]definition, readInt(d, 0, MaxTables))
	last := 0
	for i := range s.pivots {
		s.pivots[i] = definition{readInt(d, last+1, MaxTables), readInt(d, 0, MaxQueries), readStrings(d)}
		last = s.pivots[i].id
	}
	return s, d.Finish()
}

// encodeExtents starts with the edition of the definitions that the extents
// belong to, so that a reader knows when to read those again.
func encodeExtents(edition uint64, extents []extent) []byte {
	b := binary.AppendUvarint(nil, edition)
	for _, e := range extents {
		b = appendInts(b, e.floor)
		for row, n := range e.counts {
			if n > 0 {
				b = appendInts(b, n, row)
			}
		}
		b = append(b, 0)
	}
	return b
}

// decodeExtents reads what follows the edition.
func decodeExtents(d *codec.Decoder, s *definitions) ([]extent, error) {
	extents := make([]extent, len(s.pivots))
	for i := range extents {
		e := extent{readInt(d, 0, int(s.Rows)), make(Counts, s.Rows)}
		for next := e.floor; ; next++ {
			n := readInt(d, 0, maxAllowance)
			if n == 0 {
				break
			}
			if next = readInt(d, next, int(s.Rows)-1); d.Err() != nil {
				break
			}
			e.counts[next] = n
		}
		extents[i] = e
	}
	return extents, d.Finish()
}
