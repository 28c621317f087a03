//go:build unix

package transaction

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

var diskFullErrors = []error{syscall.ENOSPC, syscall.EDQUOT}

// getOwner returns the owner of a file if the process is root and the owner is
// another user. Otherwise it returns nil.
func getOwner(info fs.FileInfo) *fileOwner {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || os.Geteuid() != 0 || stat.Uid == 0 {
		return nil
	}
	return &fileOwner{userID: int(stat.Uid), groupID: int(stat.Gid)}
}

// openShared opens a file for reading. Other processes may rename or remove it meanwhile.
func openShared(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	return vfs.Default.Open(name, opts...)
}
