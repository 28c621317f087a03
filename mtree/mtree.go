// Package mtree is a paged M-tree, after Ciaccia, Patella and Zezula (1997): a
// balanced tree that indexes objects by nothing but a metric.
//
// Each entry of an inner node has a routing object and a covering radius, within
// which all objects below it lie. Every entry also stores its distance to the
// routing object of its own node. By the triangle inequality, a search can skip
// a subtree whose ball misses the query's, and can often tell so from the stored
// distances alone, without computing one.
//
// A node is one page. Pages are copy-on-write, so a change rewrites the path to
// the root; changed nodes stay in memory until Flush. Searches may run side by
// side, but not beside a change.
package mtree

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/erdb/erdb/pagefile"
)

// Metric is a distance between encoded objects. It must be symmetric and obey
// the triangle inequality, and must not panic on malformed bytes.
type Metric func(a, b []byte) float64

// ErrTooLarge is returned for an object over MaxObject bytes.
var ErrTooLarge = errors.New("the object is too large for an M-tree node")

// MaxObject is the size of the largest object in nodes of this many bytes. Four
// entries must fit in a node, so that any split leaves two halves that fit.
func MaxObject(payloadSize int) int { return (payloadSize-headerSize)/4 - maxEntryOverhead }

// Tree is an M-tree as of one commit, with any changes made since.
type Tree struct {
	file   *pagefile.File
	metric Metric
	split  Split
	root   link
	freed  []pagefile.Ref

	// kept holds up to keep pages, from the first ones read.
	keep int
	mu   sync.Mutex
	kept map[pagefile.Ref][]byte
}

// Open returns the tree whose root Flush returned. The zero Ref is an empty tree.
func Open(file *pagefile.File, root pagefile.Ref, metric Metric, split Split) *Tree {
	return &Tree{file: file, metric: metric, split: split, root: link{ref: root}}
}

// Keep makes the tree hold on to the first pages that it reads, up to a number.
// Those are the ones near the root, which every search needs.
func (t *Tree) Keep(pages int) { t.keep, t.kept = pages, map[pagefile.Ref][]byte{} }

func (t *Tree) empty() bool { return t.root == link{} }

// Insert adds an object, which the caller must not change afterwards. After any
// error but ErrTooLarge the tree must be opened again.
func (t *Tree) Insert(id uint32, object []byte) error {
	if limit := MaxObject(t.file.PayloadSize()); len(object) > limit {
		return fmt.Errorf("%w: it has %d bytes and the limit is %d", ErrTooLarge, len(object), limit)
	}
	if t.empty() {
		t.root.node = &node{}
	}
	root, err := t.read(t.root, anyLevel, new(node))
	if err != nil {
		return err
	}
	t.own(&t.root, root)
	if err := t.insert(root, entry{id: id, object: object}, nil); err != nil {
		return err
	}
	if root.size() > t.file.PayloadSize() {
		halves := t.divide(root)
		t.root.node = &node{level: root.level + 1, entries: halves[:]}
	}
	return nil
}

// insert puts e below n, whose routing entry is parent (nil for the root), and
// whose routing object lies at e.toParent from e. It may leave n overfull.
func (t *Tree) insert(n *node, e entry, parent *entry) error {
	if n.level == 0 {
		n.entries = append(n.entries, e)
		return nil
	}
	at, distance := t.choose(n, e, parent != nil)
	chosen := &n.entries[at]
	chosen.radius = max(chosen.radius, float32(distance))
	child, err := t.read(chosen.link, n.level-1, new(node))
	if err != nil {
		return err
	}
	t.own(&chosen.link, child)
	e.toParent = float32(distance)
	if err := t.insert(child, e, chosen); err != nil || child.size() <= t.file.PayloadSize() {
		return err
	}
	halves := t.divide(child)
	for i := 0; i < len(halves) && parent != nil; i++ {
		halves[i].toParent = float32(t.metric(halves[i].object, parent.object))
	}
	n.entries = slices.Replace(n.entries, at, at+1, halves[:]...)
	return nil
}

// choose picks the nearest entry whose ball holds e or, if there is none, the one
// whose radius must grow least.
func (t *Tree) choose(n *node, e entry, hasParent bool) (at int, distance float64) {
	leastGrowth := math.Inf(1)
	for i, c := range n.entries {
		if hasParent && leastGrowth == 0 && beyond(math.Abs(float64(e.toParent-c.toParent)), min(distance, float64(c.radius))) {
			continue
		}
		d := t.metric(e.object, c.object)
		if growth := float64(max(0, float32(d)-c.radius)); growth < leastGrowth || growth == leastGrowth && d < distance {
			at, distance, leastGrowth = i, d, growth
		}
	}
	return at, distance
}

// Delete removes the object that was inserted with this id, and reports whether
// it was there. Radii shrink where the stored distances allow, and an empty node
// is dropped; nodes that are merely sparse are not merged.
func (t *Tree) Delete(id uint32, object []byte) (bool, error) {
	if t.empty() {
		return false, nil
	}
	found, err := t.remove(&t.root, anyLevel, id, object, noParent)
	if !found || err != nil {
		return false, err
	}
	for n := t.root.node; n != nil && n.level > 0 && len(n.entries) == 1; n = t.root.node {
		t.root = n.entries[0].link
	}
	if n := t.root.node; n != nil && len(n.entries) == 0 {
		t.root = link{}
	}
	return true, nil
}

func (t *Tree) remove(l *link, level int, id uint32, object []byte, toParent float64) (bool, error) {
	n, err := t.read(*l, level, new(node))
	if err != nil {
		return false, err
	}
	for i := range n.entries {
		e := &n.entries[i]
		if n.level == 0 && e.id != id {
			continue
		}
		if n.level > 0 {
			if e.excluded(toParent, 0) {
				continue
			}
			d := t.metric(object, e.object)
			if beyond(d, float64(e.radius)) {
				continue
			}
			found, err := t.remove(&e.link, n.level-1, id, object, d)
			if err != nil {
				return false, err
			}
			if !found {
				continue
			}
			e.radius = min(e.radius, e.node.extent())
		}
		if n.level == 0 || len(e.node.entries) == 0 {
			n.entries = slices.Delete(n.entries, i, i+1)
		}
		t.own(l, n)
		return true, nil
	}
	return false, nil
}

// own makes l lead to n in memory, and gives up the page that n came from.
func (t *Tree) own(l *link, n *node) {
	if l.node == nil {
		t.freed = append(t.freed, l.ref)
		*l = link{node: n}
	}
}

// Flush writes the changed nodes, frees the pages they replace, and returns the
// root to store with the same commit. The tree must not be used afterwards.
func (t *Tree) Flush(tx *pagefile.Tx) (pagefile.Ref, error) {
	for _, ref := range t.freed {
		tx.Free(ref)
	}
	err := write(tx, &t.root)
	return t.root.ref, err
}

func write(tx *pagefile.Tx, l *link) error {
	if l.node == nil {
		return nil
	}
	for i := range l.node.entries {
		if err := write(tx, &l.node.entries[i].link); err != nil {
			return err
		}
	}
	ref, err := tx.Write(l.node.encode())
	*l = link{ref: ref}
	return err
}
