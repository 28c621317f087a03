package database

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/database/postgrestest"
	"github.com/erdb/erdb/internal/table"
)

type grid = [][]string

// A fixture is an empty database.
type fixture struct {
	location string
	exec     func(statements string, args ...any)
}

func newSQLiteFixture(t *testing.T) fixture {
	directory := t.TempDir()
	db, err := sql.Open("sqlite", filepath.Join(directory, "plain.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	exec := func(statements string, args ...any) {
		_, err := db.ExecContext(t.Context(), statements, args...)
		require.NoError(t, err)
	}
	exec("VACUUM")
	// The location has the characters that are special in a URI.
	location := filepath.Join(directory, "crm #1 100%.db")
	require.NoError(t, os.Symlink("plain.db", location))
	return fixture{location, exec}
}

func readGrid(t *testing.T, location string, s Selection) grid {
	t.Helper()
	result, err := Read(t.Context(), location, s)
	require.NoError(t, err)
	rows := grid{result.Columns}
	for row, err := range result.Rows() {
		require.NoError(t, err)
		rows = append(rows, slices.Clone(row.Values))
	}
	require.NoError(t, result.Close())
	return rows
}

func writeGrid(ctx context.Context, location, tableName string, columns []table.Column, rows grid) error {
	w, err := NewWriter(ctx, location, tableName)
	if err != nil {
		return err
	}
	defer w.Discard()
	err = w.Start(columns)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = w.Write(rows[i])
	}
	if err != nil {
		return err
	}
	return w.Close()
}

func TestSQLite(t *testing.T) {
	f := newSQLiteFixture(t)
	f.exec(`CREATE TABLE typed (id INTEGER, zip TEXT, phone REAL, born DATE, seen DATETIME, data BLOB, note);
		INSERT INTO typed VALUES (1, '007', 447700900123, '1981-06-14', '2020-02-03T04:05:06+01:00', x'ff00', NULL)`)
	require.Equal(t, grid{
		{"id", "zip", "phone", "born", "seen", "data", "note"},
		{"1", "007", "447700900123", "1981-06-14", "2020-02-03T04:05:06+01:00", "ff00", ""},
	}, readGrid(t, f.location, Selection{}))
	require.True(t, IsLocation(f.location))
	testReadingAndWriting(t, f)
}

func TestFailedWriteLeavesNoSQLiteFile(t *testing.T) {
	directory := t.TempDir()
	err := writeGrid(t.Context(), filepath.Join(directory, "new.db"), "t", []table.Column{{Name: "n", Type: table.Integer}}, grid{{"x"}})
	require.ErrorContains(t, err, "column n")
	entries, err := os.ReadDir(directory)
	require.NoError(t, err)
	require.Empty(t, entries)
}

func TestPostgres(t *testing.T) {
	server := postgrestest.Start(t)
	server.Exec(`ALTER DATABASE postgres SET DateStyle = 'German'; ALTER DATABASE postgres SET TimeZone = 'Asia/Tokyo';
		CREATE SCHEMA crm;
		CREATE TABLE crm.typed (id int, zip char(5), phone float8, price numeric(9, 2), ok bool, born date, seen timestamptz, tags text[], data bytea, note text);
		INSERT INTO crm.typed VALUES (1, '007', 4477009001230000, -1.5, false, '1981-06-14', '2020-02-03 04:05:06+01', '{"a,b",NULL,c}', '\xff00', NULL)`)
	require.Equal(t, grid{
		{"id", "zip", "phone", "price", "ok", "born", "seen", "tags", "data", "note"},
		{"1", "007", "4477009001230000", "-1.50", "false", "1981-06-14", "2020-02-03 03:05:06", "a,b; c", "ff00", ""},
	}, readGrid(t, server.URL, Selection{}))
	testReadingAndWriting(t, fixture{server.URL, server.Exec})

	t.Run("views survive a replacement", func(t *testing.T) {
		require.NoError(t, writeGrid(t.Context(), server.URL, "crm.result", table.Strings("a", "b"), grid{{"old", "x"}}))
		server.Exec(`CREATE VIEW latest AS SELECT a, b FROM crm.result`)
		require.NoError(t, writeGrid(t.Context(), server.URL, "crm.result", table.Strings("a", "b"), grid{{"new", ""}}))
		require.ErrorContains(t, writeGrid(t.Context(), server.URL, "crm.result", table.Strings("c"), nil), "depend")
		require.Equal(t, grid{{"new", "NULL"}}, server.Query(`SELECT * FROM latest`))
	})
	t.Run("a long name is not truncated", func(t *testing.T) {
		require.ErrorContains(t, writeGrid(t.Context(), server.URL, "wide", table.Strings(strings.Repeat("é", 32)), nil), "limit of 63 bytes")
	})
	t.Run("an error after some rows fails the read", func(t *testing.T) {
		_, err := Read(t.Context(), server.URL, Selection{Query: "SELECT 1 / (5000 - n) FROM generate_series(1, 9999) n"})
		require.ErrorContains(t, err, "division by zero")
	})
	t.Run("a wrong password is not shown", func(t *testing.T) {
		_, err := Read(t.Context(), strings.Replace(server.URL, postgrestest.Password, "hunter2", 1), Selection{Table: "people"})
		require.ErrorContains(t, err, "password authentication failed")
		require.NotContains(t, err.Error(), "hunter2")
	})
}

