package transaction

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/windows"
)

var diskFullErrors = []error{windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL, windows.ERROR_DISK_QUOTA_EXCEEDED}

// getOwner returns nil: a new file inherits the access control list of its directory.
func getOwner(fs.FileInfo) *fileOwner { return nil }

// openShared opens a file for reading with FILE_SHARE_DELETE, which os.Root
// sets and os.Open does not. Without it, a live backup would prevent the writer
// from renaming or removing the file.
func openShared(name string, _ ...vfs.OpenOption) (vfs.File, error) {
	f, err := os.OpenInRoot(filepath.Dir(name), filepath.Base(name))
	if err != nil {
		return nil, err
	}
	return sharedFile{f}, nil
}

// sharedFile adapts a read-only os.File to vfs.File.
type sharedFile struct{ *os.File }

func (sharedFile) Preallocate(int64, int64) error { return nil }
func (sharedFile) Prefetch(int64, int64) error    { return nil }
func (f sharedFile) SyncData() error              { return f.Sync() }
func (f sharedFile) SyncTo(int64) (bool, error)   { return true, f.Sync() }

func (f sharedFile) Stat() (vfs.FileInfo, error) {
	info, err := f.File.Stat()
	if err != nil {
		return nil, err
	}
	return sharedFileInfo{info}, nil
}

type sharedFileInfo struct{ fs.FileInfo }

func (sharedFileInfo) DeviceID() vfs.DeviceID { return vfs.DeviceID{} }
