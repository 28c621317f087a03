package table

import (
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
)

// orderedGroup is a schema whose fields keep the order of the table's
// columns, where parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

type parquetEncoder struct {
	w       *parquet.GenericWriter[any]
	columns []Column
	codecs  []valueCodec
	blanks  []parquet.Value // what a blank is written as, by column
	rows    []parquet.Row
	values  []parquet.Value
}

func chooseParquetType(c Column) parquet.Type {
	switch {
	case c.parquetType != nil:
		return c.parquetType
	case c.Type == Integer:
		return parquet.Int(64).Type()
	case c.Type == Real:
		return parquet.DoubleType
	case c.Type == Boolean:
		return parquet.BooleanType
	}
	return parquet.String().Type()
}

func newParquetEncoder(out io.Writer, columns []Column) *parquetEncoder {
	e := &parquetEncoder{columns: columns, blanks: make([]parquet.Value, len(columns))}
	root := orderedGroup{Group: parquet.Group{}}
	for i, c := range columns {
		columnType := chooseParquetType(c)
		if c.Type == String && !c.Nullable && columnType.Kind() == parquet.ByteArray {
			e.blanks[i] = parquet.ByteArrayValue([]byte{})
		}
		e.codecs = append(e.codecs, newValueCodec(columnType))
		root.Group[c.Name] = parquet.Optional(parquet.Leaf(columnType))
		root.fields = append(root.fields, parquet.Group{c.Name: root.Group[c.Name]}.Fields()...)
	}
	e.w = parquet.NewGenericWriter[any](out, parquet.NewSchema("records", root), parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1<<17))
	return e
}

func (e *parquetEncoder) write(values []string) (err error) {
	start := len(e.values)
	for i, text := range values {
		v := e.blanks[i]
		if text != "" {
			if v, err = e.codecs[i].parse(text); err != nil {
				return fmt.Errorf("column %s: %w", e.columns[i].Name, err)
			}
		}
		definitionLevel := 1
		if v.IsNull() {
			definitionLevel = 0
		}
		e.values = append(e.values, v.Level(0, definitionLevel, i))
	}
	if e.rows = append(e.rows, e.values[start:]); len(e.rows) < 256 {
		return nil
	}
	return e.flush()
}

func (e *parquetEncoder) flush() error {
	_, err := e.w.WriteRows(e.rows)
	e.rows, e.values = e.rows[:0], e.values[:0]
	return err
}

func (e *parquetEncoder) end(complete bool) error {
	if !complete {
		return nil
	}
	if err := e.flush(); err != nil {
		return err
	}
	return e.w.Close()
}
