// Package codec holds the byte encodings that stored values share, and the one
// error type for bytes that break them. Fixed-width fields are little-endian.
package codec

import (
	"encoding/binary"
	"math"
)

// AppendString appends s after its length.
func AppendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// AppendFloat32 appends the four bytes of f.
func AppendFloat32(dst []byte, f float32) []byte {
	return binary.LittleEndian.AppendUint32(dst, math.Float32bits(f))
}

// AppendIDs appends a count and then the gaps between strictly ascending ids.
func AppendIDs(dst []byte, ids []uint32) []byte {
	return AppendGaps(binary.AppendUvarint(dst, uint64(len(ids))), ids)
}

// AppendGaps is AppendIDs without the count, for a field whose end is known.
func AppendGaps(dst []byte, ids []uint32) []byte {
	last := uint32(0)
	for _, id := range ids {
		dst = binary.AppendUvarint(dst, uint64(id-last))
		last = id
	}
	return dst
}

// Decoder reads fields from a value. After the first failure every read gives
// zero, so a caller checks Err or Finish once, at the end.
type Decoder struct {
	rest []byte
	err  error
}

// NewDecoder returns a decoder at the start of b.
func NewDecoder(b []byte) *Decoder { return &Decoder{rest: b} }

// Len is the number of unread bytes.
func (d *Decoder) Len() int { return len(d.rest) }

// Err is the first failure.
func (d *Decoder) Err() error { return d.err }

// Fail records a fault that the caller found in what it read.
func (d *Decoder) Fail(reason string) {
	if d.err == nil {
		d.err = &CorruptError{Reason: reason}
	}
	d.rest = nil
}

// Finish is Err, but unread bytes are a failure too.
func (d *Decoder) Finish() error {
	if len(d.rest) > 0 {
		d.Fail("a value is longer than its fields")
	}
	return d.err
}

// Take returns the next n bytes without copying them, or nil if there are fewer.
func (d *Decoder) Take(n int) []byte {
	if n < 0 || n > len(d.rest) {
		d.Fail("a value is cut short")
		return nil
	}
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

// Byte reads one byte.
func (d *Decoder) Byte() byte {
	if b := d.Take(1); b != nil {
		return b[0]
	}
	return 0
}

// Uint32 reads four bytes.
func (d *Decoder) Uint32() uint32 {
	if b := d.Take(4); b != nil {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// Uint64 reads eight bytes.
func (d *Decoder) Uint64() uint64 {
	if b := d.Take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Float32 reads what AppendFloat32 wrote.
func (d *Decoder) Float32() float32 { return math.Float32frombits(d.Uint32()) }

// Uvarint reads a variable-length number.
func (d *Decoder) Uvarint() uint64 {
	v, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.Fail("a number is cut short or too long")
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

// Uvarint32 reads a variable-length number that must fit in 32 bits.
func (d *Decoder) Uvarint32() uint32 {
	v := d.Uvarint()
	if v > math.MaxUint32 {
		d.Fail("a number is out of range")
		return 0
	}
	return uint32(v)
}

// Count reads the length of a list whose items take a byte or more each, so
// that damage cannot ask for a huge allocation.
func (d *Decoder) Count() int {
	n := d.Uvarint()
	if n > uint64(len(d.rest)) {
		d.Fail("a list is longer than its value")
		return 0
	}
	return int(n)
}

// Bytes reads what AppendString wrote, without copying it.
func (d *Decoder) Bytes() []byte { return d.Take(d.Count()) }

// String reads what AppendString wrote.
func (d *Decoder) String() string { return string(d.Bytes()) }

// IDs reads what AppendIDs wrote, and appends it to dst.
func (d *Decoder) IDs(dst []uint32) []uint32 {
	last := uint64(0)
	for i := range d.Count() {
		last = d.nextID(last, i == 0)
		dst = append(dst, uint32(last))
	}
	return dst
}

// Gaps reads what AppendGaps wrote, to the end of the value, and appends it to dst.
func (d *Decoder) Gaps(dst []uint32) []uint32 {
	for last, first := uint64(0), true; len(d.rest) > 0; first = false {
		last = d.nextID(last, first)
		dst = append(dst, uint32(last))
	}
	return dst
}

func (d *Decoder) nextID(last uint64, first bool) uint64 {
	gap := d.Uvarint()
	if gap > math.MaxUint32-last || gap == 0 && !first {
		d.Fail("ids are out of order")
	}
	return last + gap
}
