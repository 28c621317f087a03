package featureindex

import (
	"encoding/binary"
	"math/bits"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
)

// A Pebble key costs several times what a bucket of one id does, in time and in
// space, so neighbouring codes share a row. Rows are addressed by linear
// hashing on a code's top bits: the table gains rows in step with its bytes, a
// row stays a few hundred bytes long, and a code's row is found with one Get.
const (
	rowBytes = 192
	minRows  = 16
)

// layout is the state of a table of rows.
type layout struct {
	rows  uint64
	bytes uint64
	// generation is the high bits of each row's key. An update that touches much
	// of the table writes all of it as the next generation, so that reads find
	// one layer and compactions have nothing to merge.
	generation uint64
}

const lastGeneration = 1<<(64-CodeBits) - 1

// key is the Pebble key of the row whose first code is given.
func (l layout) key(first uint64) uint64 { return l.generation<<CodeBits | first }

func readLayout(s *kv.Snapshot, key kv.MetaKey) (layout, error) {
	value, err := s.Meta(key)
	if value == nil {
		return layout{rows: minRows}, err
	}
	d := codec.NewDecoder(value)
	l := layout{rows: d.Uvarint(), bytes: d.Uvarint(), generation: d.Uvarint()}
	if l.rows < minRows || l.rows >= 1<<(CodeBits-1) || l.generation > lastGeneration {
		d.Fail("the index has an impossible layout")
	}
	return l, d.Finish()
}

func (l layout) encode() []byte {
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(nil, l.rows), l.bytes), l.generation)
}

// grownFor is the layout after an update of so many codes. The bytes that it
// adds are not known beforehand, so the table may lag behind them. It catches up
// in step with later updates, and a small one never pays for a large one.
func (l layout) grownFor(codes int) layout {
	const usualEntry, codesPerRow = 10, 8
	due := (l.bytes + usualEntry*uint64(codes)) / rowBytes
	l.rows = min(max(l.rows, due), l.rows+1+uint64(codes)/codesPerRow)
	return l
}

// row returns the range of codes, [first, end), that share a row with code.
func (l layout) row(code uint64) (first, end uint64) {
	depth := bits.Len64(l.rows) - 1
	shift := CodeBits - depth
	if code>>shift < l.rows-1<<depth {
		shift--
	}
	first = code >> shift << shift
	return first, first + 1<<shift
}

// between lists the first codes of all rows in [from, to).
func (l layout) between(from, to uint64) (firsts []uint64) {
	for first := from; first < to; _, first = l.row(first) {
		firsts = append(firsts, first)
	}
	return firsts
}

// splits lists, ascending, the first codes of l's rows in [from, to) that grown divides.
func (l layout) splits(grown layout, from, to uint64) []uint64 {
	if grown.rows >= 2*l.rows {
		return l.between(from, to)
	}
	var keys []uint64
	// The table of n rows next divides row n-2^depth of its depth. One turn of
	// the table divides the deeper rows, which come first in key order, last.
	var deeper []uint64
	for n := l.rows; n < grown.rows; n++ {
		depth := bits.Len64(n) - 1
		key := (n - 1<<depth) << (CodeBits - depth)
		if first, _ := l.row(key); first != key || key < from || key >= to {
			continue
		}
		if depth == bits.Len64(l.rows)-1 {
			keys = append(keys, key)
		} else {
			deeper = append(deeper, key)
		}
	}
	return union(nil, deeper, keys)
}

// An entry is one bucket in a row: five bytes of code, a varint that holds the
// flags below the length of what follows, and the gaps between the inline ids.
const (
	codeBytes = CodeBits / 8
	flagSplit = 1
	flagPaged = 2
	flagBits  = 2
)

type entry struct {
	code  uint64
	flags uint64
	gaps  []byte
	size  int
}

var errEntry = codec.Corruptf("an index row is malformed")

func readEntry(row []byte) (entry, error) {
	if len(row) <= codeBytes {
		return entry{}, errEntry
	}
	head, n := uint64(row[codeBytes]), 1
	if head >= 0x80 {
		head, n = binary.Uvarint(row[codeBytes:])
	}
	if n <= 0 || head>>flagBits > uint64(len(row)-codeBytes-n) {
		return entry{}, errEntry
	}
	size := codeBytes + n + int(head>>flagBits)
	return entry{code: entryCode(row), flags: head % (1 << flagBits), gaps: row[codeBytes+n : size], size: size}, nil
}

func entryCode(row []byte) uint64 {
	return uint64(binary.LittleEndian.Uint32(row)) | uint64(row[4])<<32
}

// skipBelow returns how many bytes at the start of row hold codes below code.
func skipBelow(row []byte, code uint64) (int, error) {
	at := 0
	for at+codeBytes < len(row) && entryCode(row[at:]) < code {
		if head := row[at+codeBytes]; head < 0x80 {
			at += codeBytes + 1 + int(head>>flagBits)
			continue
		}
		e, err := readEntry(row[at:])
		if err != nil {
			return 0, err
		}
		at += e.size
	}
	if at != len(row) && at+codeBytes >= len(row) {
		return 0, errEntry
	}
	return at, nil
}

func appendEntry(row []byte, code, flags uint64, gaps []byte) []byte {
	row = append(binary.LittleEndian.AppendUint32(row, uint32(code)), byte(code>>32))
	return append(binary.AppendUvarint(row, uint64(len(gaps))<<flagBits|flags), gaps...)
}

// union appends the distinct members of two ascending lists to dst.
func union[T uint32 | uint64](dst, a, b []T) []T {
	for len(a) > 0 && len(b) > 0 {
		least := min(a[0], b[0])
		dst = append(dst, least)
		if a[0] == least {
			a = a[1:]
		}
		if b[0] == least {
			b = b[1:]
		}
	}
	return append(append(dst, a...), b...)
}
