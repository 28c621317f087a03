package database

import (
	"context"
	"fmt"
	"strconv"

	"github.com/erdb/erdb/internal/table"
)

// A Writer inserts its buffered rows once they reach either limit.
const (
	maxBatchRows  = 4096
	maxBatchBytes = 4 << 20
)

// A Writer replaces the rows of one table in one transaction. Call Start, Write
// for each row, and Close, with Discard deferred.
type Writer struct {
	Name string // of the table and its database, for messages

	ctx        context.Context
	conn       connection // nil once closed
	location   string
	tableName  string
	columns    []table.Column
	batch      [][]any
	batchBytes int
}

// NewWriter checks that tableName may be written. It holds no connection until
// Start, which may be hours later.
func NewWriter(ctx context.Context, location, tableName string) (*Writer, error) {
	w := &Writer{Name: describeTable(location, tableName), ctx: ctx, location: location, tableName: tableName}
	conn, err := connect(ctx, location, true)
	if err == nil {
		err = conn.checkOwner(ctx, tableName)
		conn.close()
	}
	if err != nil {
		return nil, w.wrap(err)
	}
	return w, nil
}

func (w *Writer) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", w.Name, err)
}

// Start begins the transaction.
func (w *Writer) Start(columns []table.Column) error {
	conn, err := connect(w.ctx, w.location, true)
	if err != nil {
		return w.wrap(err)
	}
	w.conn, w.columns = conn, columns
	return w.wrap(conn.beginReplace(w.ctx, w.tableName, columns))
}

// Write adds a row, with NULL for each blank value. It does not keep the slice.
func (w *Writer) Write(values []string) (err error) {
	row := make([]any, len(values))
	for i, text := range values {
		if row[i], err = convertValue(text, w.columns[i].Type); err != nil {
			return w.wrap(fmt.Errorf("column %s: %w", w.columns[i].Name, err))
		}
		w.batchBytes += len(text) + 16
	}
	if w.batch = append(w.batch, row); len(w.batch) < maxBatchRows && w.batchBytes < maxBatchBytes {
		return nil
	}
	return w.flush()
}

func convertValue(text string, t table.Type) (any, error) {
	switch {
	case text == "":
		return nil, nil
	case t == table.Integer:
		return strconv.ParseInt(text, 10, 64)
	case t == table.Real:
		return strconv.ParseFloat(text, 64)
	case t == table.Boolean:
		return strconv.ParseBool(text)
	}
	return text, nil
}

func (w *Writer) flush() error {
	err := w.conn.insertRows(w.ctx, w.batch)
	w.batch, w.batchBytes = w.batch[:0], 0
	return w.wrap(err)
}

// Close commits the transaction and disconnects.
func (w *Writer) Close() error {
	defer w.Discard()
	if err := w.flush(); err != nil {
		return err
	}
	return w.wrap(w.conn.commit(w.ctx))
}

// Discard rolls the transaction back and disconnects. After Close it does nothing.
func (w *Writer) Discard() {
	if w.conn != nil {
		w.conn.close()
		w.conn = nil
	}
}
