// Package record stores records as they were given, by number, and finds them
// by id. Everything else in a store but the users' decisions derives from them.
package record

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/erdb/erdb/internal/codec"
)

// Row is an encoded record: its source's number, its id, and its values in
// column order up to the last that is not empty, each after its length. Equal
// records have equal rows. The methods need a row that Append made or Valid
// accepts, and return parts of it without copying.
type Row string

// Append encodes a row.
func Append(dst []byte, source uint32, id string, values []string) []byte {
	dst = codec.AppendString(binary.AppendUvarint(dst, uint64(source)), id)
	for len(values) > 0 && values[len(values)-1] == "" {
		values = values[:len(values)-1]
	}
	for _, value := range values {
		dst = codec.AppendString(dst, value)
	}
	return dst
}

// Valid reports whether b is a row.
func Valid(b []byte) bool {
	source, n := binary.Uvarint(b)
	if n <= 0 || source > math.MaxUint32 || n == len(b) {
		return false
	}
	for b = b[n:]; len(b) > 0; {
		length, n := binary.Uvarint(b)
		if n <= 0 || length > uint64(len(b)-n) {
			return false
		}
		b = b[n+int(length):]
	}
	return true
}

// Texts calls visit with the id and each value of a stored row, without copying
// them, and reports whether b is a row.
func Texts(b []byte, visit func(text []byte)) bool {
	d := codec.NewDecoder(b)
	d.Uvarint32()
	for visit(d.Bytes()); d.Len() > 0; {
		visit(d.Bytes())
	}
	return d.Err() == nil
}

// Key returns the number of the row's source, 0 if it has none, and its id.
func (r Row) Key() (source uint32, id string) {
	n, rest := r.number()
	id, _ = rest.field()
	return uint32(n), id
}

// Values appends the row's values to dst, padded with blanks or cut to width.
func (r Row) Values(dst []string, width int) []string {
	_, r = r.number()
	_, r = r.field()
	for range width {
		value := ""
		if r != "" {
			value, r = r.field()
		}
		dst = append(dst, value)
	}
	return dst
}

// Width is the number of columns up to the row's last value.
func (r Row) Width() (n int) {
	_, r = r.number()
	for _, r = r.field(); r != ""; n++ {
		_, r = r.field()
	}
	return n
}

func (r Row) number() (n int, rest Row) {
	for i := 0; ; i++ {
		n |= int(r[i]&0x7f) << (7 * i)
		if r[i] < 0x80 {
			return n, r[i+1:]
		}
	}
}

func (r Row) field() (value string, rest Row) {
	n, r := r.number()
	return string(r[:n]), r[n:]
}

// Arena makes rows with few allocations. Its zero value is ready.
type Arena struct{ block strings.Builder }

// Keep returns a row that is a copy of b.
func (a *Arena) Keep(b []byte) Row {
	const largestBlock = 256 << 10
	if had := a.block.Cap(); a.block.Len()+len(b) > had {
		a.block = strings.Builder{}
		a.block.Grow(max(len(b), min(4*had, largestBlock)))
	}
	at := a.block.Len()
	a.block.Write(b)
	return Row(a.block.String()[at:])
}
