//go:build !unix

package postgrestest

import (
	"syscall"
	"testing"
)

func prepareProcess(t testing.TB, _ string) *syscall.SysProcAttr {
	t.Skip("the PostgreSQL test server needs a unix socket and signals")
	return nil
}
