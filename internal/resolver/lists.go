package resolver

import (
	"slices"

	"github.com/erdb/erdb/internal/base/par"
)

// packedLists is one list of values for each of some records, stored contiguously.
type packedLists[T any] struct {
	values []T
	ends   []int32
}

func (l *packedLists[T]) bounds(i int) (lo, hi int) {
	if i > 0 {
		lo = int(l.ends[i-1])
	}
	return lo, int(l.ends[i])
}

func (l *packedLists[T]) at(i int) []T {
	lo, hi := l.bounds(i)
	return l.values[lo:hi]
}

// endList ends the list that has been appended to values.
func (l *packedLists[T]) endList() { l.ends = append(l.ends, int32(len(l.values))) }

// chunkedLists is packedLists that workers fill concurrently, with one block for
// each chunk of par.ComputeChunkSize records.
type chunkedLists[T any] struct {
	blocks    [][]T
	ends      []int32 // within the block
	chunkSize uint32
	scratch   [][]T // by worker
}

func newChunkedLists[T any](recordCount int) *chunkedLists[T] {
	chunkSize := par.ComputeChunkSize(recordCount)
	return &chunkedLists[T]{
		blocks: make([][]T, recordCount/chunkSize+1), ends: make([]int32, recordCount),
		chunkSize: uint32(chunkSize), scratch: make([][]T, par.Workers()),
	}
}

// fillChunk builds the lists from lo up to hi, by calling appendList for each.
func (c *chunkedLists[T]) fillChunk(worker, lo, hi int, appendList func(i int, values []T) []T) {
	values := c.scratch[worker][:0]
	for i := lo; i < hi; i++ {
		values = appendList(i, values)
		c.ends[i] = int32(len(values))
	}
	if hi-lo < len(c.ends) {
		c.scratch[worker], values = values, slices.Clone(values)
	}
	c.blocks[uint32(lo)/c.chunkSize] = values
}

func (c *chunkedLists[T]) at(i int32) []T {
	lo := int32(0)
	if uint32(i)%c.chunkSize > 0 {
		lo = c.ends[i-1]
	}
	return c.blocks[uint32(i)/c.chunkSize][lo:c.ends[i]]
}

// pack concatenates the blocks. c must not be used afterwards.
func (c *chunkedLists[T]) pack() *packedLists[T] {
	size, offset := int(c.chunkSize), 0
	for block, values := range c.blocks {
		for i := block * size; i < min((block+1)*size, len(c.ends)); i++ {
			c.ends[i] += int32(offset)
		}
		offset += len(values)
	}
	return &packedLists[T]{slices.Concat(c.blocks...), c.ends}
}
