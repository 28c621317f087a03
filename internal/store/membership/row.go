package membership

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/codec"
)

// Edge is a scored pair of records.
type Edge struct {
	A, B  uint32
	Score float32
}

// Cluster is a stored cluster. It is one base cluster, which scores alone have
// formed, unless decisions or must-match columns have merged or split some. A base
// cluster's id is the number of one of its records.
type Cluster struct {
	ID uint64
	// Successor is where a retired cluster's members went, or 0.
	Successor uint64
	// Edges each have a member as A. One between two members is listed once,
	// and one between two clusters in both.
	Edges []Edge
	// Related has a record of each other cluster that must be repaired with this
	// one, because they share a base cluster or a must-match value.
	Related []uint32

	// members excludes those in blocks. baseIDs has the base cluster of each, or
	// is nil if the cluster is one whole base cluster.
	members, baseIDs []uint32
	blocks           []block
}

// block is the members of a cluster that are in one large base cluster. It keeps no edges.
type block struct {
	baseID  uint32
	members *roaring.Bitmap
	// holders has a member for each veto column in which any has a value, and for
	// each must-match value that a record outside the block shares.
	holders []uint32
}

// Size is the number of members.
func (c *Cluster) Size() int {
	size := len(c.members)
	for _, b := range c.blocks {
		size += int(b.members.GetCardinality())
	}
	return size
}

// Members returns the members' numbers, ascending.
func (c *Cluster) Members() []uint32 { return c.First(math.MaxInt) }

// First returns the earliest n members.
func (c *Cluster) First(n int) []uint32 {
	if len(c.blocks) == 0 {
		return c.members[:min(n, len(c.members))]
	}
	all := c.blocks[0].members
	if len(c.blocks) > 1 || len(c.members) > 0 {
		all = roaring.BitmapOf(c.members...)
		for _, b := range c.blocks {
			all.Or(b.members)
		}
	}
	recordNumbers := make([]uint32, min(n, c.Size()))
	return recordNumbers[:all.ManyIterator().NextMany(recordNumbers)]
}

// IsComposite reports whether the cluster is anything but one whole base cluster.
func (c *Cluster) IsComposite() bool { return c.baseIDs != nil }

// BaseIDOf returns the base cluster of a member.
func (c *Cluster) BaseIDOf(recordNumber uint32) uint32 {
	for _, b := range c.blocks {
		if b.members.Contains(recordNumber) {
			return b.baseID
		}
	}
	switch index, found := slices.BinarySearch(c.members, recordNumber); {
	case !found:
		return 0
	case c.baseIDs != nil:
		return c.baseIDs[index]
	}
	return c.members[0]
}

// The first byte of a row.
const (
	rowSmall = iota
	rowLarge
	rowRetired
	rowComposite
)

// appendRow encodes a live cluster.
func (c *Cluster) appendRow(row []byte) (_ []byte, err error) {
	switch {
	case c.baseIDs == nil && len(c.blocks) == 0:
		return appendSmall(row, c.members, c.Edges), nil
	case c.baseIDs == nil:
		return appendBitmap(codec.AppendIDs(append(row, rowLarge), c.blocks[0].holders), c.blocks[0].members)
	}
	row = binary.AppendUvarint(codec.AppendIDs(append(row, rowComposite), c.Related), uint64(len(c.blocks)))
	for _, b := range c.blocks {
		bitmap, err := appendBitmap(nil, b.members)
		if err != nil {
			return nil, err
		}
		row = codec.AppendIDs(binary.AppendUvarint(row, uint64(b.baseID)), b.holders)
		row = codec.AppendString(row, string(bitmap))
	}
	row = codec.AppendIDs(row, c.members)
	for _, id := range c.baseIDs {
		row = binary.AppendUvarint(row, uint64(id))
	}
	return appendEdges(row, c.members, c.Edges), nil
}

func appendSmall(row []byte, members []uint32, edges []Edge) []byte {
	return appendEdges(codec.AppendIDs(append(row, rowSmall), members), members, edges)
}

