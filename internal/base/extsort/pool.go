package extsort

import (
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/erdb/erdb/internal/base/par"
)

const (
	wordBytes                                         = 8
	minBlockBytes, maxBlockBytes                      = 4 << 10, 32 << 10
	minPartitions, preferredPartitions, maxPartitions = 4, 128, 1024
)

// File is a temporary file. Close must remove it.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// Pool is the memory budget that some sorters and block stores share.
type Pool struct {
	createFile func() (File, error)
	// cacheBytes bounds the blocks that stay in memory, and partitionBytes what
	// one worker loads at once.
	cacheBytes, partitionBytes int64
	blockWords, maxPartitions  int

	cachedBytes atomic.Int64
	idleBuffers sync.Pool // of *[]uint64 with capacity blockWords

	mu     sync.Mutex
	stores []*BlockStore
}

// NewPool returns a pool that uses about memoryBytes, and then spills to the
// files that createFile returns. The caller must Close it.
func NewPool(memoryBytes int64, createFile func() (File, error)) *Pool {
	workerBytes := memoryBytes / int64(par.Workers())
	writeBufferBytes := workerBytes / 12
	// A small block costs more in system calls than a large partition does in cache misses.
	blockBytes := min(max(writeBufferBytes/preferredPartitions, minBlockBytes), maxBlockBytes)
	return &Pool{
		createFile: createFile, cacheBytes: memoryBytes / 4 * 3, partitionBytes: workerBytes / 6,
		blockWords:    int(blockBytes / wordBytes),
		maxPartitions: int(min(max(writeBufferBytes/blockBytes, minPartitions), maxPartitions)),
	}
}

// Close removes every temporary file of the pool.
func (p *Pool) Close() (err error) {
	for _, store := range p.stores {
		err = errors.Join(err, store.CloseFile())
	}
	return err
}

// reserve charges wordCount words to the cache, unless that would take it over limitBytes.
func (p *Pool) reserve(wordCount int, limitBytes int64) bool {
	if p.cachedBytes.Add(int64(wordCount)*wordBytes) <= limitBytes {
		return true
	}
	p.unreserve(wordCount)
	return false
}

func (p *Pool) unreserve(wordCount int) { p.cachedBytes.Add(-int64(wordCount) * wordBytes) }

// allocateBuffer returns an empty buffer with a capacity of at least wordCount.
func (p *Pool) allocateBuffer(wordCount int) []uint64 {
	if wordCount <= p.blockWords {
		if buffer, ok := p.idleBuffers.Get().(*[]uint64); ok {
			return (*buffer)[:0]
		}
	}
	return make([]uint64, 0, max(wordCount, p.blockWords))
}

func (p *Pool) recycleBuffer(buffer []uint64) {
	if cap(buffer) == p.blockWords {
		p.idleBuffers.Put(&buffer)
	}
}

// Block is an array of words in a BlockStore.
type Block struct {
	// Cached is the words, or nil if they are in the store's file.
	Cached    []uint64
	offset    int64
	wordCount int
}

// BlockStore holds blocks in memory while its pool has capacity, and the others
// in one temporary file. It is safe for concurrent use.
type BlockStore struct {
	pool *Pool

	mu       sync.Mutex
	file     File
	fileSize int64
}

// NewBlockStore returns an empty store.
func (p *Pool) NewBlockStore() *BlockStore {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stores = append(p.stores, &BlockStore{pool: p})
	return p.stores[len(p.stores)-1]
}

// Put stores a copy of words, which must not be empty. It leaves an eighth of the cache to the sorters.
func (s *BlockStore) Put(words []uint64) (Block, error) {
	if s.pool.reserve(len(words), s.pool.cacheBytes/8*7) {
		return Block{Cached: slices.Clip(slices.Clone(words))}, nil
	}
	return s.spill(words)
}

// Get returns the words of a block. They must not be modified.
func (s *BlockStore) Get(b Block) ([]uint64, error) {
	if b.Cached != nil {
		return b.Cached, nil
	}
	return s.read(b, make([]uint64, b.wordCount))
}

// Free returns the memory of a block that Put made to the pool.
func (s *BlockStore) Free(b Block) { s.pool.unreserve(len(b.Cached)) }

func (s *BlockStore) spill(words []uint64) (Block, error) {
	offset, err := s.extendFile(int64(len(words)) * wordBytes)
	if err == nil {
		_, err = s.file.WriteAt(View[byte](words), offset)
	}
	return Block{offset: offset, wordCount: len(words)}, err
}

func (s *BlockStore) extendFile(size int64) (offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		file, err := s.pool.createFile()
		if err != nil {
			return 0, err
		}
		s.file = file
	}
	s.fileSize += size
	return s.fileSize - size, nil
}

func (s *BlockStore) read(b Block, buffer []uint64) ([]uint64, error) {
	buffer = buffer[:b.wordCount]
	if n, err := s.file.ReadAt(View[byte](buffer), b.offset); n < b.wordCount*wordBytes {
		return nil, err
	}
	return buffer, nil
}

// CloseFile removes the temporary file. Cached blocks stay valid.
func (s *BlockStore) CloseFile() error {
	file := s.file
	if s.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

// View reinterprets words as smaller integers, in the machine's byte order.
func View[T byte | uint32](words []uint64) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(words))), len(words)*wordBytes/int(unsafe.Sizeof(T(0))))
}

// Extend appends words that hold count values of T, and returns those values for the caller to set.
func Extend[T byte | uint32](words []uint64, count int) (extended []uint64, values []T) {
	wordCount := (count*int(unsafe.Sizeof(T(0))) + wordBytes - 1) / wordBytes
	extended = slices.Grow(words, wordCount)[:len(words)+wordCount]
	return extended, View[T](extended[len(words):])[:count]
}
