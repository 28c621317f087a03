// Package table reads and writes the files that people keep records in: CSV
// and its dialects, plain lines, JSON, Parquet and XLSX, gzipped or not.
//
// Every value is text and is handed on as it stands in the file. A file that
// could be read in two ways gives an *Error that names the option that
// settles it.
package table

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
)

// Limits on what is read.
const (
	// MaxRowBytes bounds the text of one row.
	MaxRowBytes = 16 << 20
	// MaxColumns bounds the width of a table. It is the width of a worksheet.
	MaxColumns = 16384
)

// Options settle what a file leaves open. The zero value infers everything
// but a legacy encoding.
type Options struct {
	Format          Format    // "" goes by the file's first bytes and its name
	Delimiter       byte      // 0 infers it
	Encoding        string    // of text without a byte-order mark; "" is UTF-8
	Sheet           string    // the worksheet to read
	HeaderRow       int       // the line that names the columns; 0 infers it
	NoHeader        bool      // the first row is data
	TrustHeader     bool      // do not refuse a header that looks like a record
	Ragged          bool      // rows may be shorter than the header
	LiteralQuotes   bool      // a quote in delimited text is an ordinary character
	KeepApostrophes bool      // do not undo the formula guard of delimited text
	Stdin           io.Reader // what the path "-" reads
}

// A Row is one record of a table.
type Row struct {
	// Line is where the row starts, from 1: a line of text, a row of a
	// worksheet or the position of a Parquet row.
	Line int
	// Values has one entry for each column. The slice is reused for the next
	// row. The strings stay valid, but share memory with neighbouring rows, so
	// clone those that must outlive the rest.
	Values []string
}

// A Table is an open input. It can be read any number of times.
type Table struct {
	Name    string   // for messages
	Source  string   // the default source of its records: a file's base name
	Format  Format   // as read
	Columns []string // non-empty and distinct under Key
	Notes   []string // what was assumed or passed over, for a summary

	content *content  // nil for a directory or a database
	decoded *rowSpool // set for the formats that are decoded only once
	sheet   string
	parts   []partStart   // of a directory
	stats   []columnStats // by column; nil if the format has no types
	rows    iter.Seq2[Row, error]
}

// ErrEmpty is the cause of the error for an input that has no columns.
var ErrEmpty = errors.New("it is empty")

// Open opens the file or the directory of Parquet files at path, or standard input if path is "-".
func Open(ctx context.Context, path string, o Options) (*Table, error) {
	t := &Table{Name: path}
	if path == "-" {
		t.Name = "standard input"
	}
	t.Source = filepath.Base(t.Name)
	if err := t.open(ctx, path, o); err != nil {
		return nil, errors.Join(t.locate(err), t.Close())
	}
	return t, nil
}

func (t *Table) open(ctx context.Context, path string, o Options) (err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() && path != "-" {
		return t.openParquetDirectory(ctx, path)
	}
	if t.content, err = openContent(ctx, path, o.Stdin); err != nil {
		return err
	}
	text, err := newTextSource(t.content, o.Encoding)
	if err != nil {
		return err
	}
	if t.Format, err = inputFormat(path, t.content, text, o); err != nil {
		return err
	}
	switch t.Format {
	case Text:
		return t.openLines(text)
	case JSON, JSONLines:
		return t.openJSON(ctx, text)
	case Parquet:
		return t.openParquet(ctx)
	case XLSX:
		return t.openXLSX(ctx, o)
	default:
		return t.openDelimited(text, o)
	}
}

// Rows yields the rows from the first, leaving out those that are all blank.
// It ends at the first error.
func (t *Table) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for row, err := range t.rows {
			if err != nil {
				yield(Row{}, t.locate(err))
				return
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

// mapRows replaces the values of each row with what transform returns.
func mapRows(rows iter.Seq2[Row, error], transform func([]string) []string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for row, err := range rows {
			if err == nil {
				row.Values = transform(row.Values)
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// Place names a row's position in the format's own words: "line 7" or "row 7".
func (t *Table) Place(line int) string {
	for _, part := range slices.Backward(t.parts) {
		if part.line <= line {
			return fmt.Sprintf("row %d of %s", line-part.line+1, part.name)
		}
	}
	if t.Format == XLSX || t.Format == Parquet || t.Format == Database {
		return fmt.Sprintf("row %d", line)
	}
	return fmt.Sprintf("line %d", line)
}

// Digest identifies the table's content in 12 hexadecimal digits, whatever
// the file is called and whether or not it is gzipped.
func (t *Table) Digest() (string, error) {
	h := sha256.New()
	var source io.Reader
	if t.content != nil {
		source = t.content.reader()
	} else {
		source = io.NewSectionReader(t.decoded.file, 0, t.decoded.size)
	}
	if _, err := io.Copy(h, source); err != nil {
		return "", t.locate(err)
	}
	h.Write([]byte(t.sheet))
	return hex.EncodeToString(h.Sum(nil)[:6]), nil
}

// Close releases the file and removes any temporary copy.
func (t *Table) Close() error {
	var errs []error
	if t.content != nil {
		errs = append(errs, t.content.Close())
	}
	if t.decoded != nil {
		errs = append(errs, t.decoded.file.Close())
	}
	return errors.Join(errs...)
}

func (t *Table) notef(format string, args ...any) {
	t.Notes = append(t.Notes, t.Name+": "+fmt.Sprintf(format, args...))
}

// An Error says what is wrong with an input, and where.
type Error struct {
	File  string
	Place string // "line 7", or "" for the file as a whole
	Err   error
}

func (e *Error) Error() string {
	if e.Place == "" {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s, %s: %v", e.File, e.Place, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an *Error about the row that starts at line.
func (t *Table) Errorf(line int, format string, args ...any) error {
	return t.locate(errorAt(line, format, args...))
}

// lineError is a fault that a decoder found, before it is given a file name.
type lineError struct {
	line int
	error
}

func errorAt(line int, format string, args ...any) error {
	return lineError{line, fmt.Errorf(format, args...)}
}

func (t *Table) locate(err error) error {
	if at, ok := errors.AsType[lineError](err); ok {
		return &Error{File: t.Name, Place: t.Place(at.line), Err: at.error}
	}
	return &Error{File: t.Name, Err: err}
}
