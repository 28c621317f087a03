package featureindex

import (
	"math"
	"slices"
	"sync"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// CodeBits is the width of a code.
const CodeBits = 40

// Code shortens a 64-bit hash to a code.
func Code(hash uint64) uint64 { return hash >> (64 - CodeBits) }

// Values of Postings.Inline.
const (
	// DefaultInline lets most single inserts leave the page file alone.
	DefaultInline = 64
	// Unpaged keeps whole buckets in their rows.
	Unpaged = math.MaxInt
)

// Bucket is what a code leads to. One with no ids and no mark is not stored.
type Bucket struct {
	// IDs ascend. They are valid only during the call that receives them.
	IDs []uint32
	// Split marks a bucket whose later members are posted under longer keys.
	Split bool
}

// Postings maps codes to buckets. A bucket's newest ids are in its Pebble row,
// and the rest are a roaring bitmap in the page file.
type Postings struct {
	Table kv.Table
	Meta  kv.MetaKey
	// Inline is how many ids a row keeps for a bucket. Zero pages them all.
	Inline int
}

const (
	// blockCodes is how many codes are looked up at once.
	blockCodes = 4096
	// parallelCodes is the size of batch that pays for a second goroutine.
	parallelCodes = 20
)

// Read calls visit with the bucket of each code, empty if there is none. The
// codes must be ascending and distinct. Calls with different worker numbers
// may overlap.
func (p Postings) Read(v *transaction.View, codes []uint64, visit func(worker, i int, b Bucket) error) error {
	l, err := readLayout(v.KV, p.Meta)
	if err != nil {
		return err
	}
	grain := min(blockCodes, max(parallelCodes, len(codes)/4))
	return par.Ranges(len(codes), grain, func(worker, lo, hi int) error {
		b := blocks.Get().(*block)
		defer b.release()
		b.firsts = l.rowsOf(b.firsts[:0], codes[lo:hi])
		if err := p.fetch(v, l, b, codes[lo:hi]); err != nil {
			return err
		}
		for i := range b.found {
			if _, err := b.load(i); err != nil {
				return err
			}
			if err := visit(worker, lo+i, b.bucket); err != nil {
				return err
			}
		}
		return nil
	})
}

// Scan calls visit with every stored bucket, in code order.
func (p Postings) Scan(v *transaction.View, visit func(code uint64, b Bucket) error) error {
	l, err := readLayout(v.KV, p.Meta)
	if err != nil {
		return err
	}
	var codes []uint64
	b := blocks.Get().(*block)
	defer b.release()
	flush := func() error {
		b.firsts = l.rowsOf(b.firsts[:0], codes)
		err := p.fetch(v, l, b, codes)
		for i := 0; i < len(codes) && err == nil; i++ {
			if _, err = b.load(i); err == nil {
				err = visit(codes[i], b.bucket)
			}
		}
		codes = codes[:0]
		return err
	}
	err = v.KV.Scan(p.Table, 0, func(key uint64, row []byte) (bool, error) {
		for len(row) > 0 {
			e, err := readEntry(row)
			if err != nil {
				return false, err
			}
			if first, _ := l.row(e.code); l.key(first) != key || len(codes) > 0 && e.code <= codes[len(codes)-1] {
				return false, codec.Corruptf("index code %010x is out of place", e.code)
			}
			codes, row = append(codes, e.code), row[e.size:]
		}
		if len(codes) < blockCodes {
			return true, nil
		}
		return true, flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// rowsOf appends the first codes of the rows that hold the ascending codes.
func (l layout) rowsOf(firsts, codes []uint64) []uint64 {
	var first, end uint64
	for _, code := range codes {
		if code >= end {
			first, end = l.row(code)
			firsts = append(firsts, first)
		}
	}
	return firsts
}

// block is some rows read into memory, and the places of some codes in them.
type block struct {
	firsts, keys []uint64
	ends         []int // of each row in data
	data         []byte
	found        []place

	pagedKeys []uint64
	pagedAt   []int
	paged     []uint32

	bucket Bucket
	gaps   []byte
	out    []byte
}

// place is where a code's entry is, or would go, in a block's data, and where
// its paged ids are in the block.
type place struct {
	at, size       int32
	paged, pagedTo int32
}

var blocks = sync.Pool{New: func() any { return new(block) }}

func (b *block) release() {
	if cap(b.found) <= 4*blockCodes {
		blocks.Put(b)
	}
}

// fetch reads the rows b.firsts, and finds codes in them.
func (p Postings) fetch(v *transaction.View, l layout, b *block, codes []uint64) error {
	b.data, b.ends, b.found = b.data[:0], b.ends[:0], slices.Grow(b.found[:0], len(codes))
	b.pagedKeys, b.pagedAt, b.paged = b.pagedKeys[:0], b.pagedAt[:0], b.paged[:0]
	b.keys = b.keys[:0]
	for _, first := range b.firsts {
		b.keys = append(b.keys, l.key(first))
	}
	keep := func(i int, row []byte) error {
		_, end := l.row(b.firsts[i])
		at := len(b.data)
		b.data = append(b.data, row...)
		b.ends = append(b.ends, len(b.data))
		for len(b.found) < len(codes) && codes[len(b.found)] < end {
			code := codes[len(b.found)]
			skip, err := skipBelow(b.data[at:], code)
			if err != nil {
				return err
			}
			at += skip
			found := place{at: int32(at)}
			if at < len(b.data) && entryCode(b.data[at:]) == code {
				e, err := readEntry(b.data[at:])
				if err != nil {
					return err
				}
				found.size = int32(e.size)
				if e.flags&flagPaged != 0 {
					b.pagedKeys, b.pagedAt = append(b.pagedKeys, p.pageKey(code)), append(b.pagedAt, len(b.found))
				}
			}
			b.found = append(b.found, found)
		}
		return nil
	}
	if err := v.KV.GetMany(p.Table, b.keys, keep); err != nil || len(b.pagedKeys) == 0 {
		return err
	}
	return v.Buckets.GetMany(bucketstore.Subkeys, b.pagedKeys, func(i int, ids []uint32) error {
		if len(ids) == 0 {
			return codec.Corruptf("index code %010x has lost its bucket", codes[b.pagedAt[i]])
		}
		found := &b.found[b.pagedAt[i]]
		found.paged = int32(len(b.paged))
		b.paged = append(b.paged, ids...)
		found.pagedTo = int32(len(b.paged))
		return nil
	})
}

func (p Postings) pageKey(code uint64) uint64 { return uint64(p.Table)<<CodeBits | code }

// load sets b.bucket to the bucket of the i-th code, and returns its paged ids.
func (b *block) load(i int) ([]uint32, error) {
	found := b.found[i]
	paged := b.paged[found.paged:found.pagedTo]
	b.bucket = Bucket{IDs: append(b.bucket.IDs[:0], paged...)}
	if found.size == 0 {
		return nil, nil
	}
	e, err := readEntry(b.data[found.at : found.at+found.size])
	if err != nil {
		return nil, err
	}
	d := codec.NewDecoder(e.gaps)
	b.bucket = Bucket{IDs: d.Gaps(b.bucket.IDs), Split: e.flags&flagSplit != 0}
	if n := len(paged); n > 0 && n < len(b.bucket.IDs) && b.bucket.IDs[n] <= paged[n-1] {
		d.Fail("a bucket's inline ids are older than its paged ones")
	}
	return paged, d.Err()
}
