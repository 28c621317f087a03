package pagefile

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/erdb/erdb/internal/codec"
)

// Page sizes are powers of two between these bounds.
const (
	MinPageSize     = 512
	DefaultPageSize = 4096
	MaxPageSize     = 65536
)

// Every page starts with its checksum (4 bytes), the length of its payload (4)
// and the commit that wrote it (8). The payload of page 0 is the magic, the
// format version (4) and the page size (4).
const (
	headerSize     = 16
	magic          = "erdbpage"
	version        = 1
	fileHeaderSize = headerSize + len(magic) + 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// CheckPageSize says whether a file can have pages of this size.
func CheckPageSize(size int) error {
	if size < MinPageSize || size > MaxPageSize || size&(size-1) != 0 {
		return fmt.Errorf("the page size is %d; use a power of two from %d to %d", size, MinPageSize, MaxPageSize)
	}
	return nil
}

// checksum starts from the page's number, so a page in the wrong place fails it.
func checksum(number uint32, page []byte) uint32 { return crc32.Update(number, castagnoli, page[4:]) }

func encodePage(size int, r Ref, payload []byte) []byte {
	page := make([]byte, size)
	binary.LittleEndian.PutUint32(page[4:], uint32(len(payload)))
	binary.LittleEndian.PutUint64(page[8:], r.Commit)
	copy(page[headerSize:], payload)
	binary.LittleEndian.PutUint32(page, checksum(r.Page, page))
	return page
}

// Page is what a page holds.
type Page struct {
	Commit  uint64
	Payload []byte
}

// decodePage returns the page, or the reason why it cannot be right.
func decodePage(number uint32, page []byte) (Page, string) {
	d := codec.NewDecoder(page)
	sum, length, commit := d.Uint32(), d.Uint32(), d.Uint64()
	if d.Err() != nil || sum != checksum(number, page) {
		return Page{}, "the checksum does not match"
	}
	payload := d.Take(int(length))
	if d.Err() != nil {
		return Page{}, "the payload is longer than the page"
	}
	return Page{Commit: commit, Payload: payload}, ""
}

func encodeFileHeader(pageSize int) []byte {
	b := binary.LittleEndian.AppendUint32([]byte(magic), version)
	return encodePage(pageSize, Ref{}, binary.LittleEndian.AppendUint32(b, uint32(pageSize)))
}

// decodeFileHeader returns the page size that the start of a file declares.
func decodeFileHeader(start []byte) (pageSize int, reason string) {
	d := codec.NewDecoder(start)
	d.Take(headerSize)
	switch name, v, size := d.Take(len(magic)), d.Uint32(), int(d.Uint32()); {
	case string(name) != magic:
		return 0, "this is not a page file"
	case v != version:
		return 0, fmt.Sprintf("the page format is %d, not %d", v, version)
	case CheckPageSize(size) != nil:
		return 0, "the page size is impossible"
	default:
		return size, ""
	}
}
