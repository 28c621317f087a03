package mtree

import (
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/pagefile"
)

// Check verifies that all leaves are at one depth, that each stored distance is
// right, and that each object is inside every ball above it. It calls page with
// each page of the tree and object with each object.
func (t *Tree) Check(page func(pagefile.Ref) error, object func(id uint32, object []byte) error) error {
	if t.empty() {
		return nil
	}
	var check func(l link, level int, above []*entry) error
	check = func(l link, level int, above []*entry) error {
		n, err := t.read(l, level, new(node))
		if err == nil && l.node == nil {
			err = page(l.ref)
		}
		for i := 0; err == nil && i < len(n.entries); i++ {
			e := &n.entries[i]
			switch fault := t.fault(e, n.level, above); {
			case fault != "":
				err = &codec.CorruptError{Page: l.ref.Page, Reason: fault}
			case n.level == 0:
				err = object(e.id, e.object)
			default:
				err = check(e.link, n.level-1, append(above, e))
			}
		}
		return err
	}
	return check(t.root, anyLevel, nil)
}

// fault says what is wrong with an entry below these routing entries, if anything.
func (t *Tree) fault(e *entry, level int, above []*entry) string {
	if len(above) > 0 && float32(t.metric(e.object, above[len(above)-1].object)) != e.toParent {
		return "an M-tree entry has the wrong distance to its parent"
	}
	for _, routing := range above {
		if level == 0 && beyond(t.metric(e.object, routing.object), float64(routing.radius)) {
			return "an M-tree object is outside a covering radius"
		}
	}
	return ""
}
