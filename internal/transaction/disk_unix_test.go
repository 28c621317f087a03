//go:build unix

package transaction_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/transaction"
)

func TestFilesThatRootCreatesBelongToTheStoreOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can change the owner of a file")
	}
	const userID, groupID = 1234, 5678
	directory := t.TempDir()
	require.NoError(t, openOnDisk(t, directory, transaction.Options{}).Close())
	require.NoError(t, filepath.Walk(directory, func(name string, _ fs.FileInfo, _ error) error {
		return os.Chown(name, userID, groupID)
	}))

	s := openOnDisk(t, directory, transaction.Options{})
	require.NoError(t, compact(s))
	require.NoError(t, write(1, true, 10, 10)(s))
	require.NoError(t, write(2, false, 10, 10)(s))
	require.NoError(t, transaction.Backup(t.Context(), directory, t.TempDir(), transaction.Options{}))
	require.NoError(t, s.Close())

	require.FileExists(t, filepath.Join(directory, "ERDB.pin"))
	require.NoError(t, filepath.Walk(directory, func(name string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		stat := info.Sys().(*syscall.Stat_t)
		require.Equal(t, []uint32{userID, groupID}, []uint32{stat.Uid, stat.Gid}, name)
		return nil
	}))
}
