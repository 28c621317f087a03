package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/table"
)

// A recordReader turns the rows of a command's inputs into a store's records.
type recordReader struct {
	files []recordFile
	notes []string
	// marks lets an error find the line of a record from its position. There is
	// one wherever a record is not on the line after the last one.
	marks []lineMark
}

type lineMark struct {
	index, line int
	table       *table.Table
}

type recordFile struct {
	*table.Table
	fields         []engine.Field // named as the store names them
	from           []int          // the column of each field that comes from a row
	idAt, sourceAt int            // -1 if there is no such column
	digest         string         // starts the ids of a file without any
	source         string         // of a file without a source column, or from --source-name
	isNamed        bool           // source is from --source-name
}

// newRecordReader reads inputs for db. sourceName, unless empty, is the source of every record.
func newRecordReader(db remote.Store, inputs tables, sourceName string) (*recordReader, error) {
	settings, stored := db.Settings(), db.Columns()
	spell := spellAmong(inputs.columns(stored...))
	r := &recordReader{notes: inputs.notes()}
	sources := map[string]string{}
	for i, t := range inputs {
		// An export that comes back, edited, must not give the store three new columns.
		var skip []string
		if len(stored) > 0 && earlierResults(stored) == nil {
			skip = earlierResults(t.Columns)
		}
		if skip != nil {
			r.notes = append(r.notes, fmt.Sprintf("%s: left out %s, the results of an earlier run", t.Name, strings.Join(skip, ", ")))
		}
		sourceColumn := settings.SourceColumn
		if layout := readRecordLayout(db); skip != nil && sourceColumn == "" && layout.sourceAt >= 0 {
			// The export added this column, which is part of the key and no field.
			if index := textnorm.FindColumn(t.Columns, layout.columns[layout.sourceAt]); index >= 0 {
				sourceColumn, skip = t.Columns[index], append(skip, t.Columns[index])
			}
		}
		f, err := newRecordFile(t, settings, spell, skip)
		if err == nil {
			err = f.assignSource(sourceColumn, sourceName, settings.LinkOnly)
		}
		if err != nil {
			return nil, err
		}
		if other, taken := sources[f.source]; taken && f.source != "" && !f.isNamed {
			return nil, usagef("%s and %s would both be the source %q; rename one", other, t.Name, f.source)
		}
		r.files, sources[f.source] = append(r.files, f), t.Name
		if known := inputs[:i].columns(stored...); settings.Measure == engine.Auto {
			r.noteRenamed(f, known, settings)
		}
	}
	return r, nil
}

// earlierResults returns the columns that an export added, if all are there.
func earlierResults(columns []string) []string {
	var names []string
	for _, c := range placementColumns {
		at := textnorm.FindColumn(columns, c.Name)
		if at < 0 {
			return nil
		}
		names = append(names, columns[at])
	}
	return names
}

func newRecordFile(t *table.Table, settings engine.Settings, spell speller, skip []string) (f recordFile, err error) {
	f = recordFile{Table: t, sourceAt: -1}
	for i, name := range t.Columns {
		if slices.Contains(skip, name) {
			continue
		}
		if name, err = spell(t.Name, name); err != nil {
			return f, err
		}
		f.fields, f.from = append(f.fields, engine.Field{Name: name}), append(f.from, i)
	}
	if f.idAt, err = idColumn(t, settings.IDColumn); err != nil {
		return f, err
	}
	if f.idAt < 0 {
		f.digest, err = t.Digest()
	}
	return f, err
}

// assignSource decides the source of f's records. column and name may be empty.
func (f *recordFile) assignSource(column, name string, linkOnly bool) (err error) {
	f.source, f.isNamed = name, name != ""
	switch {
	case column != "" && textnorm.FindColumn(f.Columns, column) < 0 && (column == fileSourceColumn || f.isNamed):
		f.source = cmp.Or(name, f.Source)
		f.fields = append(f.fields, engine.Field{Name: column, Value: f.source})
	case column != "":
		f.sourceAt, err = requireColumn(f.Table, "--source", column)
	case linkOnly:
		f.source = cmp.Or(name, f.Source)
	}
	return err
}

// noteRenamed points to --map when a file both lacks columns that came before
// it and brings new ones, which may be the same things under other names.
func (r *recordReader) noteRenamed(f recordFile, known []string, settings engine.Settings) {
	only := func(columns, others []string) []string {
		return slices.DeleteFunc(slices.Clone(columns), func(name string) bool {
			return textnorm.FindColumn(others, name) >= 0 || textnorm.ColumnKey(name) == "id" || name == settings.SourceColumn
		})
	}
	if lacks, brings := only(known, f.Columns), only(f.Columns, known); len(lacks) > 0 && len(brings) > 0 {
		r.notes = append(r.notes, fmt.Sprintf("%s has the new columns %s and lacks %s; if any are the same, line them up with --map OLD=NEW",
			f.Name, abridge(brings, 6), abridge(lacks, 6)))
	}
}

// records yields every record once, each valid until the next.
func (r *recordReader) records(ctx context.Context) iter.Seq2[engine.Record, error] {
	return prefetchRecords(r.readRecords(ctx))
}

