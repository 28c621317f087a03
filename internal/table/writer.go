package table

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
)

// WriteOptions say how a table is written.
type WriteOptions struct {
	Format   Format
	Gzip     bool
	Raw      bool // do not guard cells that a spreadsheet would run
	Terminal bool // escape control characters, and under Aligned leave out columns that do not fit
	Width    int  // of the terminal, to which Aligned cuts long cells; 0 cuts none
}

// OutputOptions returns the format that a file's name asks for, CSV by default.
func OutputOptions(path string) (WriteOptions, error) {
	_, extension, gzipped := SplitName(path)
	if slices.Contains([]string{"xls", "xlsm", "xlsb", "ods", "numbers", "zip", "zst", "bz2", "xz"}, extension) {
		return WriteOptions{}, fmt.Errorf("%s: .%s files cannot be written; use .csv, .tsv, .jsonl, .json, .parquet or .xlsx", path, extension)
	}
	f, ok := ParseFormat(extension)
	if !ok || f == Text {
		f = CSV
	}
	return WriteOptions{Format: f, Gzip: gzipped}, nil
}

// An encoder writes the rows of one format.
type encoder interface {
	write(values []string) error
	// end completes the output if asked to, and releases what the encoder holds.
	end(complete bool) error
}

// A Writer writes a table.
type Writer struct {
	encoder  encoder
	buffer   *bufio.Writer
	gzip     *gzip.Writer
	guarded  int
	pictured int
	ended    bool
}

// NewWriter starts a table on out. Column names must be distinct.
func NewWriter(out io.Writer, columns []Column, o WriteOptions) (w *Writer, err error) {
	w = &Writer{}
	if o.Gzip {
		w.gzip = gzip.NewWriter(out)
		out = w.gzip
	}
	w.buffer = bufio.NewWriterSize(out, blockSize)
	switch o.Format {
	case JSON, JSONLines:
		w.encoder = newJSONEncoder(w.buffer, columns, o)
	case Parquet:
		w.encoder = newParquetEncoder(w.buffer, columns)
	case XLSX:
		w.encoder, err = newXLSXEncoder(w.buffer, columns, &w.pictured)
	case Aligned:
		w.encoder = newAlignedEncoder(w.buffer, columns, o)
	default:
		w.encoder = newDelimitedEncoder(w.buffer, o, &w.guarded)
		err = w.Write(columnNames(columns))
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Write adds a row with one value for each column. It does not keep the slice.
func (w *Writer) Write(values []string) error { return w.encoder.write(values) }

// Guarded returns how many cells were prefixed with an apostrophe so that a
// spreadsheet would not run them.
func (w *Writer) Guarded() int { return w.guarded }

// Pictured returns how many cells of a worksheet had control characters
// replaced by their symbols, such as ␀.
func (w *Writer) Pictured() int { return w.pictured }

// Close completes the table. It does not close the underlying writer.
func (w *Writer) Close() error {
	w.ended = true
	err := w.encoder.end(true)
	if err == nil {
		err = w.buffer.Flush()
	}
	if err == nil && w.gzip != nil {
		err = w.gzip.Close()
	}
	return err
}

// Discard gives up an incomplete table. After Close it does nothing.
func (w *Writer) Discard() {
	if !w.ended {
		w.ended = true
		_ = w.encoder.end(false) // the failure that led here is the one to report
	}
}
