package kv

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/erdb/erdb/internal/codec"
)

// Pebble mostly takes a bad chunk in its newest log for the torn end of a crash,
// and drops the commits after it. A commit begins only once the one before is
// synced, so the start of one after a bad chunk proves damage.

// A log is blocks of chunks. A chunk's header has a checksum of 4 bytes, a length
// of 2, a kind of 1 and the log's number in 4. The kinds come in fours: a whole
// commit, or its first, middle or last part. The second four, which Pebble uses
// after a store's first log, have a longer header.
const (
	logBlockSize = 32 << 10

	shortKinds, shortHeader = 5, 11
	longKinds, longHeader   = 9, 19
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// chunkAt returns the length of the sound chunk at an offset, or 0, and whether it starts a commit.
func chunkAt(log []byte, at int, number uint32) (size int, starts bool) {
	b, le := log[at:], binary.LittleEndian
	if len(b) < shortHeader || b[6] < shortKinds || b[6] >= longKinds+4 || le.Uint32(b[7:]) != number {
		return 0, false
	}
	if size = shortHeader + int(le.Uint16(b[4:])); b[6] >= longKinds {
		size += longHeader - shortHeader
	}
	if size > len(b) || le.Uint32(b) != bits.RotateLeft32(crc32.Checksum(b[6:size], castagnoli), 17)+0xa282ead8 {
		return 0, false
	}
	return size, (b[6]-shortKinds)%4 < 2
}

// soundChunks returns where a log's sound chunks end, and whether a commit starts after that.
func soundChunks(log []byte, number uint32) (end int, resumes bool) {
	for end < len(log) {
		size, _ := chunkAt(log, end, number)
		if left := logBlockSize - end%logBlockSize; size == 0 && left < longHeader {
			size = min(left, len(log)-end) // too little for a header
		} else if size == 0 {
			break
		}
		end += size
	}
	for at := end + 1; at < len(log) && !resumes; at++ {
		_, resumes = chunkAt(log, at, number)
	}
	return end, resumes
}

// checkLastLog finds damage that would cut the newest log short unnoticed.
func checkLastLog(fsys vfs.FS, dir string) error {
	names, err := fsys.List(dir)
	logs := logFile.among(names)
	if err != nil || len(logs) == 0 {
		return err
	}
	last := logs[len(logs)-1]
	name := fsys.PathJoin(dir, last.name)
	log, err := readFile(fsys, name)
	if err != nil {
		return err
	}
	if end, resumes := soundChunks(log, uint32(last.number)); resumes {
		return &codec.CorruptError{File: name, Offset: int64(end), Reason: "a commit is damaged, and later ones follow it"}
	}
	return nil
}
