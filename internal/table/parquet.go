package table

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"

	"github.com/erdb/erdb/internal/base/textnorm"
)

// A parquetReader spools one or more Parquet files as one table, matching their columns by name.
type parquetReader struct {
	out      *rowSpool
	names    []string
	indexes  map[string]int // of names, by Key
	stats    []columnStats
	line     int
	fileSize int64 // of the files so far
}

// A parquetLeaf is a column of one file.
type parquetLeaf struct {
	index int // in the table
	codec valueCodec
	stats columnStats
}

func (t *Table) newParquetReader(ctx context.Context) (*parquetReader, error) {
	out, err := t.startSpool(ctx)
	return &parquetReader{out: out, indexes: map[string]int{}}, err
}

func (t *Table) openParquet(ctx context.Context) error {
	r, err := t.newParquetReader(ctx)
	if err == nil {
		err = r.readFile(t.content, nil)
	}
	if err != nil {
		return err
	}
	return r.finish(t)
}

func (r *parquetReader) finish(t *Table) error {
	t.Columns, t.stats, t.rows = r.names, r.stats, r.out.rows(len(r.names), 0)
	return r.out.flush()
}

// findOrAddColumn returns the index in the table of the column called name.
func (r *parquetReader) findOrAddColumn(name string) int {
	index, ok := r.indexes[textnorm.ColumnKey(name)]
	if !ok {
		index = len(r.names)
		r.indexes[textnorm.ColumnKey(name)], r.names, r.stats = index, append(r.names, name), append(r.stats, columnStats{})
	}
	return index
}

func (r *parquetReader) readFile(c *content, partitions []partition) (err error) {
	defer func() {
		// The library panics on some corrupt files.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("not a readable Parquet file: %v", cause)
		}
	}()
	r.fileSize += c.size
	r.out.limit = expandedLimit(r.fileSize)
	file, err := parquet.OpenFile(c.reader(), c.size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true),
		parquet.FileCompressionCodecs(emptyPageCodec{&parquet.Snappy}, emptyPageCodec{&parquet.Gzip}))
	if err != nil {
		return fmt.Errorf("not a readable Parquet file: %w", err)
	}
	names, leaves := listLeaves(file.Root())
	for i, name := range names {
		leaves[i].index = r.findOrAddColumn(name)
	}
	constants := map[int][]byte{}
	for _, p := range partitions {
		if p.column != "" && textnorm.FindColumn(names, p.column) < 0 {
			index := r.findOrAddColumn(p.column)
			constants[index] = []byte(p.value)
			r.stats[index].merge(columnStats{types: 1 << String})
		}
	}
	if len(names) == 0 || len(r.names) > MaxColumns {
		return fmt.Errorf("it has %d columns; 1 to %d can be read", len(r.names), MaxColumns)
	}
	for _, group := range file.RowGroups() {
		if err := r.readRowGroup(group, leaves, constants); err != nil {
			return err
		}
	}
	for _, leaf := range leaves {
		r.stats[leaf.index].merge(leaf.stats)
	}
	return nil
}

// listLeaves flattens a schema to columns with distinct dotted names.
func listLeaves(root *parquet.Column) (names []string, leaves []parquetLeaf) {
	var walk func(c *parquet.Column, path string)
	walk = func(c *parquet.Column, path string) {
		if c.Leaf() {
			names, leaves = append(names, path), append(leaves, newParquetLeaf(c))
		}
		for _, child := range c.Columns() {
			switch {
			case c != root && isListWrapper(c, child):
				walk(child, path)
			case path == "":
				walk(child, child.Name())
			default:
				walk(child, path+"."+child.Name())
			}
		}
	}
	walk(root, "")
	return Distinct(names), leaves
}

func newParquetLeaf(c *parquet.Column) parquetLeaf {
	leaf := parquetLeaf{codec: newValueCodec(c.Type())}
	if c.MaxRepetitionLevel() > 0 { // the items of a list are joined as text
		leaf.codec.textType, leaf.codec.parse = String, nil
	}
	if leaf.codec.parse != nil {
		leaf.stats = columnStats{types: 1 << leaf.codec.textType, parquetType: c.Type()}
	}
	return leaf
}

// isListWrapper reports whether child is one of the levels that Parquet puts
// between a list or map and its items.
func isListWrapper(parent, child *parquet.Column) bool {
	if len(parent.Columns()) != 1 {
		return false
	}
	name := child.Name()
	return child.Repeated() && (name == "list" || name == "key_value" || name == "array" || name == "bag") ||
		parent.Repeated() && (name == "element" || name == "item" || name == "array_element")
}

// readRowGroup spools the rows of group, each with the values in constants, by column index.
func (r *parquetReader) readRowGroup(group parquet.RowGroup, leaves []parquetLeaf, constants map[int][]byte) error {
	rows := group.Rows()
	defer rows.Close() //nolint:errcheck // only read
	batch := make([]parquet.Row, 128)
	var text []byte
	for lastLine := r.line + int(group.NumRows()); ; {
		n, readErr := rows.ReadRows(batch)
		for _, row := range batch[:n] {
			r.line++
			for _, v := range row {
				leaf := &leaves[v.Column()]
				if v.IsNull() {
					leaf.stats.hasNull = true
					continue
				}
				if text = leaf.codec.format(text[:0], v); !utf8.Valid(text) {
					return errorAt(r.line, "a text value is not valid UTF-8")
				}
				leaf.stats.observe(leaf.codec.textType, text)
				r.out.add(leaf.index, text)
			}
			for index, value := range constants {
				r.out.add(index, value)
			}
			if err := r.out.endRow(r.line); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) || n == 0 && readErr == nil {
			if r.line >= lastLine {
				return nil
			}
			readErr = fmt.Errorf("a row group ends before its %d rows", group.NumRows())
		}
		if readErr != nil {
			return errorAt(r.line+1, "not a readable Parquet file: %w", readErr)
		}
	}
}

// emptyPageCodec accepts zero bytes as the compressed form of zero bytes, which
// parquet-mr writes for a version 2 data page of nulls.
type emptyPageCodec struct{ compress.Codec }

// Decode decompresses src into dst, which the library sizes as the page header
// declares. It enforces that size only within its own codecs.
func (c emptyPageCodec) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	if c.CompressionCodec() == format.Gzip {
		r, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return nil, err
		}
		out := bytes.NewBuffer(dst[:0])
		_, err = out.ReadFrom(io.LimitReader(r, int64(len(dst))+1))
		return out.Bytes(), err
	}
	if size, err := snappy.DecodedLen(src); err == nil && size > len(dst) {
		return nil, fmt.Errorf("a page decompresses to %d bytes but declares %d", size, len(dst))
	}
	return c.Codec.Decode(dst, src)
}
