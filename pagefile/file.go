// Package pagefile keeps aligned, checksummed pages in one file.
//
// Pages are copied on write: a transaction fills only pages that no committed
// state uses, so a crash can tear nothing that matters. The file has no commit
// point of its own. Tx.Sync returns the allocation state, which the caller
// commits together with its pointers and hands back to Restore after opening.
package pagefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/erdb/erdb/internal/codec"
)

// Ref points to a page. It carries the commit that wrote the page, because a
// stale page passes its own checksum. The zero Ref points nowhere.
type Ref struct {
	Page   uint32
	Commit uint64
}

// Counters accumulate the pages that cross to and from the file system. A page
// served by the cache is not counted.
type Counters struct {
	Reads, Writes atomic.Uint64
}

// Options say how to open a File.
type Options struct {
	FS         vfs.FS
	CacheBytes int64     // 0 turns the cache off
	Counters   *Counters // may be nil
	ReadOnly   bool
}

// File is an open page file. Reads are safe from many goroutines, beside one
// transaction at a time.
type File struct {
	file     vfs.File
	name     string
	pageSize int
	cache    *lru.Cache[uint32, Page] // nil if off
	counters *Counters
	space    space
}

// Create writes and syncs an empty page file. The caller syncs its folder.
func Create(fsys vfs.FS, name string, pageSize int) error {
	if err := CheckPageSize(pageSize); err != nil {
		return err
	}
	f, err := fsys.Create(name, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if _, err = f.Write(encodeFileHeader(pageSize)); err == nil {
		err = f.SyncData()
	}
	return errors.Join(err, f.Close())
}

// Open opens a file that Create made, with no page in use.
func Open(name string, o Options) (*File, error) {
	f := &File{name: name, counters: o.Counters, space: emptySpace()}
	if f.counters == nil {
		f.counters = new(Counters)
	}
	_, err := o.FS.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, f.Corrupt(0, "the file is missing")
	case err != nil:
		return nil, err
	case o.ReadOnly:
		f.file, err = o.FS.Open(name)
	default:
		f.file, err = o.FS.OpenReadWrite(name, vfs.WriteCategoryUnspecified)
	}
	if err != nil {
		return nil, err
	}
	if err = f.readHeader(); err == nil && o.CacheBytes >= int64(f.pageSize) {
		f.cache, err = lru.New[uint32, Page](int(o.CacheBytes / int64(f.pageSize)))
	}
	if err != nil {
		return nil, errors.Join(err, f.file.Close())
	}
	return f, nil
}

func (f *File) readHeader() error {
	start := make([]byte, fileHeaderSize)
	if err := f.readAt(0, start); err != nil {
		return err
	}
	var reason string
	if f.pageSize, reason = decodeFileHeader(start); reason != "" {
		return f.Corrupt(0, reason)
	}
	_, err := f.Load(0)
	return err
}

// PageSize is the size of a page on disk.
func (f *File) PageSize() int { return f.pageSize }

// PayloadSize is the most that one page can hold.
func (f *File) PayloadSize() int { return f.pageSize - headerSize }

// Read returns the payload that r points to. The bytes must not be changed,
// and stay valid for as long as the caller keeps them.
func (f *File) Read(r Ref) ([]byte, error) {
	if f.cache != nil {
		if page, ok := f.cache.Get(r.Page); ok && page.Commit == r.Commit {
			return page.Payload, nil
		}
	}
	if r.Page == 0 {
		return nil, f.Corrupt(0, "a pointer leads to the file's header")
	}
	page, err := f.Load(r.Page)
	if err != nil {
		return nil, err
	}
	if page.Commit != r.Commit {
		return nil, f.Corrupt(r.Page, fmt.Sprintf("the page is from commit %d, but its pointer from commit %d", page.Commit, r.Commit))
	}
	if f.cache != nil {
		f.cache.Add(r.Page, page)
	}
	return page.Payload, nil
}

// Load reads and verifies a page by its number, past the cache.
func (f *File) Load(number uint32) (Page, error) {
	raw := make([]byte, f.pageSize)
	if err := f.readAt(number, raw); err != nil {
		return Page{}, err
	}
	f.counters.Reads.Add(1)
	page, reason := decodePage(number, raw)
	if reason != "" {
		return Page{}, f.Corrupt(number, reason)
	}
	return page, nil
}

func (f *File) offset(number uint32) int64 { return int64(number) * int64(f.pageSize) }

func (f *File) readAt(number uint32, dst []byte) error {
	n, err := f.file.ReadAt(dst, f.offset(number))
	switch {
	case n == len(dst):
		return nil
	case err == nil, errors.Is(err, io.EOF):
		return f.Corrupt(number, "the file is cut short")
	}
	return err
}

// Corrupt returns the error for damage found in a page of this file.
func (f *File) Corrupt(number uint32, reason string) error {
	return &codec.CorruptError{File: f.name, Page: number, Offset: f.offset(number), Reason: reason}
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }
