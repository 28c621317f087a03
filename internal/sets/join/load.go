package join

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/sets/token"
)

// Texts is a list of items, each some values whose tokens together form a set.
type Texts struct {
	Len int
	// At appends the values of an item to dst. Many goroutines call it at once.
	At func(item int, dst []string) []string
}

// Lines is the list whose items have one value each.
func Lines(lines []string) Texts {
	return Texts{len(lines), func(i int, dst []string) []string { return append(dst, lines[i]) }}
}

// ErrTooLarge refuses a collection that 31 bits cannot number.
var ErrTooLarge = errors.New("too much to compare in memory: the limit is 2,147,483,647 records and as many tokens in all")

// Load tokenises the texts on every core. Join pairs its items with each other.
func Load(ctx context.Context, scheme token.Scheme, texts Texts) (*Collection, error) {
	c := &Collection{scheme: scheme}
	return c, c.build(ctx, texts.Len, c.textReader(texts))
}

// LoadTwo is Load for a join of left with right. The items of right follow
// those of left.
func LoadTwo(ctx context.Context, scheme token.Scheme, left, right Texts) (*Collection, error) {
	c := &Collection{scheme: scheme, twoSided: true, left: uint32(left.Len)}
	both := Texts{left.Len + right.Len, func(i int, dst []string) []string {
		if i < left.Len {
			return left.At(i, dst)
		}
		return right.At(i-left.Len, dst)
	}}
	return c, c.build(ctx, both.Len, c.textReader(both))
}

// LoadSets is Load for sets whose tokens are numbers already. The collection
// numbers them anew.
func LoadSets(ctx context.Context, sets [][]uint32) (*Collection, error) {
	c := &Collection{}
	return c, c.build(ctx, len(sets), func(*dictionary) keyReader {
		return func(item int, dst []key) []key {
			for _, t := range sets[item] {
				dst = append(dst, key{uint64(t), numberMark})
			}
			return dst
		}
	})
}

// LoadTokens is Load for items that the scheme has cut already.
func LoadTokens(ctx context.Context, scheme token.Scheme, items [][]string) (*Collection, error) {
	c := &Collection{scheme: scheme}
	return c, c.build(ctx, len(items), func(d *dictionary) keyReader {
		return func(item int, dst []key) []key {
			for _, text := range items[item] {
				dst = append(dst, d.keyOf(padded(text)))
			}
			return dst
		}
	})
}

// keyReader appends the keys of an item's tokens to dst.
type keyReader func(item int, dst []key) []key

func (c *Collection) textReader(texts Texts) func(*dictionary) keyReader {
	return func(d *dictionary) keyReader {
		splitter := c.scheme.NewSplitter()
		var values []string
		return func(item int, dst []key) []key {
			values = texts.At(item, values[:0])
			for _, value := range values {
				normal, spans := splitter.Split(value)
				for _, span := range spans {
					dst = append(dst, d.keyOf(normal, span))
				}
			}
			return dst
		}
	}
}

const (
	blockItems = 512
	// maxStripes bounds the stages that keep a vocabulary-sized table a stripe.
	maxStripes = 8
)

// stripes is how many contiguous pieces n things, in runs of at least grain,
// are cut into. It varies with the machine, so results must not vary with it.
func stripes(n, grain int) int { return max(1, min(runtime.GOMAXPROCS(0), maxStripes, n/grain)) }

// staging holds the items in input order while a collection is built.
type staging struct {
	blocks  [][]uint32 // the tokens of blockItems items each
	offsets []uint32   // by item, within its block
	sizes   []uint32   // by item
	hashes  []uint32   // by item
}

func (st *staging) set(item uint32) []uint32 {
	return st.blocks[item/blockItems][st.offsets[item]:][:st.sizes[item]]
}

func (c *Collection) build(ctx context.Context, n int, newReader func(*dictionary) keyReader) error {
	if n > math.MaxInt32 {
		return ErrTooLarge
	}
	st := &staging{
		blocks:  make([][]uint32, (n+blockItems-1)/blockItems),
		offsets: make([]uint32, n),
		sizes:   make([]uint32, n),
		hashes:  make([]uint32, n),
	}
	dicts, stripeOf, err := st.tokenise(ctx, newReader)
	if err != nil {
		return err
	}
	if err := st.sortSets(c.rankTokens(dicts), stripeOf); err != nil {
		return err
	}
	return c.arrange(st)
}

// tokenise fills the blocks, each in the ids of its stripe's own dictionary.
func (st *staging) tokenise(ctx context.Context, newReader func(*dictionary) keyReader) (dicts []*dictionary, stripeOf []int, err error) {
	dicts = make([]*dictionary, stripes(len(st.blocks), 2))
	for i := range dicts {
		dicts[i] = newDictionary()
	}
	stripeOf = make([]int, len(st.blocks))
	err = par.Ranges(len(dicts), 1, func(_, stripe, _ int) error {
		d := dicts[stripe]
		read := newReader(d)
		var keys []key
		var ids []uint32
		for b := len(st.blocks) * stripe / len(dicts); b < len(st.blocks)*(stripe+1)/len(dicts); b++ {
			if err := ctx.Err(); err != nil {
				return err
			}
			ids = ids[:0]
			for item := b * blockItems; item < min((b+1)*blockItems, len(st.sizes)); item++ {
				keys = read(item, keys[:0])
				start := len(ids)
				ids = d.appendSet(ids, keys, uint32(item)+1)
				st.offsets[item], st.sizes[item] = uint32(start), uint32(len(ids)-start)
			}
			st.blocks[b], stripeOf[b] = slices.Clone(ids), stripe
		}
		return nil
	})
	total := int64(0)
	for _, block := range st.blocks {
		total += int64(len(block))
	}
	if total > math.MaxInt32 {
		err = ErrTooLarge
	}
	return dicts, stripeOf, err
}

// rankTokens merges the dictionaries and returns, for each, its ids' ranks.
func (c *Collection) rankTokens(dicts []*dictionary) [][]uint32 {
	c.dict = dicts[0]
	ranks := make([][]uint32, len(dicts))
	for i := 1; i < len(dicts); i++ {
		ranks[i] = c.dict.absorb(dicts[i])
	}
	c.ranks, c.singles = c.dict.rank()
	ranks[0] = c.ranks
	for _, ids := range ranks[1:] {
		for i, id := range ids {
			ids[i] = ranks[0][id]
		}
	}
	return ranks
}

// sortSets turns each item into ascending ranks, and hashes it.
func (st *staging) sortSets(ranks [][]uint32, stripeOf []int) error {
	return par.Ranges(len(st.blocks), 1, func(_, b, _ int) error {
		rank := ranks[stripeOf[b]]
		for i, id := range st.blocks[b] {
			st.blocks[b][i] = rank[id]
		}
		for item := b * blockItems; item < min((b+1)*blockItems, len(st.sizes)); item++ {
			set := st.set(uint32(item))
			sortTokens(set)
			var hash uint64
			for _, t := range set {
				hash = (hash ^ hash>>29 + uint64(t) + 1) * 0x9E3779B97F4A7C15
			}
			st.hashes[item] = uint32(hash >> 32)
		}
		return nil
	})
}

// sortTokens sorts a short set by an insertion that never branches on the data.
// That does more steps than the library's sort, but mispredicts none of them.
func sortTokens(set []uint32) {
	if len(set) > 96 {
		slices.Sort(set)
		return
	}
	for i := 1; i < len(set); i++ {
		t, below := set[i], uint32(0)
		sorted := set[:i]
		for j, u := range sorted {
			sorted[j] = min(u, max(t, below))
			below = u
		}
		set[i] = max(t, below)
	}
}

// arrange stores each distinct set once, in order of size.
func (c *Collection) arrange(st *staging) error {
	order, sizeStart := orderBy(st.sizes)
	for size := range len(sizeStart) - 1 {
		if sizeStart[size] < sizeStart[size+1] {
			c.classSize = append(c.classSize, size)
		}
	}
	// distinct lists, by class, the first item of each set. Until the classes
	// are counted, setOf indexes that list.
	distinct := make([][]uint32, len(c.classSize))
	itemsOf := func(class int) []uint32 {
		return order[sizeStart[c.classSize[class]]:sizeStart[c.classSize[class]+1]]
	}
	c.setOf = make([]uint32, len(order))
	if err := par.Ranges(len(distinct), 1, func(_, class, _ int) error {
		distinct[class] = c.findDistinct(st, itemsOf(class))
		return nil
	}); err != nil {
		return err
	}

	c.classStart = make([]uint32, len(distinct)+1)
	firstToken := make([]uint32, len(distinct)+1)
	for class, firsts := range distinct {
		c.classStart[class+1] = c.classStart[class] + uint32(len(firsts))
		firstToken[class+1] = firstToken[class] + uint32(len(firsts)*c.classSize[class])
	}
	c.tokens = make([]uint32, firstToken[len(distinct)])
	c.tokenStart = make([]uint32, c.classStart[len(distinct)]+1)
	err := par.Ranges(len(distinct), 1, func(_, class, _ int) error {
		at, first := firstToken[class], c.classStart[class]
		for i, item := range distinct[class] {
			at += uint32(copy(c.tokens[at:], st.set(item)))
			c.tokenStart[int(first)+i+1] = at
		}
		for _, item := range itemsOf(class) {
			c.setOf[item] += first
		}
		return nil
	})
	c.items, c.itemStart = orderBy(c.setOf)
	return err
}

// findDistinct returns the first of each run of identical items on one side,
// and records in setOf which of those each item equals.
func (c *Collection) findDistinct(st *staging, items []uint32) []uint32 {
	type slot struct{ hash, position uint32 } // position counts from 1
	table := make([]slot, 2*len(items))
	firsts := make([]uint32, 0, len(items))
	for _, item := range items {
		hash := st.hashes[item]
		for at := int(uint64(hash) * uint64(len(table)) >> 32); ; at++ {
			if at == len(table) {
				at = 0
			}
			e := &table[at]
			if e.position == 0 {
				firsts = append(firsts, item)
				*e = slot{hash, uint32(len(firsts))}
			} else if e.hash != hash {
				continue
			} else if first := firsts[e.position-1]; (first < c.left) != (item < c.left) || !slices.Equal(st.set(first), st.set(item)) {
				continue
			}
			c.setOf[item] = e.position - 1
			break
		}
	}
	return firsts
}
