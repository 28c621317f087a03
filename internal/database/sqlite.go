package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	_ "modernc.org/sqlite" // registers the driver

	"github.com/erdb/erdb/internal/table"
)

// A Decimal is stored as text, because SQLite's NUMERIC would round it.
var sqliteTypeNames = map[table.Type]string{
	table.String: "TEXT", table.Integer: "INTEGER", table.Real: "REAL", table.Decimal: "TEXT", table.Boolean: "INTEGER",
}

const sqliteOwnerComment = "/* " + ownerComment + " */"

type sqliteConnection struct {
	path   string
	isNew  bool // opening the connection created the file
	db     *sql.DB
	tx     *sql.Tx
	insert *sql.Stmt
}

func openSQLite(ctx context.Context, path string, writable bool) (connection, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	parameters := url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(30000)"}}
	if writable {
		parameters.Set("mode", "rwc")
		parameters.Set("_txlock", "immediate")
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: parameters.Encode()}
	_, err = os.Lstat(path)
	s := &sqliteConnection{path: path, isNew: writable && errors.Is(err, fs.ErrNotExist)}
	if s.db, err = sql.Open("sqlite", uri.String()); err != nil {
		return nil, err
	}
	if err := s.db.PingContext(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *sqliteConnection) name() string {
	stem, _, _ := table.SplitName(s.path)
	return stem
}

// close also removes a file that it created and that is still empty.
func (s *sqliteConnection) close() {
	// A commit has already succeeded, or there is an earlier error to report.
	if s.tx != nil {
		_ = s.tx.Rollback()
	}
	_ = s.db.Close()
	if info, err := os.Stat(s.path); s.isNew && err == nil && info.Size() == 0 {
		_ = os.Remove(s.path)
	}
}

func (s *sqliteConnection) quoteTable(name string) string { return quoteIdentifier(name) }

func (s *sqliteConnection) listTables(ctx context.Context) (names []string, err error) {
	err = s.scanRows(ctx, `SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name`, 1,
		func(values []any) error {
			names = append(names, fmt.Sprint(values[0]))
			return nil
		})
	return names, err
}

func (s *sqliteConnection) scanRows(ctx context.Context, query string, columnCount int, visit func(values []any) error) error {
	rows, err := s.db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	values, pointers := make([]any, columnCount), make([]any, columnCount)
	for i := range values {
		pointers[i] = &values[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(pointers...); err == nil {
			err = visit(values)
		}
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

func (s *sqliteConnection) readQuery(ctx context.Context, query string, out *table.Collector) error {
	subquery := "(" + strings.TrimRight(query, "; \t\r\n") + "\n)"
	empty, err := s.db.QueryContext(ctx, "SELECT * FROM "+subquery+" LIMIT 0")
	if err != nil {
		return err
	}
	names, err := empty.Columns()
	if err := errors.Join(err, empty.Err(), empty.Close(), out.SetColumns(names)); err != nil {
		return err
	}
	// The driver parses, and so alters, the text of a column declared as a date or
	// time. A unary plus returns the same value without the declared type.
	expressions := make([]string, len(names))
	for i, name := range names {
		expressions[i] = "+" + quoteIdentifier(name)
	}
	return s.scanRows(ctx, "SELECT "+strings.Join(expressions, ", ")+" FROM "+subquery, len(names), func(values []any) error {
		for i, value := range values {
			if err := addSQLiteValue(out, i, value); err != nil {
				return err
			}
		}
		return out.EndRow()
	})
}

func addSQLiteValue(out *table.Collector, column int, value any) error {
	switch value := value.(type) {
	case nil:
		out.AddNull(column)
		return nil
	case int64:
		return out.Add(column, table.Integer, strconv.AppendInt(nil, value, 10))
	case float64:
		return out.Add(column, table.Real, table.AppendNumber(nil, value, 64))
	case string:
		return out.Add(column, table.String, []byte(value))
	case []byte:
		return out.Add(column, table.String, table.AppendBinary(nil, value))
	}
	return fmt.Errorf("column %d has a value of the unexpected type %T", column+1, value)
}

// findOwnedSchema returns the statement that created a table, or "" if the table does not exist.
func (s *sqliteConnection) findOwnedSchema(ctx context.Context, tableName string) (statement string, err error) {
	queryRow := s.db.QueryRowContext
	if s.tx != nil {
		queryRow = s.tx.QueryRowContext
	}
	err = queryRow(ctx, `SELECT coalesce(sql, '') FROM sqlite_schema WHERE name = ? COLLATE NOCASE AND type != 'trigger'`, tableName).Scan(&statement)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return "", nil
	case err == nil && !strings.Contains(statement, sqliteOwnerComment):
		return "", errForeignTable
	}
	return statement, err
}

func (s *sqliteConnection) checkOwner(ctx context.Context, tableName string) error {
	_, err := s.findOwnedSchema(ctx, tableName)
	return err
}

func (s *sqliteConnection) beginReplace(ctx context.Context, tableName string, columns []table.Column) (err error) {
	// Without cancellation the rollback is close's, and is complete when close returns.
	if s.tx, err = s.db.BeginTx(context.WithoutCancel(ctx), nil); err != nil {
		return err
	}
	existing, err := s.findOwnedSchema(ctx, tableName)
	if err != nil {
		return err
	}
	quoted := quoteIdentifier(tableName)
	create := "CREATE TABLE " + quoted + " (" + sqliteOwnerComment + " " + defineColumns(columns, sqliteTypeNames) + ")"
	statements := []string{"DROP TABLE IF EXISTS " + quoted, create}
	if existing == create { // keeps the table's indexes
		statements = []string{"DELETE FROM " + quoted}
	}
	for _, statement := range statements {
		if _, err := s.tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	s.insert, err = s.tx.PrepareContext(ctx, "INSERT INTO "+quoted+" VALUES (?"+strings.Repeat(", ?", len(columns)-1)+")")
	return err
}

func (s *sqliteConnection) insertRows(ctx context.Context, rows [][]any) error {
	for _, row := range rows {
		// The driver starts a goroutine for each call with a cancellable context.
		if _, err := s.insert.ExecContext(context.WithoutCancel(ctx), row...); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *sqliteConnection) commit(context.Context) error { return s.tx.Commit() }
