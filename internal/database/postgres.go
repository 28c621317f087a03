package database

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/erdb/erdb/internal/table"
)

const (
	defaultConnectTimeout = 30 * time.Second
	maxIdentifierBytes    = 63 // PostgreSQL truncates longer ones
)

var postgresTypeNames = map[table.Type]string{
	table.String: "text", table.Integer: "bigint", table.Real: "double precision", table.Decimal: "numeric", table.Boolean: "boolean",
}

type postgresConnection struct {
	conn    *pgx.Conn
	tx      pgx.Tx
	target  pgx.Identifier
	columns []string // of target
}

func connectPostgres(ctx context.Context, location string) (connection, error) {
	config, err := parseURL(location)
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, defaultConnectTimeout)
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // prepares no named statement, which a connection pooler may lose
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "ercli")
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return &postgresConnection{conn: conn}, nil
}

func (p *postgresConnection) name() string {
	return cmp.Or(p.conn.Config().Database, p.conn.Config().User)
}

func (p *postgresConnection) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = p.conn.Close(ctx) // the server rolls back when the connection ends, however it ends
}

// splitTableName splits TABLE or SCHEMA.TABLE.
func splitTableName(name string) pgx.Identifier { return strings.SplitN(name, ".", 2) }

func (p *postgresConnection) quoteTable(name string) string { return splitTableName(name).Sanitize() }

func (p *postgresConnection) listTables(ctx context.Context) ([]string, error) {
	rows, _ := p.conn.Query(ctx, `
		SELECT CASE WHEN pg_table_is_visible(c.oid) AND strpos(relname, '.') = 0 THEN '' ELSE nspname || '.' END || relname
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)' ORDER BY 1`)
	return pgx.CollectRows(rows, pgx.RowTo[string]) // returns the error of Query too
}

func (p *postgresConnection) readQuery(ctx context.Context, query string, out *table.Collector) error {
	tx, err := p.conn.BeginTx(ctx, pgx.TxOptions{AccessMode: pgx.ReadOnly})
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx) //nolint:errcheck // nothing was written
	// Values arrive as text, whose form these settings fix.
	if _, err := tx.Exec(ctx, `SELECT set_config('DateStyle', 'ISO', true), set_config('TimeZone', 'UTC', true),
		set_config('IntervalStyle', 'iso_8601', true), set_config('bytea_output', 'hex', true), set_config('extra_float_digits', '3', true)`); err != nil {
		return err
	}
	rows, err := tx.Query(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	fields := rows.FieldDescriptions()
	names, isArray := make([]string, len(fields)), make([]bool, len(fields))
	for i, field := range fields {
		names[i] = field.Name
		if t, ok := p.conn.TypeMap().TypeForOID(field.DataTypeOID); ok {
			_, isArray[i] = t.Codec.(*pgtype.ArrayCodec)
		}
	}
	if err := out.SetColumns(names); err != nil {
		rows.Close()
		return cmp.Or(rows.Err(), err)
	}
	for rows.Next() {
		for i, text := range rows.RawValues() {
			switch {
			case text == nil:
				out.AddNull(i)
			case isArray[i]:
				err = p.addArray(out, i, text)
			default:
				valueType, converted := convertPostgresText(fields[i].DataTypeOID, text)
				err = out.Add(i, valueType, converted)
			}
			if err != nil {
				return err
			}
		}
		if err := out.EndRow(); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (p *postgresConnection) addArray(out *table.Collector, column int, text []byte) error {
	var items pgtype.FlatArray[pgtype.Text]
	err := p.conn.TypeMap().Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, text, &items)
	for i := 0; i < len(items) && err == nil; i++ {
		err = out.Add(column, table.String, []byte(items[i].String))
	}
	return err
}

// convertPostgresText converts PostgreSQL's text for a value to the text that a Parquet file would give.
func convertPostgresText(oid uint32, text []byte) (table.Type, []byte) {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return table.Integer, text
	case pgtype.BoolOID:
		return table.Boolean, strconv.AppendBool(nil, string(text) == "t")
	case pgtype.Float4OID, pgtype.Float8OID:
		if f, err := strconv.ParseFloat(string(text), 64); err == nil {
			return table.Real, table.AppendNumber(nil, f, 64)
		}
	case pgtype.NumericOID:
		return table.Decimal, bytes.TrimSuffix(text, []byte("NaN"))
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		text = bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("+00")), []byte(" 00:00:00"))
	case pgtype.BPCharOID:
		text = bytes.TrimRight(text, " ")
	case pgtype.ByteaOID:
		if value, err := hex.AppendDecode(nil, bytes.TrimPrefix(text, []byte(`\x`))); err == nil {
			text = table.AppendBinary(nil, value)
		}
	}
	return table.String, text
}

// findOwnedColumns returns the definitions of a table's columns, or nil if the table does not exist.
func (p *postgresConnection) findOwnedColumns(ctx context.Context, tableName string) (definitions *string, err error) {
	var comment *string
	err = p.conn.QueryRow(ctx, `
		SELECT obj_description(oid, 'pg_class'), coalesce((
			SELECT string_agg('"' || replace(attname, '"', '""') || '" ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
			FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped), '')
		FROM pg_class c WHERE oid = to_regclass($1)`, p.quoteTable(tableName)).Scan(&comment, &definitions)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, nil
	case err == nil && (comment == nil || *comment != ownerComment):
		return nil, errForeignTable
	}
	return definitions, err
}

func (p *postgresConnection) checkOwner(ctx context.Context, tableName string) error {
	_, err := p.findOwnedColumns(ctx, tableName)
	return err
}

func (p *postgresConnection) beginReplace(ctx context.Context, tableName string, columns []table.Column) (err error) {
	p.target = splitTableName(tableName)
	for _, c := range columns {
		p.columns = append(p.columns, c.Name)
	}
	for _, name := range slices.Concat(p.target, p.columns) {
		if len(name) > maxIdentifierBytes {
			return fmt.Errorf("the name %q is longer than PostgreSQL's limit of %d bytes; shorten a column's with --map", name, maxIdentifierBytes)
		}
	}
	if p.tx, err = p.conn.Begin(ctx); err != nil {
		return err
	}
	existing, err := p.findOwnedColumns(ctx, tableName)
	if err != nil {
		return err
	}
	quoted, definitions := p.target.Sanitize(), defineColumns(columns, postgresTypeNames)
	statements := []string{"CREATE TABLE " + quoted + " (" + definitions + ")", "COMMENT ON TABLE " + quoted + " IS '" + ownerComment + "'"}
	switch {
	case existing == nil:
	case *existing == definitions: // keeps the table's grants, indexes and views
		statements = []string{"TRUNCATE ONLY " + quoted}
	default:
		statements = slices.Insert(statements, 0, "DROP TABLE "+quoted)
	}
	for _, statement := range statements {
		if _, err := p.tx.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (p *postgresConnection) insertRows(ctx context.Context, rows [][]any) error {
	_, err := p.tx.CopyFrom(ctx, p.target, p.columns, pgx.CopyFromRows(rows))
	return err
}

func (p *postgresConnection) commit(ctx context.Context) error { return p.tx.Commit(ctx) }
