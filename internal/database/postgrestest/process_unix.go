//go:build unix

package postgrestest

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// prepareProcess returns the attributes of a server that owns directory.
// PostgreSQL does not run as root, so root runs it as nobody.
func prepareProcess(t testing.TB, directory string) *syscall.SysProcAttr {
	if os.Geteuid() != 0 {
		return nil
	}
	const nobody = 65534
	require.NoError(t, os.Chown(directory, nobody, nobody))
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}
