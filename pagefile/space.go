package pagefile

import (
	"encoding/binary"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/codec"
)

// Allocation says which pages a committed state uses.
type Allocation struct {
	Count uint32          // pages in the file, the header included
	Free  *roaring.Bitmap // those of them that hold nothing
}

// DecodeAllocation reads what Tx.Sync returned. Nil is the state of a new file.
func DecodeAllocation(b []byte) (Allocation, error) {
	a := Allocation{Count: 1, Free: roaring.New()}
	if b == nil {
		return a, nil
	}
	d := codec.NewDecoder(b)
	a.Count = d.Uvarint32()
	free := d.Gaps(nil)
	if a.Count == 0 || len(free) > 0 && (free[0] == 0 || free[len(free)-1] >= a.Count) {
		d.Fail("a free page lies outside the page file")
	}
	a.Free.AddMany(free)
	return a, d.Finish()
}

func (a Allocation) encode() []byte {
	return codec.AppendGaps(binary.AppendUvarint(nil, uint64(a.Count)), a.Free.ToArray())
}

// Used returns the pages that hold data.
func (a Allocation) Used() *roaring.Bitmap {
	used := roaring.New()
	used.AddRange(1, uint64(a.Count))
	used.AndNot(a.Free)
	return used
}

// space is the writer's picture of the last commit.
type space struct {
	Allocation
	held []freed // free pages that older readers may still need, oldest first
}

// freed is the pages that one commit gave up.
type freed struct {
	commit uint64
	pages  *roaring.Bitmap
}

func emptySpace() space { return space{Count: 1, Free: roaring.New()} }

// Restore sets the allocation state to the one stored with the given commit.
func (f *File) Restore(state []byte, commit uint64) error {
	a, err := DecodeAllocation(state)
	if err != nil {
		return err
	}
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if used := a.Used(); !used.IsEmpty() && info.Size() < f.offset(used.Maximum())+int64(f.pageSize) {
		return f.Corrupt(uint32(info.Size()/int64(f.pageSize)), "the file is cut short")
	}
	f.space = space{Allocation: a, held: []freed{{commit, a.Free}}}
	return nil
}

// CommittedSize is the length in bytes that the last commit needs the file to
// have. It must not be called concurrently with Tx.Committed.
func (f *File) CommittedSize() int64 { return f.offset(f.space.Count) }

// reusable returns the free pages that no reader of commit oldest, or of a
// later one, can reach.
func (s *space) reusable(oldest uint64) *roaring.Bitmap {
	pages := s.Free.Clone()
	for _, h := range s.held {
		if h.commit > oldest {
			pages.AndNot(h.pages)
		}
	}
	return pages
}