// testReadingAndWriting checks what must hold for every database system.
func testReadingAndWriting(t *testing.T, f fixture) {
	f.exec(`CREATE TABLE people (id int, name text); INSERT INTO people VALUES (1, 'Ida'), (2, 'Tom')`)
	people := grid{{"id", "name"}, {"1", "Ida"}, {"2", "Tom"}}

	t.Run("query", func(t *testing.T) {
		require.Equal(t, grid{{"who"}, {"Tom"}, {"Ida"}}, readGrid(t, f.location, Selection{Query: "SELECT name AS who FROM people ORDER BY id DESC;"}))
		require.Equal(t, people[:1], readGrid(t, f.location, Selection{Query: "SELECT * FROM people WHERE id > 5 -- none"}))
		joined := readGrid(t, f.location, Selection{Query: "SELECT a.name, b.name FROM people a, people b WHERE a.id < b.id"})
		require.Equal(t, []string{"Ida", "Tom"}, joined[1])
	})
	t.Run("a query cannot write", func(t *testing.T) {
		for _, query := range []string{"DELETE FROM people RETURNING *", "SELECT 1; COMMIT; DELETE FROM people"} {
			_, err := Read(t.Context(), f.location, Selection{Query: query})
			require.Error(t, err)
		}
		require.Equal(t, people, readGrid(t, f.location, Selection{Table: "people"}))
	})
	t.Run("errors list the tables", func(t *testing.T) {
		for _, s := range []Selection{{}, {Table: "peple"}} {
			_, err := Read(t.Context(), f.location, s)
			require.Regexp(t, "its tables are .*people", err)
		}
	})
	t.Run("a foreign table is not replaced", func(t *testing.T) {
		require.ErrorIs(t, writeGrid(t.Context(), f.location, "people", table.Strings("a"), nil), errForeignTable)

		w, err := NewWriter(t.Context(), f.location, "late")
		require.NoError(t, err)
		defer w.Discard()
		f.exec(`CREATE TABLE late (a text)`)
		require.ErrorIs(t, w.Start(table.Strings("a")), errForeignTable)
		require.Equal(t, people, readGrid(t, f.location, Selection{Table: "people"}))
	})
	t.Run("replacement is atomic", func(t *testing.T) {
		const tableName = `Odd "name"; --`
		columns := []table.Column{
			{Name: `a"); DROP TABLE people; --`}, {Name: "select", Type: table.Integer}, {Name: "x", Type: table.Real}, {Name: "d", Type: table.Decimal},
		}
		expected := grid{{columns[0].Name, "select", "x", "d"}}
		for i := range maxBatchRows + 1 {
			expected = append(expected, []string{"'\\N\t\n é", strconv.Itoa(i), "0.25", "12345678901234567890.10"})
		}
		for _, initial := range [][]table.Column{table.Strings("other"), columns} {
			require.NoError(t, writeGrid(t.Context(), f.location, tableName, initial, nil))
			require.NoError(t, writeGrid(t.Context(), f.location, tableName, columns, expected[1:]))
		}
		require.Equal(t, expected, readGrid(t, f.location, Selection{Table: tableName}))

		for _, columns := range [][]table.Column{columns, columns[:2]} {
			rows := slices.Repeat(grid{[]string{"new", "1", "", ""}[:len(columns)]}, maxBatchRows+1)
			rows[maxBatchRows] = []string{"new", "not a number", "", ""}[:len(columns)]
			require.ErrorContains(t, writeGrid(t.Context(), f.location, tableName, columns, rows), "column select")
			require.Equal(t, expected, readGrid(t, f.location, Selection{Table: tableName}))
		}
	})
}

func TestPasswordsAreRedacted(t *testing.T) {
	for location, expected := range map[string]string{
		"postgres://ann:hunter2@db:5432/crm":              "postgres://ann:xxxxx@db:5432/crm",
		"postgresql://db/crm?password=hunter2@x&user=ann": "postgresql://db/crm?password=xxxxx&user=ann",
		"postgres://db:5432/crm?user=ann@corp":            "postgres://db:5432/crm?user=ann@corp",
		"postgres://ann@db/crm":                           "postgres://ann@db/crm",
		"postgres://":                                     "postgres://",
		"a:b@c.db":                                        "a:b@c.db",
	} {
		require.Equal(t, expected, Redact(location))
	}
	for _, password := range []string{"12/hunter2", "x@hunter2", "x#hunter2", "x?hunter2", "%zzhunter2", "x?y=hunter2"} {
		location := "postgres://ann:" + password + "@db/crm"
		require.Equal(t, "postgres://ann:xxxxx@db/crm", Redact(location))
		_, err := parseURL(location)
		require.ErrorIs(t, err, errInvalidURL)
	}
	_, err := parseURL("postgres://db/crm?sslmode=maybe&password=hunter2")
	require.ErrorContains(t, err, "sslmode")
	require.NotContains(t, err.Error(), "hunter2")
}
