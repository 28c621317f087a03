// Package database reads tables from SQLite and PostgreSQL, and writes results to them.
//
// A database is addressed by a location: the path of a SQLite file, or a postgres:// URL.
package database

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/table"
)

// ownerComment marks the tables that this package created, which are the only ones that it replaces.
const ownerComment = "Written by erdb, which may replace this table"

var errForeignTable = errors.New("it exists and erdb did not create it, so it is left unchanged; choose another --output-table")

// A connection is the part of reading and writing that differs between database systems.
type connection interface {
	// name is the database's name, without its host or directory.
	name() string
	listTables(ctx context.Context) ([]string, error)
	quoteTable(name string) string
	// readQuery runs query without write access.
	readQuery(ctx context.Context, query string, rows *table.Collector) error
	// checkOwner returns errForeignTable if tableName exists and lacks ownerComment.
	checkOwner(ctx context.Context, tableName string) error
	// beginReplace starts a transaction in which tableName is empty and has columns.
	beginReplace(ctx context.Context, tableName string, columns []table.Column) error
	insertRows(ctx context.Context, rows [][]any) error
	commit(ctx context.Context) error
	// close rolls back a transaction that was not committed.
	close()
}

func connect(ctx context.Context, location string, writable bool) (connection, error) {
	if IsURL(location) {
		return connectPostgres(ctx, location)
	}
	return openSQLite(ctx, location, writable)
}

// IsLocation reports whether path is a PostgreSQL URL or an existing SQLite file.
func IsLocation(path string) bool {
	if IsURL(path) {
		return true
	}
	// Reading from a pipe would consume its data.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close() //nolint:errcheck // only read
	header := make([]byte, len(table.SQLiteSignature))
	_, err = f.ReadAt(header, 0)
	return err == nil && string(header) == table.SQLiteSignature
}

// A Selection is a table or view, or else a query. The zero value selects a database's only table.
type Selection struct{ Table, Query string }

// Read copies one consistent snapshot of a selection to a temporary file, and disconnects.
func Read(ctx context.Context, location string, s Selection) (*table.Table, error) {
	name := Redact(location)
	conn, err := connect(ctx, location, false)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer conn.close()
	if s == (Selection{}) {
		names, err := conn.listTables(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if len(names) != 1 {
			return nil, fmt.Errorf("%s: add --table NAME or --query SQL; %s", name, describeTables(names))
		}
		s.Table = names[0]
	}
	source := conn.name()
	if s.Query == "" {
		s.Query, name, source = "SELECT * FROM "+conn.quoteTable(s.Table), describeTable(location, s.Table), source+"."+s.Table
	}
	t, err := table.Collect(ctx, name, func(rows *table.Collector) error { return conn.readQuery(ctx, s.Query, rows) })
	if err != nil {
		if names, listErr := conn.listTables(ctx); listErr == nil && s.Table != "" && !slices.Contains(names, s.Table) {
			err = fmt.Errorf("%w; %s", err, describeTables(names))
		}
		return nil, err
	}
	t.Source = source
	return t, nil
}

func describeTable(location, tableName string) string {
	return fmt.Sprintf("table %q of %s", tableName, Redact(location))
}

func describeTables(names []string) string {
	const maxListed = 20
	switch {
	case len(names) == 0:
		return "the database has no tables"
	case len(names) > maxListed:
		names = append(names[:maxListed:maxListed], "...")
	}
	return "its tables are " + strings.Join(names, ", ")
}

func quoteIdentifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// defineColumns returns the column definitions of a CREATE TABLE statement.
func defineColumns(columns []table.Column, typeNames map[table.Type]string) string {
	definitions := make([]string, len(columns))
	for i, c := range columns {
		definitions[i] = quoteIdentifier(c.Name) + " " + typeNames[c.Type]
	}
	return strings.Join(definitions, ", ")
}