func (r *recordReader) readRecords(ctx context.Context) iter.Seq2[engine.Record, error] {
	return func(yield func(engine.Record, error) bool) {
		index := 0
		for _, f := range r.files {
			first, nextLine := index, -1
			err := eachRow(ctx, f.Table, func(row table.Row) error {
				if row.Line != nextLine {
					r.marks = append(r.marks, lineMark{index, row.Line, f.Table})
				}
				index, nextLine = index+1, row.Line+1
				record, err := f.record(row, index-first)
				if err == nil && !yield(record, nil) {
					return errStopped
				}
				return err
			})
			if err != nil {
				if !errors.Is(err, errStopped) {
					yield(engine.Record{}, err)
				}
				return
			}
		}
	}
}

func (f *recordFile) record(row table.Row, number int) (engine.Record, error) {
	for i, column := range f.from {
		f.fields[i].Value = row.Values[column]
	}
	record := engine.Record{Source: f.source, Fields: f.fields}
	if f.sourceAt >= 0 {
		record.Source = cmp.Or(strings.TrimSpace(row.Values[f.sourceAt]), f.source)
		if f.isNamed && record.Source != f.source {
			return record, f.Errorf(row.Line, "the source column %q has %q, but --source-name is %q", f.Columns[f.sourceAt], record.Source, f.source)
		}
	}
	if f.idAt < 0 {
		record.ID = f.digest + "-" + strconv.Itoa(number)
	} else if record.ID = strings.TrimSpace(row.Values[f.idAt]); record.ID == "" {
		return record, f.Errorf(row.Line, "the id column %q is blank; fill it in or remove the row, or add --map %s to have ids made",
			f.Columns[f.idAt], shellWord(f.Columns[f.idAt]+"=old_id"))
	}
	return record, nil
}

// locate gives an error about a record the file and line that it came from.
func (r *recordReader) locate(err error) error {
	bad, ok := errors.AsType[*engine.RecordError](err)
	if !ok {
		return err
	}
	at := r.find(bad.Index)
	if !errors.Is(bad, engine.ErrRepeatedID) {
		return at.table.Errorf(at.line, "%w", bad.Err)
	}
	earlier := r.find(bad.Earlier)
	place := earlier.table.Place(earlier.line)
	cure := "choose a unique column with --id, say where each record is from with --source, or add --map id=old_id to have ids made"
	if earlier.table != at.table {
		place += " of " + earlier.table.Name
		cure = "if each file numbers its own records, add --file-source or --link-only; to update records, add the files one at a time"
	}
	return at.table.Errorf(at.line, "%w, first on %s; %s", bad.Err, place, cure)
}

func (r *recordReader) find(index int) lineMark {
	mark := r.marks[sort.Search(len(r.marks), func(i int) bool { return r.marks[i].index > index })-1]
	mark.line += index - mark.index
	return mark
}

// A recordLayout arranges stored records as the rows of an output.
type recordLayout struct {
	columns        []string
	idAt, sourceAt int // sourceAt is -1 if records have no source
}

// readRecordLayout returns the layout of db's columns.
func readRecordLayout(db remote.Store) recordLayout {
	return newRecordLayout(db.Settings(), db.Columns(), len(db.Sources()) > 0)
}

// newRecordLayout takes the columns as given, and adds one for the id and one
// for the source where those are not among them.
func newRecordLayout(settings engine.Settings, given []string, hasSource bool) recordLayout {
	l := recordLayout{columns: slices.Clone(given), sourceAt: -1}
	add := func(name string) int {
		l.columns = append(l.columns, name)
		return len(l.columns) - 1
	}
	if l.idAt = textnorm.FindColumn(given, cmp.Or(settings.IDColumn, "id")); l.idAt < 0 {
		l.idAt = add(cmp.Or(settings.IDColumn, "id"))
	}
	switch {
	case settings.SourceColumn != "":
		if l.sourceAt = textnorm.FindColumn(given, settings.SourceColumn); l.sourceAt < 0 {
			l.sourceAt = add(settings.SourceColumn)
		}
	case !settings.LinkOnly && !hasSource:
	case textnorm.FindColumn(given, "source") < 0:
		l.sourceAt = add("source")
	default:
		l.sourceAt = add(fileSourceColumn)
	}
	return l
}

// collisionPrefix starts the output name of an input column that is named like a result column.
const collisionPrefix = "input_"

// header returns the record's columns, renamed where they would collide with
// the columns of a result.
func (l recordLayout) header(results []table.Column) []table.Column {
	names := make([]string, 0, len(results)+len(l.columns))
	for _, c := range results {
		names = append(names, c.Name)
	}
	for _, name := range l.columns {
		if textnorm.FindColumn(names[:len(results)], name) >= 0 {
			name = collisionPrefix + name
		}
		names = append(names, name)
	}
	return table.Strings(table.Distinct(names)[len(results):]...)
}

// fill puts a record in row, which has one element for each column. On a served store,
// another client may have changed the columns since the layout was made.
func (l recordLayout) fill(row []string, r *engine.Record) {
	clear(row)
	for i, f := range r.Fields {
		if i >= len(row) || l.columns[i] != f.Name {
			i = slices.Index(l.columns, f.Name)
		}
		if i >= 0 {
			row[i] = f.Value
		}
	}
	if row[l.idAt] == "" {
		row[l.idAt] = r.ID
	}
	if l.sourceAt >= 0 && row[l.sourceAt] == "" {
		row[l.sourceAt] = r.Source
	}
}
