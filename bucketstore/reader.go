// Package bucketstore keeps sets of record numbers as roaring bitmaps, many to
// a page and large ones across pages.
//
// A page is written once. Replacing a bucket leaves its old slot dead, and a
// page is freed when its last slot dies. When more than half of all the bytes
// are dead, each commit also moves the buckets out of a few sparse pages.
// Pointers and live-byte counts are rows in the same commit as everything else.
package bucketstore

import (
	"fmt"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/pagefile"
)

// Space keeps the buckets of different owners apart.
type Space byte

// The spaces. The numbers are part of the file format.
const (
	Subkeys Space = iota // postings of the feature index
	Tables               // similarity tables of high-frequency queries
)

const keyBits = 56

// MaxKey is the largest key of a bucket.
const MaxKey = 1<<keyBits - 1

// nameOf returns the key of a bucket's row in kv.Buckets.
func nameOf(s Space, key uint64) (uint64, error) {
	if key > MaxKey {
		return 0, fmt.Errorf("bucket key %#x is longer than %d bits", key, keyBits)
	}
	return uint64(s)<<keyBits | key, nil
}

// Reader reads the buckets of one commit. It is safe from many goroutines.
type Reader struct {
	rows  *kv.Snapshot
	pages *pagefile.File
}

// NewReader returns a reader of the buckets that rows points to.
func NewReader(rows *kv.Snapshot, pages *pagefile.File) *Reader { return &Reader{rows, pages} }

// GetMany calls visit for each of the ascending keys, in order. The ids ascend
// and are valid only during the call; they are nil if there is no such bucket.
func (r *Reader) GetMany(s Space, keys []uint64, visit func(i int, ids []uint32) error) (err error) {
	names := make([]uint64, len(keys))
	for i, key := range keys {
		if names[i], err = nameOf(s, key); err != nil {
			return err
		}
	}
	l := loader{pages: r.pages}
	return r.rows.GetMany(kv.Buckets, names, func(i int, row []byte) error {
		if row == nil {
			return visit(i, nil)
		}
		ids, err := l.ids(names[i], row)
		if err != nil {
			return err
		}
		return visit(i, ids)
	})
}

// Scan calls visit for each bucket of a space, in key order. The ids are valid
// only during the call.
func (r *Reader) Scan(s Space, visit func(key uint64, ids []uint32) error) error {
	l := loader{pages: r.pages}
	return r.rows.Scan(kv.Buckets, uint64(s)<<keyBits, func(name uint64, row []byte) (bool, error) {
		if Space(name>>keyBits) != s {
			return false, nil
		}
		ids, err := l.ids(name, row)
		if err != nil {
			return false, err
		}
		return true, visit(name&MaxKey, ids)
	})
}

// loader follows pointers, reusing its buffers and the last page it read.
type loader struct {
	pages   *pagefile.File
	pointer pointer
	ref     pagefile.Ref
	payload []byte
	data    []byte
	members []uint32
}

// bitmap returns the encoded bitmap that a pointer row leads to.
func (l *loader) bitmap(name uint64, row []byte) ([]byte, error) {
	if err := l.pointer.decode(row); err != nil {
		return nil, err
	}
	l.data = l.data[:0]
	for _, s := range l.pointer.slots {
		if ref := (pagefile.Ref{Page: s.page, Commit: l.pointer.commit}); ref != l.ref {
			payload, err := l.pages.Read(ref)
			if err != nil {
				return nil, err
			}
			l.ref, l.payload = ref, payload
		}
		d := codec.NewDecoder(l.payload)
		d.Take(int(s.offset))
		owner, data := readSlot(d)
		if d.Err() != nil || owner != name || slotHeaderSize+len(data) != int(s.size) {
			return nil, l.pages.Corrupt(s.page, fmt.Sprintf("bucket %#x is not where its pointer says", name))
		}
		l.data = append(l.data, data...)
	}
	return l.data, nil
}

func (l *loader) ids(name uint64, row []byte) ([]uint32, error) {
	data, err := l.bitmap(name, row)
	if err != nil {
		return nil, err
	}
	var ok bool
	if l.members, ok = decodeBitmap(l.members, data); !ok {
		return nil, l.pages.Corrupt(l.ref.Page, fmt.Sprintf("bucket %#x is not a valid bitmap", name))
	}
	return l.members, nil
}
