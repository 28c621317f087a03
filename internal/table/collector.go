package table

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"
)

// A Collector receives the rows of a table that is not a file, such as a query's result.
type Collector struct {
	table *Table
	line  int
}

// Collect returns a table of the rows that produce gives to its Collector,
// spooled to a temporary file. name is for messages.
func Collect(ctx context.Context, name string, produce func(*Collector) error) (*Table, error) {
	t := &Table{Name: name, Format: Database}
	spool, err := t.startSpool(ctx)
	if err == nil {
		err = produce(&Collector{table: t, line: 1})
	}
	if err == nil {
		t.rows, err = spool.rows(len(t.Columns), 0), spool.flush()
	}
	if err != nil {
		return nil, errors.Join(t.locate(err), t.Close())
	}
	return t, nil
}

// SetColumns must be called once, before any row is added.
func (c *Collector) SetColumns(names []string) error {
	if len(names) == 0 || len(names) > MaxColumns {
		return fmt.Errorf("it has %d columns; 1 to %d can be read", len(names), MaxColumns)
	}
	c.table.setColumns(names)
	c.table.stats = make([]columnStats, len(names))
	return nil
}

// Add adds a value of type t to the current row. Several for one column are joined as a list.
func (c *Collector) Add(column int, t Type, text []byte) error {
	if !utf8.Valid(text) {
		return errorAt(c.line, "the value of %q is not valid UTF-8", c.table.Columns[column])
	}
	c.table.stats[column].observe(t, text)
	c.table.decoded.add(column, text)
	return nil
}

// AddNull records that the current row has a null in column.
func (c *Collector) AddNull(column int) { c.table.stats[column].hasNull = true }

// EndRow completes the current row.
func (c *Collector) EndRow() error {
	c.line++
	return c.table.decoded.endRow(c.line - 1)
}
