// Package extsort is an external distribution sort for items that have an integer
// key, a one-word value and an optional payload of words.
//
// Workers append each item to the partition of its key range. The blocks of a
// partition stay in memory while the budget lasts, and then go to a temporary
// file. A reader loads one partition at a time and sorts it in the CPU cache;
// one that is too large is partitioned again. A merge sort would need a serial
// final pass, and compare keys that are known to be hashes or dense integers.
//
// All items with one key are loaded together, whatever their size.
package extsort

import (
	"cmp"
	"math"
	"math/bits"
	"sync"

	"github.com/erdb/erdb/internal/base/par"
)

// An item is stored as key<<lengthBits|len(payload), the value, and the payload.
const (
	// KeyBits is the maximum width of a key.
	KeyBits     = 40
	lengthBits  = 64 - KeyBits
	headerWords = 2
	// itemOverheadBytes estimates the memory that sorting and processing an item takes.
	itemOverheadBytes = 64
)

// Sorter collects items, and then returns them once, by partition.
type Sorter struct {
	store *BlockStore
	// Partition i has the keys from minKey+i<<shift up to minKey+(i+1)<<shift.
	minKey     uint64
	shift      int
	partitions []blockList
	writers    []writer
}

type blockList struct {
	mu                   sync.Mutex
	blocks               []Block
	wordCount, itemCount int
}

// writer is one worker's open block for each partition.
type writer struct {
	buffers []writeBuffer
	err     error
	_       [64]byte // prevents false sharing between workers
}

type writeBuffer struct {
	words     []uint64
	itemCount int
}

// NewSorter returns a sorter for the keys below keyLimit, with at most
// partitionCount partitions. If keyLimit is a power of two, so is their number.
func (p *Pool) NewSorter(keyLimit uint64, partitionCount int) *Sorter {
	return newSorter(p.NewBlockStore(), 0, max(keyLimit, 1)-1, partitionCount, par.Workers())
}

func newSorter(store *BlockStore, minKey, maxKey uint64, partitionCount, workerCount int) *Sorter {
	s := &Sorter{store: store, minKey: minKey, writers: make([]writer, workerCount)}
	for (maxKey-minKey)>>s.shift >= uint64(min(max(partitionCount, 1), store.pool.maxPartitions)) {
		s.shift++
	}
	s.partitions = make([]blockList, (maxKey-minKey)>>s.shift+1)
	for i := range s.writers {
		s.writers[i].buffers = make([]writeBuffer, len(s.partitions))
	}
	return s
}

// Add appends an item, and copies its payload of fewer than 1<<24 words. Calls
// with different worker numbers may overlap. Err and Flush report failures.
func (s *Sorter) Add(worker int, key, value uint64, payload []uint64) {
	w, index := &s.writers[worker], (key-s.minKey)>>s.shift
	buffer := &w.buffers[index]
	if wordCount := headerWords + len(payload); len(buffer.words)+wordCount > cap(buffer.words) {
		s.flushBuffer(w, int(index))
		buffer.words = s.store.pool.allocateBuffer(wordCount)
	}
	buffer.words = append(buffer.words, key<<lengthBits|uint64(len(payload)), value)
	if buffer.itemCount++; len(payload) > 0 {
		buffer.words = append(buffer.words, payload...)
	}
}

// Err returns the first error of a worker's calls of Add.
func (s *Sorter) Err(worker int) error { return s.writers[worker].err }

func (s *Sorter) flushBuffer(w *writer, index int) {
	buffer, pool := w.buffers[index], s.store.pool
	if w.buffers[index] = (writeBuffer{}); buffer.itemCount == 0 || w.err != nil {
		return
	}
	block := Block{Cached: buffer.words}
	if !pool.reserve(cap(buffer.words), pool.cacheBytes) {
		block, w.err = s.store.spill(buffer.words)
		pool.recycleBuffer(buffer.words)
	}
	list := &s.partitions[index]
	list.mu.Lock()
	defer list.mu.Unlock()
	list.blocks = append(list.blocks, block)
	list.wordCount += len(buffer.words)
	list.itemCount += buffer.itemCount
}

