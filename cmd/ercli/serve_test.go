//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

const serveToken = "a-token-for-the-tests"

// startServer runs "ercli serve store" in directory, and returns once it listens at url.
func startServer(t *testing.T, directory string, flags ...string) (cmd *exec.Cmd, url string) {
	t.Helper()
	cmd = exec.CommandContext(t.Context(), "ercli", append([]string{"serve", "store", "--listen", "127.0.0.1:0", "--json"}, flags...)...)
	cmd.Dir, cmd.Env = directory, append(os.Environ(), tokenVariable+"="+serveToken, "GORACE=atexit_sleep_ms=0")
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	var started serveSummary
	require.NoError(t, json.NewDecoder(stdout).Decode(&started))
	return cmd, started.URL
}

func stopServer(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.NoError(t, cmd.Wait())
}

func sendRequest(t *testing.T, token, method, url, body string) (status int, responseBody string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode, string(content)
}

func TestServeCreatesAStoreAndStopsCleanly(t *testing.T) {
	cmd, url := startServer(t, t.TempDir())
	for token, expected := range map[string]int{"wrong": http.StatusUnauthorized, serveToken: http.StatusOK} {
		status, _ := sendRequest(t, token, http.MethodPost, url+"v1/records", `[{"id": 1, "name": "Ann"}]`)
		require.Equal(t, expected, status)
	}
	stopServer(t, cmd)

	export := exec.CommandContext(t.Context(), "ercli", "export", "store")
	export.Dir, export.Env = cmd.Dir, cmd.Env
	rows, err := export.Output()
	require.NoError(t, err)
	require.Contains(t, string(rows), "1,Ann,1,1,1")
}

func TestServeUpgradesFormat1StoreUnlessReadOnly(t *testing.T) {
	directory := t.TempDir()
	storePath := filepath.Join(directory, "store")
	require.NoError(t, os.CopyFS(storePath, os.DirFS("../../engine/testdata/format1/auto")))
	requests := []struct {
		method, path, body, expected string
		needsModel                   bool
	}{
		{http.MethodGet, "v1/records/0", "", "MacTaies", false},
		{http.MethodGet, "v1/clusters/1", "", "MacTaies", false},
		{http.MethodGet, "v1/changes", "", `"created"`, false},
		{http.MethodGet, "v1/decisions", "", `"1"`, false},
		{http.MethodGet, "v1/doubts", "", "doubts", false},
		{http.MethodGet, "v1/stats", "", "clusters", false},
		{http.MethodGet, "v1/model", "", "surname", true},
		{http.MethodGet, "v1/explain?left=1&right=2", "", "surname", true},
		{http.MethodGet, "v1/survey", "", "threshold", true},
		{http.MethodPost, "v1/match", `{"first_name": "Luther", "surname": "MacTaies", "dob": "1958-01-23", "email": "lmactaies75@gleclesh.io"}`, "109 East 59th Court", true},
	}
	for _, readOnly := range []bool{true, false} {
		cmd, url := startServer(t, directory, fmt.Sprint("--read-only=", readOnly))
		for _, r := range requests {
			expectedStatus, expected := http.StatusOK, r.expected
			if readOnly && r.needsModel {
				expectedStatus, expected = http.StatusConflict, "ercli upgrade.*upgrade_required"
			}
			status, body := sendRequest(t, serveToken, r.method, url+r.path, r.body)
			require.Equal(t, expectedStatus, status, "%s: %s", r.path, body)
			require.Regexp(t, expected, body, r.path)
		}
		stopServer(t, cmd)
		db, err := engine.Open(storePath, engine.Options{ReadOnly: true})
		require.NoError(t, err)
		require.Equal(t, readOnly, db.NeedsUpgrade())
		require.NoError(t, db.Close())
	}
}
