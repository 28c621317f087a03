//go:build unix

package remote

import (
	"io/fs"
	"os"
	"syscall"
)

// copyPermissions gives path the mode of a file and, as far as this process may, its owner and group.
func copyPermissions(from fs.FileInfo, path string) error {
	owner, mode := from.Sys().(*syscall.Stat_t), from.Mode().Perm()
	if os.Lchown(path, int(owner.Uid), int(owner.Gid)) != nil && os.Lchown(path, -1, int(owner.Gid)) != nil {
		mode &= 0o700 // the bits would apply to another group
	}
	return os.Chmod(path, mode)
}
