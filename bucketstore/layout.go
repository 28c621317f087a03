package bucketstore

import (
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
)

// A page is a sequence of slots. A slot is its bucket's name (8 bytes), a
// length (2) and that many bytes of the bucket's bitmap.
const slotHeaderSize = 10

func appendSlot(page []byte, name uint64, data []byte) []byte {
	page = binary.LittleEndian.AppendUint64(page, name)
	page = binary.LittleEndian.AppendUint16(page, uint16(len(data)))
	return append(page, data...)
}

func readSlot(d *codec.Decoder) (name uint64, data []byte) {
	name = d.Uint64()
	if length := d.Take(2); length != nil {
		data = d.Take(int(binary.LittleEndian.Uint16(length)))
	}
	return name, data
}

// pointer is a row of kv.Buckets: the slots whose bytes, joined, are a bitmap.
type pointer struct {
	commit uint64
	slots  []slotRef
}

// slotRef locates a slot in a page's payload. Size includes the slot's header.
type slotRef struct{ page, offset, size uint32 }

func (p *pointer) append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, p.commit)
	for _, s := range p.slots {
		dst = appendUvarints(dst, uint64(s.page), uint64(s.offset), uint64(s.size))
	}
	return dst
}

func (p *pointer) decode(b []byte) error {
	d := codec.NewDecoder(b)
	p.commit, p.slots = d.Uvarint(), p.slots[:0]
	for more := true; more; more = d.Len() > 0 {
		p.slots = append(p.slots, slotRef{d.Uvarint32(), d.Uvarint32(), d.Uvarint32()})
	}
	return d.Err()
}

// pageUse is a row of kv.BucketPages: a page's commit, and the bytes of its
// slots that pointers still lead to.
type pageUse struct{ commit, live uint64 }

func (u pageUse) append(dst []byte) []byte { return appendUvarints(dst, u.commit, u.live) }

func decodePageUse(b []byte) (pageUse, error) {
	d := codec.NewDecoder(b)
	u := pageUse{d.Uvarint(), d.Uvarint()}
	return u, d.Finish()
}

// totals is the row kv.MetaBuckets: the sums over kv.BucketPages, and the page
// at which the cleaner goes on.
type totals struct{ pages, live, cursor uint64 }

func (t totals) append(dst []byte) []byte { return appendUvarints(dst, t.pages, t.live, t.cursor) }

func decodeTotals(b []byte) (totals, error) {
	if b == nil {
		return totals{}, nil
	}
	d := codec.NewDecoder(b)
	t := totals{d.Uvarint(), d.Uvarint(), d.Uvarint()}
	return t, d.Finish()
}

func appendUvarints(dst []byte, values ...uint64) []byte {
	for _, v := range values {
		dst = binary.AppendUvarint(dst, v)
	}
	return dst
}

func encodeBitmap(ids []uint32) ([]byte, error) {
	bitmap := roaring.BitmapOf(ids...)
	bitmap.RunOptimize()
	return bitmap.ToBytes()
}

// decodeBitmap replaces dst with a bitmap's ids. The page's checksum is the
// real defence, since roaring's validation lets much damage through.
func decodeBitmap(dst []uint32, data []byte) ([]uint32, bool) {
	err := par.Guard(func() error {
		var bitmap roaring.Bitmap
		if _, err := bitmap.FromBuffer(data); err != nil {
			return err
		}
		if err := bitmap.Validate(); err != nil {
			return err
		}
		n := int(bitmap.GetCardinality())
		dst = slices.Grow(dst[:0], n)[:n]
		bitmap.ToExistingArray(&dst)
		return nil
	})
	return dst, err == nil && len(dst) > 0 && slices.IsSorted(dst)
}