// Flush must be called after the last Add and before the first Read.
func (s *Sorter) Flush() (err error) {
	for worker := range s.writers {
		w := &s.writers[worker]
		for index := range w.buffers {
			s.flushBuffer(w, index)
		}
		err = cmp.Or(err, w.err)
	}
	return err
}

// PartitionCount is the number of partitions, whose key ranges ascend.
func (s *Sorter) PartitionCount() int { return len(s.partitions) }

// ItemCount is the number of items, between Flush and the first Read.
func (s *Sorter) ItemCount() (count int) {
	for i := range s.partitions {
		count += s.partitions[i].itemCount
	}
	return count
}

// Read removes the items of a partition and passes them to visit, in one or more
// pieces of ascending keys. Calls for different partitions may overlap.
func (s *Sorter) Read(index int, visit func(p *Partition) error) error {
	list := &s.partitions[index]
	if list.itemCount == 0 {
		return nil
	}
	minKey := s.minKey + uint64(index)<<s.shift
	maxKey := minKey + 1<<s.shift - 1
	if loadBytes := int64(list.wordCount)*wordBytes + int64(list.itemCount)*itemOverheadBytes; loadBytes > s.store.pool.partitionBytes {
		var err error
		if minKey, maxKey, err = s.findKeyRange(list); err != nil {
			return err
		}
		if minKey < maxKey {
			return s.split(list, minKey, maxKey, int(4*loadBytes/s.store.pool.partitionBytes), visit)
		}
	}
	p := idlePartitions.Get().(*Partition)
	defer p.release(s.store.pool)
	for _, block := range list.blocks {
		words, err := s.takeBlock(block)
		if err != nil {
			return err
		}
		p.blocks = append(p.blocks, words)
	}
	list.blocks = nil
	p.sort(minKey, bits.Len64(maxKey-minKey), list.itemCount)
	return visit(p)
}

// takeBlock returns a block's words in a buffer that the caller must recycle.
func (s *Sorter) takeBlock(block Block) ([]uint64, error) {
	if block.Cached == nil {
		return s.store.read(block, s.store.pool.allocateBuffer(block.wordCount))
	}
	s.store.pool.unreserve(cap(block.Cached))
	return block.Cached, nil
}

func (s *Sorter) findKeyRange(list *blockList) (minKey, maxKey uint64, err error) {
	minKey = math.MaxUint64
	for _, block := range list.blocks {
		words, err := s.store.Get(block)
		if err != nil {
			return 0, 0, err
		}
		for offset := 0; offset < len(words); offset += countItemWords(words[offset]) {
			minKey, maxKey = min(minKey, words[offset]>>lengthBits), max(maxKey, words[offset]>>lengthBits)
		}
	}
	return minKey, maxKey, nil
}

// split reads an oversized partition through a sorter of its own.
func (s *Sorter) split(list *blockList, minKey, maxKey uint64, partitionCount int, visit func(p *Partition) error) error {
	child := newSorter(s.store, minKey, maxKey, partitionCount, 1)
	for i, block := range list.blocks {
		words, err := s.takeBlock(block)
		if err != nil {
			return err
		}
		for offset := 0; offset < len(words); offset += countItemWords(words[offset]) {
			item := words[offset:][:countItemWords(words[offset])]
			child.Add(0, item[0]>>lengthBits, item[1], item[headerWords:])
		}
		s.store.pool.recycleBuffer(words)
		list.blocks[i] = Block{}
	}
	err := child.Flush()
	for index := 0; index < child.PartitionCount() && err == nil; index++ {
		err = child.Read(index, visit)
	}
	return err
}

// countItemWords returns the size of the item that starts with the word header.
func countItemWords(header uint64) int { return headerWords + int(header%(1<<lengthBits)) }

// Close removes the sorter's temporary file.
func (s *Sorter) Close() error { return s.store.CloseFile() }
