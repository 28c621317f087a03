package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/database/postgrestest"
)

func TestPostgresInputAndOutput(t *testing.T) {
	server := postgrestest.Start(t)
	server.Exec(`CREATE TABLE customers (id int, name text, email text, active bool);
		INSERT INTO customers VALUES (1, 'Ida Moss', 'ida.moss@example.org', true), (2, 'Ida Moss', 'ida.moss@example.org', true), (3, 'Tom Reed', NULL, NULL)`)
	directory := t.TempDir()
	runScript := func(script string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir, cmd.Env = directory, append(os.Environ(), "DATABASE_URL="+server.URL)
		output, err := cmd.CombinedOutput()
		require.NotContains(t, string(output), postgrestest.Password)
		return string(output), err
	}

	page, err := os.ReadFile("../../docs/databases.md")
	require.NoError(t, err)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		output, err := runScript(block[1])
		require.NoError(t, err, output)
	}
	require.Equal(t, [][]string{{"1", "t", "2"}, {"2", "t", "2"}, {"3", "NULL", "1"}},
		server.Query(`SELECT c.id, r.active, r.cluster_size FROM customers c JOIN customer_clusters r USING (id) ORDER BY 1`))

	output, err := runScript(`ercli dedupe "$DATABASE_URL" --table customers --file-source --store sourced --report report.html --json --output="$DATABASE_URL" --output-table sourced`)
	require.NoError(t, err, output)
	require.Equal(t, [][]string{{"postgres.customers"}}, server.Query(`SELECT DISTINCT source_file FROM sourced`))
	for script, expected := range map[string]string{
		`ercli export sourced -o "$DATABASE_URL" --output-table customers`: "erdb did not create it",
		`ercli export sourced -o"$DATABASE_URL"`:                           "--output-table NAME",
		`ercli export sourced "$DATABASE_URL"`:                             "unexpected argument",
		`ercli add other "$DATABASE_URL" --query 'SELECT NULL AS id, 1'`:   "row 1: the id column",
	} {
		output, err := runScript(script)
		require.Error(t, err, script)
		require.Contains(t, output, expected)
	}
	require.NoError(t, filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		require.NotContains(t, path+string(content), postgrestest.Password)
		return err
	}))
}
