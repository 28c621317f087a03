package join

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/erdb/erdb/internal/sets/token"
)

// key names a token exactly, in two words: up to 15 bytes and their count, or
// else a number under one of the marks below. No key is zero.
type key struct{ lo, hi uint64 }

const (
	inlineBytes = 15
	longMark    = 0xff << 56 // lo indexes dictionary.longs
	numberMark  = 0xfe << 56 // lo is a token that came as a number
)

// dictionary numbers tokens by first arrival and counts the sets that hold
// each. Its look-up is most of the time of loading, so it is a table of its own:
// small, free of pointers, and with the common tokens, which arrive early, close
// together in memory.
type dictionary struct {
	entries []entry  // by id
	slots   []uint32 // open-addressed: an id plus one, or 0
	shift   uint
	seed    key // against inputs crafted to collide; no result depends on it
	longs   []string
	longIDs map[string]uint64
}

type entry struct {
	key
	sets, lastSet uint32
}

func newDictionary() *dictionary {
	const logSlots = 6
	return &dictionary{
		slots:   make([]uint32, 1<<logSlots),
		shift:   64 - logSlots,
		seed:    key{rand.Uint64(), rand.Uint64()},
		longIDs: map[string]uint64{},
	}
}

// inlineKey is the key of a span of at most inlineBytes in a padded text.
func inlineKey(text []byte, span token.Span) key {
	words := text[span.Start : span.Start+token.Padding]
	n := span.End - span.Start
	mask := &inlineMasks[n&inlineBytes]
	return key{
		lo: binary.LittleEndian.Uint64(words) & mask.lo,
		hi: binary.LittleEndian.Uint64(words[8:])&mask.hi | uint64(n)<<56,
	}
}

var inlineMasks = func() (masks [inlineBytes + 1]key) {
	for n := range masks {
		masks[n] = key{lo: 1<<(8*n) - 1, hi: 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// longKey is the key of a longer token. It means nothing to another dictionary.
func (d *dictionary) longKey(text []byte) key {
	id, ok := d.longIDs[string(text)]
	if !ok {
		id = uint64(len(d.longs))
		d.longs = append(d.longs, string(text))
		d.longIDs[d.longs[id]] = id
	}
	return key{id, longMark}
}

// keyOf is the key of a span of a padded text.
func (d *dictionary) keyOf(text []byte, span token.Span) key {
	if span.End-span.Start <= inlineBytes {
		return inlineKey(text, span)
	}
	return d.longKey(text[span.Start:span.End])
}

// lookUp is the id of a span of a padded text. It changes nothing.
func (d *dictionary) lookUp(text []byte, span token.Span) (uint32, bool) {
	var k key
	if span.End-span.Start <= inlineBytes {
		k = inlineKey(text, span)
	} else if id, ok := d.longIDs[string(text[span.Start:span.End])]; ok {
		k = key{id, longMark}
	}
	slot := *d.find(k)
	return slot - 1, slot != 0
}

func (d *dictionary) home(k key) uint64 {
	hi, lo := bits.Mul64(k.lo^d.seed.lo, k.hi^d.seed.hi)
	return (hi ^ lo) * 0x9E3779B97F4A7C15 >> (d.shift & 63)
}

// find returns the slot that holds k, or the empty one where it belongs.
func (d *dictionary) find(k key) *uint32 {
	for at := d.home(k); ; at++ {
		slot := &d.slots[at&uint64(len(d.slots)-1)]
		if *slot == 0 || d.entries[*slot-1].key == k {
			return slot
		}
	}
}

// reserve makes room for n more tokens.
func (d *dictionary) reserve(n int) {
	if n += len(d.entries); n <= cap(d.entries) {
		return
	}
	logSlots := bits.Len(uint(n)) + 1
	d.slots, d.shift = make([]uint32, 1<<logSlots), uint(64-logSlots)
	// A read of fresh memory followed by a write would fault each page twice.
	clear(d.slots)
	d.entries = append(make([]entry, 0, len(d.slots)/2), d.entries...)
	for id := range d.entries {
		at := d.home(d.entries[id].key)
		for d.slots[at] != 0 {
			at = (at + 1) & uint64(len(d.slots)-1)
		}
		d.slots[at] = uint32(id) + 1
	}
}

// claim returns the id of k, numbering k if it is new. There must be room.
func (d *dictionary) claim(k key) uint32 {
	slot := d.find(k)
	if *slot == 0 {
		d.entries = append(d.entries, entry{key: k})
		*slot = uint32(len(d.entries))
	}
	return *slot - 1
}

// appendSet appends the ids of the distinct keys of one set. Each call takes a
// new set number, above 0.
func (d *dictionary) appendSet(dst []uint32, keys []key, set uint32) []uint32 {
	d.reserve(len(keys))
	for _, k := range keys {
		id := d.claim(k)
		if e := &d.entries[id]; e.lastSet != set {
			e.lastSet = set
			e.sets++
			dst = append(dst, id)
		}
	}
	return dst
}

// absorb adds the tokens of a dictionary built from later sets, as if d had
// seen those sets itself. It returns d's id for each id of later.
func (d *dictionary) absorb(later *dictionary) []uint32 {
	ids := make([]uint32, len(later.entries))
	for i, e := range later.entries {
		if e.hi == longMark {
			e.key = d.longKey([]byte(later.longs[e.lo]))
		}
		d.reserve(1)
		ids[i] = d.claim(e.key)
		d.entries[ids[i]].sets += e.sets
	}
	return ids
}

// rank orders the tokens rarest first, ties in order of arrival. It returns the
// rank of each id, and how many tokens occur in one set only.
func (d *dictionary) rank() (ranks []uint32, singles uint32) {
	counts := make([]uint32, len(d.entries))
	for id := range counts {
		counts[id] = d.entries[id].sets
	}
	order, starts := orderBy(counts)
	ranks = counts
	for rank, id := range order {
		ranks[id] = uint32(rank)
	}
	return ranks, starts[min(2, len(starts)-1)]
}

// orderBy is a stable counting sort: order[starts[v]:starts[v+1]] lists the
// indexes at which values holds v.
func orderBy(values []uint32) (order, starts []uint32) {
	var greatest uint32
	for _, v := range values {
		greatest = max(greatest, v)
	}
	starts = make([]uint32, int(greatest)+3)
	for _, v := range values {
		starts[v+2]++
	}
	for v := 1; v < len(starts); v++ {
		starts[v] += starts[v-1]
	}
	order = make([]uint32, len(values))
	for i, v := range values {
		order[starts[v+1]] = uint32(i)
		starts[v+1]++
	}
	return order, starts[:len(starts)-1]
}
