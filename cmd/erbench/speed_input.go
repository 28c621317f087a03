package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/bench/synth"
	tablefile "github.com/erdb/erdb/internal/table"
)

const (
	leastRecords = 100
	mostSpares   = 50_000
)

// bench is what the cases of one size share.
type bench struct {
	ctx   context.Context
	flags *speedFlags
	dir   string
	input speedInput
	truth []int32 // By row of the input; nil for a user's file.

	// spares are rows of the same table that the input leaves out.
	spares     [][]string
	sparesUsed int
	deleted    int             // Rows deleted from the shared store, from its end.
	built      map[string]bool // The shared stores that exist.
}

// speedInput is a CSV file whose ids are its row numbers, from 0.
type speedInput struct {
	path    string
	columns []string // Without the id.
	rows    int
}

// scratch is a folder that lasts for one case.
func (b *bench) scratch() string { return filepath.Join(b.dir, "scratch") }

func (b *bench) scratchPath(name string) string { return filepath.Join(b.scratch(), name) }

// calls is how many calls a latency case makes.
func (b *bench) calls() int { return min(b.flags.calls, b.input.rows/4) }

// batch is the size of a batch call, and of a small file.
func (b *bench) batch() int { return min(1000, b.input.rows) }

// key is the i-th of some keys scattered over the first half of the input,
// which is never deleted.
func (b *bench) key(i int) engine.Key {
	return engine.Key{ID: strconv.FormatUint(uint64(i)*2654435761%uint64(b.input.rows/2), 10)}
}

// doomed returns keys that are in the shared store, for the caller to delete.
func (b *bench) doomed(n int) []engine.Key {
	keys := make([]engine.Key, n)
	for i := range keys {
		b.deleted++
		keys[i].ID = strconv.Itoa(b.input.rows - b.deleted)
	}
	return keys
}

// fresh returns records with new ids. Their values repeat once the spares run out.
func (b *bench) fresh(n int) []engine.Record {
	records := make([]engine.Record, n)
	for i := range records {
		records[i] = b.spare(b.sparesUsed + i)
	}
	b.sparesUsed += n
	return records
}

func (b *bench) spare(i int) engine.Record {
	return recordOf("new-"+strconv.Itoa(i), b.input.columns, b.spares[i%len(b.spares)])
}

// queries returns records that no case has stored, unless the spares have run out.
func (b *bench) queries(n int) []engine.Record {
	records := make([]engine.Record, n)
	for i := range records {
		records[i] = b.spare(len(b.spares) - 1 - i%len(b.spares))
	}
	return records
}

func valuesOf(r engine.Record) []string {
	values := make([]string, len(r.Fields))
	for i, f := range r.Fields {
		values[i] = f.Value
	}
	return values
}

func textOf(r engine.Record) string { return strings.Join(valuesOf(r), " ") }

func (b *bench) prepareInput(size int) error {
	if b.flags.file != "" {
		return b.copyInput()
	}
	stream, err := synth.NewStream("people", size+min(max(size/4, 1000), mostSpares), b.flags.seed)
	if err != nil {
		return err
	}
	for i := size; i < stream.Len(); i++ {
		b.spares = append(b.spares, stream.Row(i).Values)
	}
	b.truth = make([]int32, size)
	b.input, err = b.writeInput(filepath.Join(b.dir, "input.csv"), stream.Columns, size, func(i int) (string, []string, error) {
		row := stream.Row(i)
		b.truth[i] = int32(row.Entity)
		return strconv.Itoa(i), row.Values, nil
	})
	return err
}

// copyInput renumbers the user's table, and keeps its last tenth as spares.
func (b *bench) copyInput() (err error) {
	t, err := tablefile.Open(b.ctx, b.flags.file, tablefile.Options{Stdin: os.Stdin})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	count := 0
	for _, err := range t.Rows() {
		if err != nil {
			return err
		}
		count++
	}
	id := textnorm.FindColumn(t.Columns, "id")
	withoutID := func(values []string) []string {
		if values = slices.Clone(values); id >= 0 {
			return slices.Delete(values, id, id+1)
		}
		return values
	}
	columns := withoutID(t.Columns)
	if count < leastRecords || len(columns) == 0 {
		return fmt.Errorf("%s is too small to time: it needs %d rows and a column besides the id", b.flags.file, leastRecords)
	}
	next, stop := iter.Pull2(t.Rows())
	defer stop()
	read := func(i int) (string, []string, error) {
		row, err, ok := next()
		if !ok {
			err = fmt.Errorf("%s shrank while it was read", b.flags.file)
		}
		if err != nil {
			return "", nil, err
		}
		return strconv.Itoa(i), withoutID(row.Values), nil
	}
	spares := min(count/10, mostSpares)
	b.input, err = b.writeInput(filepath.Join(b.dir, "input.csv"), columns, count-spares, read)
	for i := 0; i < spares && err == nil; i++ {
		var values []string
		_, values, err = read(i)
		b.spares = append(b.spares, values)
	}
	return err
}

func (b *bench) writeInput(path string, columns []string, rows int, row func(i int) (id string, values []string, err error)) (in speedInput, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return in, err
	}
	file, err := os.Create(path)
	if err != nil {
		return in, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	w := csv.NewWriter(file)
	if err := w.Write(append([]string{"id"}, columns...)); err != nil {
		return in, err
	}
	for i := range rows {
		id, values, err := row(i)
		if err := errors.Join(err, b.ctx.Err()); err != nil {
			return in, err
		}
		if err := w.Write(append([]string{id}, values...)); err != nil {
			return in, err
		}
	}
	w.Flush()
	// Unsynced, the input would be written out while a case is being timed.
	return speedInput{path, columns, rows}, errors.Join(w.Error(), file.Sync())
}

// writeRecords puts records in a scratch file.
func (b *bench) writeRecords(name string, records []engine.Record) (speedInput, error) {
	return b.writeInput(b.scratchPath(name), b.input.columns, len(records), func(i int) (string, []string, error) {
		return records[i].ID, valuesOf(records[i]), nil
	})
}

// records reads the file, reusing the memory of each record.
func (in speedInput) records(ctx context.Context) iter.Seq2[engine.Record, error] {
	return func(yield func(engine.Record, error) bool) {
		t, err := tablefile.Open(ctx, in.path, tablefile.Options{Delimiter: ',', HeaderRow: 1})
		if err != nil {
			yield(engine.Record{}, err)
			return
		}
		defer func() { _ = t.Close() }() // Nothing was written.
		r := recordOf("", in.columns, in.columns)
		for row, err := range t.Rows() {
			if err != nil {
				yield(r, err)
				return
			}
			r.ID = row.Values[0]
			for i := range r.Fields {
				r.Fields[i].Value = row.Values[1+i]
			}
			if !yield(r, nil) {
				return
			}
		}
	}
}

// variant writes the input again, with each row's values changed.
func (b *bench) variant(change func(row int, values []string)) (speedInput, error) {
	next, stop := iter.Pull2(b.input.records(b.ctx))
	defer stop()
	return b.writeInput(b.scratchPath("variant.csv"), b.input.columns, b.input.rows, func(i int) (string, []string, error) {
		r, err, _ := next()
		if err != nil {
			return "", nil, err
		}
		values := valuesOf(r)
		change(i, values)
		return r.ID, values, nil
	})
}
