package pipeline

import (
	"unsafe"

	"github.com/erdb/erdb/internal/base/extsort"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/record"
)

// A chunk has the records of consecutive numbers, within one aligned range of
// 1<<chunkShift. It ends early once its rows have maxChunkBytes.
const (
	chunkShift    = 10
	maxChunkBytes = 128 << 10
)

// packedRecord is a parsed record as words: the row's length, the row, and the profile.
type packedRecord []uint64

// appendRow starts a packedRecord. The caller appends the profile.
func appendRow(words []uint64, row record.Row) []uint64 {
	words, text := extsort.Extend[byte](append(words, uint64(len(row))), len(row))
	copy(text, row)
	return words
}

// unpack returns views of r, which are valid while r is unmodified.
func (r packedRecord) unpack() resolver.ParsedRecord {
	text := extsort.View[byte](r[1:])[:r[0]]
	return resolver.ParsedRecord{Row: record.Row(unsafe.String(unsafe.SliceData(text), len(text))), Profile: []uint64(r[1+(r[0]+7)/8:])}
}

// chunk is the records numbered from first up to end. Its block starts with
// end-first+1 offsets, which delimit the packed records that follow.
type chunk struct {
	first, end uint32
	block      extsort.Block
}

// find returns a record in the chunk's words. It is empty if the number is not in use.
func (c *chunk) find(words []uint64, recordNumber uint32) packedRecord {
	return words[words[recordNumber-c.first]:words[recordNumber-c.first+1]]
}

// recordStore holds the parsed records from Keys to Cluster. Any stage may read a
// cached chunk. A spilled one is read only in order of record number, and its
// records travel to other partitions as payloads.
type recordStore struct {
	blocks *extsort.BlockStore
	chunks []*chunk
	// firstChunks has the index in chunks of the first one in each aligned range.
	firstChunks []int32
}

func newRecordStore(pool *extsort.Pool) *recordStore {
	return &recordStore{blocks: pool.NewBlockStore()}
}

// appendChunk adds a chunk above all others. Its block may be set later.
func (s *recordStore) appendChunk(c *chunk) {
	for len(s.firstChunks) <= int(c.first>>chunkShift) {
		s.firstChunks = append(s.firstChunks, int32(len(s.chunks)))
	}
	s.chunks = append(s.chunks, c)
}

func (s *recordStore) findChunk(recordNumber uint32) *chunk {
	index := s.firstChunks[recordNumber>>chunkShift]
	for s.chunks[index].end <= recordNumber {
		index++
	}
	return s.chunks[index]
}

// findCached returns a record, or nil if its chunk has spilled.
func (s *recordStore) findCached(recordNumber uint32) packedRecord {
	c := s.findChunk(recordNumber)
	if c.block.Cached == nil {
		return nil
	}
	return c.find(c.block.Cached, recordNumber)
}

// free releases the cached chunks.
func (s *recordStore) free() {
	for _, c := range s.chunks {
		s.blocks.Free(c.block)
	}
	s.chunks = nil
}

// recordCursor reads records by ascending number. What it returns stays valid.
type recordCursor struct {
	store *recordStore
	chunk *chunk
	words []uint64
}

func (c *recordCursor) contains(recordNumber uint32) bool {
	return c.chunk != nil && recordNumber >= c.chunk.first && recordNumber < c.chunk.end
}

func (c *recordCursor) read(recordNumber uint32) (packedRecord, error) {
	if !c.contains(recordNumber) {
		next := c.store.findChunk(recordNumber)
		words, err := c.store.blocks.Get(next.block)
		if err != nil {
			return nil, err
		}
		c.chunk, c.words = next, words
	}
	return c.chunk.find(c.words, recordNumber), nil
}
