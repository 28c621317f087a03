// Package postgrestest runs a private PostgreSQL server for a test.
package postgrestest

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// Password is the password in every Server's URL.
const Password = "s3cret-Passw0rd"

// requireVariable names the environment variable that makes a missing PostgreSQL a failure.
const requireVariable = "ERDB_REQUIRE_POSTGRES"

// A Server listens only on a unix socket in its own directory.
type Server struct {
	URL string // of its empty database, with Password

	t    testing.TB
	conn *pgx.Conn
}

// findBinaries returns the directory of initdb and postgres, or "". Debian keeps them off PATH.
func findBinaries() string {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path)
	}
	if paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(paths) > 0 {
		return filepath.Dir(paths[len(paths)-1])
	}
	return ""
}

// Start starts a server that is stopped and removed when the test ends. It takes about a
// second. It skips the test under -short, and if PostgreSQL is not installed.
func Start(t testing.TB) *Server {
	t.Helper()
	if testing.Short() {
		t.Skip("starts a PostgreSQL server")
	}
	binaries := findBinaries()
	if binaries == "" {
		require.Empty(t, os.Getenv(requireVariable), "PostgreSQL is not installed")
		t.Skip("PostgreSQL is not installed: initdb is neither on PATH nor in /usr/lib/postgresql")
	}
	// t.TempDir would be too long for a socket's path, and closed to the server's user.
	directory, err := os.MkdirTemp("", "pg")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(directory)) })
	require.NoError(t, os.WriteFile(filepath.Join(directory, "password"), []byte(Password), 0o644))
	attributes := prepareProcess(t, directory)
	newCommand := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(binaries, name), args...)
		cmd.Dir, cmd.SysProcAttr = directory, attributes
		return cmd
	}
	output, err := newCommand("initdb", "-D", "data", "--no-sync", "--locale=C", "--encoding=UTF8", "--username=erdb", "--auth=scram-sha-256", "--pwfile=password").CombinedOutput()
	require.NoError(t, err, "%s", output)

	var log strings.Builder
	server := newCommand("postgres", "-D", "data", "-k", directory, "-p", "5432", "-c", "listen_addresses=", "-c", "fsync=off")
	server.Stderr = &log
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt) // Wait reports a server that has already exited
		require.NoError(t, server.Wait(), "%s", &log)
	})

	s := &Server{URL: "postgres://erdb:" + Password + "@/postgres?port=5432&host=" + url.QueryEscape(directory), t: t}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if s.conn, err = pgx.Connect(t.Context(), s.URL); err == nil || time.Now().After(deadline) {
			break
		}
	}
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.conn.PgConn().Conn().Close() })
	return s
}

// Exec runs one statement with arguments, or several without. An error fails the test.
func (s *Server) Exec(statements string, args ...any) {
	s.t.Helper()
	_, err := s.conn.Exec(s.t.Context(), statements, args...)
	require.NoError(s.t, err)
}

// Query returns the rows of a query as text, with "NULL" for a null. An error fails the test.
func (s *Server) Query(query string, args ...any) [][]string {
	s.t.Helper()
	rows, _ := s.conn.Query(s.t.Context(), query, append([]any{pgx.QueryExecModeExec}, args...)...)
	result, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (values []string, _ error) {
		for _, text := range row.RawValues() {
			if text == nil {
				text = []byte("NULL")
			}
			values = append(values, string(text))
		}
		return values, nil
	})
	require.NoError(s.t, err)
	return result
}
