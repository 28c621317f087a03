package transaction

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/gofrs/flock"

	"github.com/erdb/erdb/internal/kv"
)

// Nothing in a store is open to other users.
const (
	fileMode   = 0o600
	folderMode = 0o700
)

// disk is the file system as a store uses it: files are private, and syncs are
// counted or, for a scratch store, skipped.
type disk struct {
	vfs.FS
	real   bool // FS is the operating system's
	noSync bool
	syncs  atomic.Uint64
	// owner, if not nil, is given every file and directory that is created.
	owner *fileOwner
}

type fileOwner struct{ userID, groupID int }

// inheritOwner makes new files belong to the owner of the file at name. Private
// files that root created would otherwise lock a store's owner out of it.
func (d *disk) inheritOwner(name string) {
	if info, err := os.Lstat(name); d.real && err == nil {
		d.owner = getOwner(info)
	}
}

// setOwner ignores failure, which means that the file system has no owners or
// maps root to another user.
func (d *disk) setOwner(name string) {
	if d.owner != nil {
		_ = os.Lchown(name, d.owner.userID, d.owner.groupID)
	}
}

func newDisk(o Options) *disk {
	if o.FS == nil {
		return &disk{FS: vfs.Default, real: true, noSync: o.NoSync}
	}
	return &disk{FS: o.FS, real: o.FS == vfs.Default, noSync: o.NoSync}
}

func (d *disk) wrap(f vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, noteFull(err)
	}
	return diskFile{f, d}, nil
}

func (d *disk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := d.FS.Create(name, category)
	if err == nil && d.real {
		// A file system without modes refuses, and has no privacy to give.
		_ = os.Chmod(name, fileMode)
		d.setOwner(name)
	}
	return d.wrap(f, err)
}

func (d *disk) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return d.wrap(d.FS.ReuseForWrite(oldName, newName, category))
}

func (d *disk) OpenReadWrite(name string, category vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	return d.wrap(d.FS.OpenReadWrite(name, category, opts...))
}

func (d *disk) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	if d.real {
		return openShared(name, opts...)
	}
	return d.FS.Open(name, opts...)
}

func (d *disk) OpenDir(name string) (vfs.File, error) {
	f, err := d.FS.OpenDir(name)
	return d.wrap(directoryFile{f}, err)
}

func (d *disk) Rename(oldName, newName string) error { return noteFull(d.FS.Rename(oldName, newName)) }
func (d *disk) Unwrap() vfs.FS                       { return d.FS }

// truncate shortens a file to at most size bytes. It only frees space, so it
// ignores failure. A vfs.FS has no such operation.
func (d *disk) truncate(name string, size int64) {
	if info, err := os.Stat(name); d.real && err == nil && info.Size() > size {
		_ = os.Truncate(name, size)
	}
}

// directoryFile is an open directory.
type directoryFile struct{ vfs.File }

// Sync succeeds on a file system that does not implement fsync for directories,
// such as SMB and the shared directories of virtual machines.
func (f directoryFile) Sync() error {
	if err := f.File.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

type diskFile struct {
	vfs.File
	disk *disk
}

func (f diskFile) Close() error    { return noteFull(f.File.Close()) }
func (f diskFile) Sync() error     { return f.disk.sync(f.File.Sync) }
func (f diskFile) SyncData() error { return f.disk.sync(f.File.SyncData) }

func (d *disk) sync(do func() error) error {
	if d.noSync {
		return nil
	}
	d.syncs.Add(1)
	return noteFull(do())
}

func (f diskFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	return n, noteFull(err)
}

func (f diskFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(p, offset)
	return n, noteFull(err)
}

// noteFull makes the system's errors for a lack of room match ErrDiskFull.
func noteFull(err error) error {
	if slices.ContainsFunc(diskFullErrors, func(target error) bool { return errors.Is(err, target) }) {
		return fmt.Errorf("%w (%w)", ErrDiskFull, err)
	}
	return err
}

func (d *disk) syncFolder(dir string) error { return kv.SyncFolder(d, dir) }

// makeFolder creates dir and its missing parents, durably.
func (d *disk) makeFolder(dir string) error {
	parent := d.PathDir(dir)
	if _, err := d.Stat(parent); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err := d.makeFolder(parent); err != nil {
			return err
		}
	}
	if err := d.MkdirAll(dir, folderMode); err != nil {
		return noteFull(err)
	}
	d.setOwner(dir)
	return d.syncFolder(parent)
}

// absolute keeps a store in its place when the host changes directory.
func (d *disk) absolute(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("the store's folder has no name")
	}
	if !d.real {
		return dir, nil
	}
	return filepath.Abs(dir)
}

// lock takes the lock file at name. A real lock belongs to the open file, not
// to the process or the path, so a second Open through a symlink meets it too.
// A simulated file system has exclusive locks only.
func (d *disk) lock(name string, shared bool) (io.Closer, error) {
	if !d.real {
		return d.Lock(name)
	}
	l := flock.New(name, flock.SetPermissions(fileMode))
	try := l.TryLock
	if shared {
		try = l.TryRLock
	}
	switch locked, err := try(); {
	case err != nil:
		return nil, noteFull(err)
	case !locked:
		return nil, fmt.Errorf("%s: %w", d.PathDir(name), ErrLocked)
	}
	d.setOwner(name)
	return l, nil
}

// spareBytes is the room that a commit leaves on the disk, so that the store
// can still be closed and opened.
const spareBytes = 256<<10 + kv.PaddingBytes

// checkSpace refuses a commit that would fill the disk, which is cheaper than
// recovering from it. A file system that does not know its room passes.
func (d *disk) checkSpace(dir string, size int) error {
	if usage, err := d.GetDiskUsage(dir); err == nil && usage.TotalBytes > 0 && usage.AvailBytes < uint64(size)+spareBytes {
		return fmt.Errorf("%s has %d bytes free: %w", dir, usage.AvailBytes, ErrDiskFull)
	}
	return nil
}
