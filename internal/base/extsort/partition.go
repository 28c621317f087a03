package extsort

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
	"sync"
)

// Item is a key and its value. Partition.Payload returns the rest.
type Item struct {
	Key, Value    uint64
	block, offset uint32
}

// Partition is all the items of a range of keys. It is valid only during the call that receives it.
type Partition struct {
	// Items ascend by key. The order of those with equal keys is unspecified.
	Items   []Item
	blocks  [][]uint64
	binEnds []uint32
}

var idlePartitions = sync.Pool{New: func() any { return new(Partition) }}

func (p *Partition) release(pool *Pool) {
	for _, words := range p.blocks {
		pool.recycleBuffer(words)
	}
	clear(p.blocks)
	p.blocks = p.blocks[:0]
	idlePartitions.Put(p)
}

// Payload returns the payload of an item.
func (p *Partition) Payload(item Item) []uint64 {
	words := p.blocks[item.block][item.offset:]
	return words[headerWords:countItemWords(words[0])]
}

// Groups iterates over each key with its items.
func (p *Partition) Groups() iter.Seq2[uint64, []Item] {
	return func(yield func(uint64, []Item) bool) {
		for items := p.Items; len(items) > 0; {
			count := 1
			for count < len(items) && items[count].Key == items[0].Key {
				count++
			}
			if !yield(items[0].Key, items[:count]) {
				return
			}
			items = items[count:]
		}
	}
}

// SortByValue sorts the items of one key.
func SortByValue(items []Item) {
	if len(items) > maxInsertionSort {
		slices.SortFunc(items, func(a, b Item) int { return cmp.Compare(a.Value, b.Value) })
		return
	}
	for i := 1; i < len(items); i++ {
		for j := i; j > 0 && items[j].Value < items[j-1].Value; j-- {
			items[j], items[j-1] = items[j-1], items[j]
		}
	}
}

const maxInsertionSort = 12

// sort fills p.Items from p.blocks, whose keys are below minKey+1<<rangeBits. A
// counting sort with about one bin for each item leaves few comparisons to make.
func (p *Partition) sort(minKey uint64, rangeBits, itemCount int) {
	binBits := min(rangeBits, bits.Len(uint(itemCount)))
	shift := rangeBits - binBits
	ends := slices.Grow(p.binEnds[:0], 1<<binBits)[:1<<binBits]
	items := slices.Grow(p.Items[:0], itemCount)[:itemCount]
	p.binEnds, p.Items = ends, items
	clear(ends)
	for _, words := range p.blocks {
		for offset := 0; offset < len(words); offset += countItemWords(words[offset]) {
			ends[(words[offset]>>lengthBits-minKey)>>shift]++
		}
	}
	total, largestBin := uint32(0), uint32(0)
	for bin, count := range ends {
		ends[bin], total, largestBin = total, total+count, max(largestBin, count)
	}
	for block, words := range p.blocks {
		for offset := 0; offset < len(words); offset += countItemWords(words[offset]) {
			key := words[offset] >> lengthBits
			end := &ends[(key-minKey)>>shift]
			items[*end] = Item{key, words[offset+1], uint32(block), uint32(offset)}
			*end++
		}
	}
	if shift == 0 {
		return
	}
	if largestBin > maxInsertionSort {
		start := uint32(0)
		for _, end := range ends {
			if end-start > maxInsertionSort {
				slices.SortFunc(items[start:end], func(a, b Item) int { return cmp.Compare(a.Key, b.Key) })
			}
			start = end
		}
	}
	for i := 1; i < len(items); i++ {
		for j := i; j > 0 && items[j].Key < items[j-1].Key; j-- {
			items[j], items[j-1] = items[j-1], items[j]
		}
	}
}
