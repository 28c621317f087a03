//go:build !unix

package remote

import "io/fs"

// copyPermissions does nothing: the socket inherits the directory's access list, as the store's files do.
func copyPermissions(fs.FileInfo, string) error { return nil }
