package kv

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/erdb/erdb/internal/codec"
)

// A compaction into the bottom level zeroes sequence numbers and drops
// tombstones. A row in a flushed log or a replaced sstable that is still on disk
// then looks newer than its current version, and only the MANIFEST says that
// the file is obsolete. Salvage must work without a MANIFEST.
//
// While all inputs of a compaction exist they hold the newest versions under
// their real sequence numbers, and a merge of all files is correct. So the
// obsolete files are listed in a second file, durably, before the first sstable
// among them is removed.

const (
	obsoleteListName      = "OBSOLETE"
	obsoleteListDraftName = "OBSOLETE.new"
)

// obsoleteList identifies data on disk that the current state has superseded.
type obsoleteList struct {
	// flushedSequence is a sequence number up to which every batch is in sstables.
	flushedSequence uint64
	// fileNumbers are obsolete sstables and logs, which share one number space.
	fileNumbers []uint64
}

func (l obsoleteList) contains(fileNumber uint64) bool {
	_, found := slices.BinarySearch(l.fileNumbers, fileNumber)
	return found
}

func (l obsoleteList) encode() []byte {
	b := binary.LittleEndian.AppendUint64(nil, l.flushedSequence)
	for _, number := range l.fileNumbers {
		b = binary.LittleEndian.AppendUint64(b, number)
	}
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

// readObsoleteList returns the list in dir, which is empty if the file does not exist.
func readObsoleteList(fsys vfs.FS, dir string) (obsoleteList, error) {
	b, err := readFile(fsys, fsys.PathJoin(dir, obsoleteListName))
	if errors.Is(err, fs.ErrNotExist) {
		return obsoleteList{}, nil
	} else if err != nil {
		return obsoleteList{}, err
	}
	end := len(b) - 4
	if end < 8 || end%8 != 0 || binary.LittleEndian.Uint32(b[end:]) != crc32.Checksum(b[:end], castagnoli) {
		return obsoleteList{}, errors.New("the checksum does not match")
	}
	d := codec.NewDecoder(b[:end])
	list := obsoleteList{flushedSequence: d.Uint64()}
	for d.Len() > 0 {
		list.fileNumbers = append(list.fileNumbers, d.Uint64())
	}
	return list, nil
}

// write atomically replaces the list in dir. It omits the files whose removal
// is durable, and returns their numbers.
func (l obsoleteList) write(fsys vfs.FS, dir string) (removed []uint64, err error) {
	names, err := fsys.List(dir)
	if err != nil {
		return nil, err
	}
	if err := SyncFolder(fsys, dir); err != nil {
		return nil, err
	}
	present := obsoleteList{flushedSequence: l.flushedSequence}
	for _, number := range l.fileNumbers {
		if slices.Contains(names, sstableFile.name(number)) || slices.Contains(names, logFile.name(number)) {
			present.fileNumbers = append(present.fileNumbers, number)
		} else {
			removed = append(removed, number)
		}
	}
	draft := fsys.PathJoin(dir, obsoleteListDraftName)
	if err := WriteFile(fsys, draft, present.encode()); err != nil {
		return nil, err
	}
	if err := fsys.Rename(draft, fsys.PathJoin(dir, obsoleteListName)); err != nil {
		return nil, err
	}
	return removed, SyncFolder(fsys, dir)
}

// obsoleteTracker maintains the obsoleteList of an open DB from Pebble's events.
type obsoleteTracker struct {
	saving       sync.Mutex // serialises save, and guards savedVersion
	savedVersion uint64

	mu              sync.Mutex
	version         uint64 // counts the changes to the fields below
	flushedSequence uint64
	fileNumbers     map[uint64]bool
}

func (t *obsoleteTracker) addFile(number uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fileNumbers[number] = true
	t.version++
}

func (t *obsoleteTracker) recordFlush(info pebble.FlushInfo) {
	if info.Err != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, table := range info.Output {
		t.flushedSequence = max(t.flushedSequence, uint64(table.LargestSeqNum))
	}
	t.version++
}

func (t *obsoleteTracker) recordCompaction(info pebble.CompactionInfo) {
	if info.Err != nil {
		return
	}
	for _, level := range info.Input {
		for _, input := range level.Tables {
			moved := slices.ContainsFunc(info.Output.Tables, func(output pebble.TableInfo) bool { return output.FileNum == input.FileNum })
			if !moved {
				t.addFile(uint64(input.FileNum))
			}
		}
	}
}

// save writes the list to dir if it has changed. A failure must not prevent the
// removal that follows, which may be what frees a full disk, so it only leaves
// the list to be written by the next call.
func (t *obsoleteTracker) save(g *guard, dir string) {
	t.saving.Lock()
	defer t.saving.Unlock()
	// Copy first: events that follow a freeze of the guard report dropped edits.
	t.mu.Lock()
	version, list := t.version, obsoleteList{t.flushedSequence, slices.Sorted(maps.Keys(t.fileNumbers))}
	t.mu.Unlock()
	if version == t.savedVersion {
		return
	}
	g.change(func() error {
		if removed, err := list.write(g.FS, dir); err == nil {
			t.savedVersion = version
			t.mu.Lock()
			defer t.mu.Unlock()
			for _, number := range removed {
				delete(t.fileNumbers, number)
			}
		}
		return nil
	})
}