// appendEdges writes an edge's ends as indexes into members, or for another
// cluster's record as its number plus the count of members.
func appendEdges(row []byte, members []uint32, edges []Edge) []byte {
	for _, e := range edges {
		a, _ := slices.BinarySearch(members, e.A)
		b, inside := slices.BinarySearch(members, e.B)
		if !inside {
			b = len(members) + int(e.B)
		}
		row = binary.AppendUvarint(binary.AppendUvarint(row, uint64(a)), uint64(b))
		row = codec.AppendFloat32(row, e.Score)
	}
	return row
}

func appendBitmap(row []byte, bitmap *roaring.Bitmap) ([]byte, error) {
	encoded, err := bitmap.ToBytes()
	return append(row, encoded...), err
}

// decodeBitmap fails d if encoded is not a valid bitmap.
func decodeBitmap(d *codec.Decoder, encoded []byte) *roaring.Bitmap {
	bitmap := roaring.New()
	if bitmap.UnmarshalBinary(encoded) != nil || bitmap.Validate() != nil {
		d.Fail("its bitmap is malformed")
		return roaring.New()
	}
	return bitmap
}

func appendRetired(row []byte, successor uint64) []byte {
	return binary.AppendUvarint(append(row, rowRetired), successor)
}

// arena holds the lists of many decoded clusters in few allocations.
type arena struct {
	nums  []uint32
	edges []Edge
}

// room returns an empty slice with space for n, after what spare holds.
func room[T any](spare []T, n int) []T {
	const largestBlock = 1 << 13
	if cap(spare)-len(spare) < n {
		return make([]T, 0, max(n, min(2*cap(spare)+len(spare), largestBlock)))
	}
	return spare[len(spare):]
}

// Decode reads a stored row.
func Decode(id uint64, row []byte) (Cluster, error) { return new(arena).decode(id, row) }

func (a *arena) decode(id uint64, row []byte) (Cluster, error) {
	c := Cluster{ID: id}
	if row == nil {
		return c, nil
	}
	d := codec.NewDecoder(row)
	switch d.Byte() {
	case rowSmall:
		a.nums = d.IDs(room(a.nums, d.Len()))
		c.members = slices.Clip(a.nums)
		c.Edges = a.decodeEdges(d, c.members)
	case rowLarge:
		b := block{holders: d.IDs(nil)}
		if b.members = decodeBitmap(d, d.Take(d.Len())); !b.members.IsEmpty() {
			b.baseID = b.members.Minimum()
		}
		c.blocks = []block{b}
	case rowRetired:
		c.Successor = d.Uvarint()
	case rowComposite:
		c.Related = d.IDs(nil)
		for range d.Count() {
			c.blocks = append(c.blocks, block{baseID: d.Uvarint32(), holders: d.IDs(nil), members: decodeBitmap(d, d.Bytes())})
		}
		c.members = d.IDs(nil)
		c.baseIDs = make([]uint32, len(c.members))
		for i := range c.baseIDs {
			c.baseIDs[i] = d.Uvarint32()
		}
		c.Edges = a.decodeEdges(d, c.members)
	default:
		d.Fail("its row is of an unknown kind")
	}
	if err := d.Finish(); err != nil {
		return Cluster{}, fmt.Errorf("cluster %d: %w", id, err)
	}
	return c, nil
}

func (a *arena) decodeEdges(d *codec.Decoder, members []uint32) []Edge {
	a.edges = room(a.edges, d.Len()/6)
	for n := uint64(len(members)); d.Len() > 0; {
		from, to, score := d.Uvarint(), d.Uvarint(), d.Float32()
		switch {
		case from >= n || to >= n+math.MaxUint32 || !(score >= 0 && score <= 1):
			d.Fail("an edge is out of range")
		case to < n:
			a.edges = append(a.edges, Edge{members[from], members[to], score})
		default:
			a.edges = append(a.edges, Edge{members[from], uint32(to - n), score})
		}
	}
	return slices.Clip(a.edges)
}
