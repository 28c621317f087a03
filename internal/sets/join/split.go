package join

import "slices"

const (
	// maxDepth is the longest key, and minSplit the smallest group worth a look.
	maxDepth = 6
	minSplit = 64
	// placeCost is the cost of placing a member in a child group, in the unit of
	// meetings: pairs of a member and an earlier one that waits. Sizes and
	// positions rule out most meetings unseen, so the unit is a small one.
	placeCost = 40
)

// level is the scratch space of a split at one depth.
type level struct {
	children []child
	places   []place
	members  []member
}

// child is the group whose key is one token longer.
type child struct {
	token   uint32
	size    uint32
	waiting [2]uint32 // by side
	end     uint32    // in level.members
}

// place puts a member in a child, skipping some of its tokens.
type place struct{ child, member, skipped uint32 }

// split joins the group through its children, or reports false if a sweep is
// less work.
func (w *partitioner) split(group []member, depth int32, s share) bool {
	if depth == maxDepth {
		return false
	}
	var meetings, places int64
	var waiting [2]int64
	for i := range group {
		m := &group[i]
		rule := &w.classes[m.kind>>1]
		meetings += waiting[m.kind&1^w.cross&1]
		waiting[m.kind&1] += int64(bit(m.reach >= rule.own))
		places += int64(m.reach-rule.least) + 2
	}
	if meetings < places*placeCost {
		return false
	}
	l := &w.levels[depth]
	// Sets that are much alike meet again in child after child.
	if w.findChildren(l, group, depth) > meetings*3/4 {
		return false
	}
	if s.index == 0 {
		w.sweep(group, depth, depth, whole) // these pairs need no further token
	}
	l.fill(group)
	lo, hi := s.of(len(l.children))
	for _, c := range l.children[lo:hi] {
		if c.size > 1 {
			w.join(l.members[c.end-c.size:c.end], depth+1, whole)
		}
	}
	return true
}

// findChildren lists the children and the places in them, and counts their
// meetings. A member that would neither wait nor find a waiter gets no place.
func (w *partitioner) findChildren(l *level, group []member, depth int32) (meetings int64) {
	if w.childOf == nil {
		w.childOf = make([]uint32, w.c.Vocabulary())
	}
	childOf, children, places := w.childOf, l.children[:0], l.places[:0]
	for i := range group {
		m := &group[i]
		rule, side := &w.classes[m.kind>>1], m.kind&1
		// Each token skipped on the way to the next shared one costs one of reach.
		tokens := w.c.tokens[m.next:][:m.reach-max(rule.least-1, depth)]
		waits := int(m.reach - rule.own)
		for skipped, t := range tokens {
			at := childOf[t]
			if at == 0 {
				if skipped > waits {
					continue
				}
				children = append(children, child{token: t})
				at = uint32(len(children))
				childOf[t] = at
			}
			c := &children[at-1]
			meetings += int64(c.waiting[side^w.cross&1])
			c.waiting[side] += bit(skipped <= waits)
			c.size++
			places = append(places, place{at - 1, uint32(i), uint32(skipped)})
		}
	}
	for i := range children {
		childOf[children[i].token] = 0
	}
	l.children, l.places = children, places
	return meetings
}

// fill lays out the members of the children that have more than one.
func (l *level) fill(group []member) {
	var total uint32
	for i := range l.children {
		c := &l.children[i]
		if c.end = total; c.size > 1 {
			total += c.size
		}
	}
	l.members = slices.Grow(l.members[:0], int(total))[:total]
	for _, p := range l.places {
		if c := &l.children[p.child]; c.size > 1 {
			l.members[c.end].follow(&group[p.member], p.skipped)
			c.end++
		}
	}
}
