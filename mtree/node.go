package mtree

import (
	"encoding/binary"
	"math"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/pagefile"
)

// link leads to a node: in memory if it has changed, and otherwise in a page.
type link struct {
	ref  pagefile.Ref
	node *node
}

// node is a leaf at level 0, and routes to nodes one level down otherwise.
type node struct {
	level   int
	entries []entry
}

type entry struct {
	object []byte
	// toParent is the distance to the node's routing object. It means nothing in
	// the root, which has none.
	toParent float32
	id       uint32  // in a leaf
	radius   float32 // in an inner node
	link             // in an inner node
}

// Fields have fixed widths, so that only a new entry can make a node overflow.
const (
	nodeTag    = 'M'
	headerSize = 1 + 1 + 2
	leafFixed  = 4 + 4
	innerFixed = 4 + 4 + 4 + 8

	maxEntryOverhead = innerFixed + 2
	anyLevel         = -1
	noParent         = -1.0
)

func (n *node) entrySize(e *entry) int {
	size := leafFixed + 1 + len(e.object)
	if n.level > 0 {
		size += innerFixed - leafFixed
	}
	if len(e.object) >= 0x80 {
		size++
	}
	return size
}

func (n *node) size() int {
	size := headerSize
	for i := range n.entries {
		size += n.entrySize(&n.entries[i])
	}
	return size
}

// extent bounds the distance from the node's routing object to any object below.
func (n *node) extent() float32 {
	var extent float32
	for _, e := range n.entries {
		extent = max(extent, e.toParent+e.radius)
	}
	return extent
}

func (n *node) encode() []byte {
	b := binary.LittleEndian.AppendUint16(append(make([]byte, 0, n.size()), nodeTag, byte(n.level)), uint16(len(n.entries)))
	for _, e := range n.entries {
		b = codec.AppendFloat32(b, e.toParent)
		if n.level == 0 {
			b = binary.LittleEndian.AppendUint32(b, e.id)
		} else {
			b = binary.LittleEndian.AppendUint32(codec.AppendFloat32(b, e.radius), e.ref.Page)
			b = binary.LittleEndian.AppendUint64(b, e.ref.Commit)
		}
		b = append(binary.AppendUvarint(b, uint64(len(e.object))), e.object...)
	}
	return b
}

// decode fills n from a page, whose bytes the objects go on sharing.
func (n *node) decode(page []byte, level int) error {
	d := codec.NewDecoder(page)
	if d.Byte() != nodeTag {
		d.Fail("the page is not an M-tree node")
	}
	if n.level = int(d.Byte()); level != anyLevel && n.level != level {
		d.Fail("an M-tree node is at the wrong level")
	}
	count := int(d.Byte()) | int(d.Byte())<<8
	if count == 0 {
		d.Fail("an M-tree node is empty")
	}
	for n.entries = n.entries[:0]; len(n.entries) < count && d.Err() == nil; {
		e := entry{toParent: d.Float32()}
		if n.level == 0 {
			e.id = d.Uint32()
		} else {
			e.radius, e.ref = d.Float32(), pagefile.Ref{Page: d.Uint32(), Commit: d.Uint64()}
		}
		if e.object = d.Bytes(); !(e.toParent >= 0 && e.radius >= 0) {
			d.Fail("an M-tree entry has an impossible distance")
		}
		n.entries = append(n.entries, e)
	}
	return d.Err()
}

// read returns the node behind l, which it decodes into spare if it is on disk.
func (t *Tree) read(l link, level int, spare *node) (*node, error) {
	if l.node != nil {
		return l.node, nil
	}
	t.mu.Lock()
	page, kept := t.kept[l.ref]
	t.mu.Unlock()
	if !kept {
		var err error
		if page, err = t.file.Read(l.ref); err != nil {
			return nil, err
		}
		t.mu.Lock()
		if len(t.kept) < t.keep {
			t.kept[l.ref] = page
		}
		t.mu.Unlock()
	}
	return spare, spare.decode(page, level)
}

// beyond reports whether distance exceeds bound by more than storing distances
// in 32 bits can explain. It errs towards no, so rounding never loses an object.
func beyond(distance, bound float64) bool { return distance > bound+tolerance*(1+distance) }

const tolerance = 1e-5

// excluded reports, with no new distance, whether nothing below e is within
// radius of a query that lies at toParent from the node's routing object.
func (e *entry) excluded(toParent, radius float64) bool {
	if toParent == noParent {
		return false
	}
	own := float64(e.toParent)
	return beyond(math.Max(toParent, own), math.Min(toParent, own)+radius+float64(e.radius))
}
