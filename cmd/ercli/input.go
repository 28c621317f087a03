package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/database"
	"github.com/erdb/erdb/internal/table"
)

// inputFlags say how to read files that leave something open.
type inputFlags struct {
	options           table.Options
	format, delimiter string
	renames           []string
	database          databaseFlags
}

var inputFormats = []string{"csv", "tsv", "text", "json", "jsonl", "parquet", "xlsx"}

func (in *inputFlags) register(cmd *cobra.Command) {
	f := pflag.NewFlagSet("Reading files", pflag.ContinueOnError)
	f.StringArrayVar(&in.renames, "map", nil, "read the column `OLD=NEW` under another name, to line files up (repeatable)")
	f.StringVar(&in.options.Encoding, "encoding", "", "`NAME` of a legacy encoding, such as windows-1252 (default UTF-8)")
	f.StringVar(&in.format, "input-format", "", "`FORMAT`: "+strings.Join(inputFormats, ", ")+" (default by content and name)")
	f.StringVar(&in.delimiter, "delimiter", "", "the `CHARACTER` between columns, or \"tab\" (default inferred)")
	f.StringVar(&in.options.Sheet, "sheet", "", "`NAME` of the worksheet to read")
	f.IntVar(&in.options.HeaderRow, "header-row", 0, "the line `N` that names the columns (default inferred)")
	f.BoolVar(&in.options.NoHeader, "no-header", false, "the first row is a record; columns are column_1, column_2...")
	f.BoolVar(&in.options.Ragged, "ragged", false, "read the fields that a short row lacks as blank")
	f.BoolVar(&in.options.LiteralQuotes, "literal-quotes", false, "a quote is an ordinary character")
	f.BoolVar(&in.options.KeepApostrophes, "keep-apostrophes", false, "do not remove the apostrophe that guards a CSV cell such as '=1+1")
	f.StringArrayVar(&in.database.tables, "table", nil, "`NAME` of the table or view to read from a SQLite file or postgres:// URL")
	f.StringArrayVar(&in.database.queries, "query", nil, "read the result of the query `SQL` from a SQLite file or postgres:// URL")
	addFlagSection(cmd, f)
	cmd.MarkFlagsMutuallyExclusive("table", "query")
	offer(cmd, "input-format", inputFormats...)
	offer(cmd, "encoding", "windows-1252", "windows-1250", "windows-1251", "shift_jis", "gbk", "big5", "euc-kr", "macintosh", "utf-16le")
}

func (in *inputFlags) parse() (table.Options, error) {
	o := in.options
	o.Stdin = os.Stdin
	if in.format != "" {
		var ok bool
		if o.Format, ok = table.ParseFormat(in.format); !ok || o.Format == table.Aligned {
			return o, usagef("unknown --input-format %q; %s", in.format, suggest(in.format, inputFormats))
		}
	}
	switch d := in.delimiter; {
	case d == "":
	case d == `\t` || strings.EqualFold(d, "tab"):
		o.Delimiter = '\t'
	case len(d) == 1 && d[0] < 0x80 && !strings.ContainsAny(d, "\"\r\n"):
		o.Delimiter = d[0]
	default:
		return o, usagef(`--delimiter takes one ASCII character or "tab", not %q`, d)
	}
	if o.HeaderRow < 0 {
		return o, usagef("--header-row counts lines from 1")
	}
	return o, nil
}

// tables are a command's open inputs.
type tables []*table.Table

// open opens the files and databases at paths and renames their columns as --map says.
func (in *inputFlags) open(ctx context.Context, paths ...string) (tables, error) {
	o, err := in.parse()
	if err != nil {
		return nil, err
	}
	if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return nil, usagef("standard input can be read only once")
	}
	selections, err := in.database.assignSelections(paths)
	if err != nil {
		return nil, err
	}
	var ts tables
	for i, path := range paths {
		var t *table.Table
		if selection, ok := selections[i]; ok {
			t, err = database.Read(ctx, restoreURL(path), selection)
		} else {
			t, err = table.Open(ctx, path, o)
		}
		if err != nil {
			ts.close()
			return nil, err
		}
		ts = append(ts, t)
	}
	if err := ts.rename(in.renames); err != nil {
		ts.close()
		return nil, err
	}
	return ts, nil
}

func (ts tables) close() {
	for _, t := range ts {
		_ = t.Close() // they were only read
	}
}

func (ts tables) notes() []string {
	var notes []string
	for _, t := range ts {
		notes = append(notes, t.Notes...)
	}
	return notes
}

// columns extends known with the columns that the tables add to it, each in
// the spelling that comes first.
func (ts tables) columns(known ...string) []string {
	all := slices.Clone(known)
	seen := map[string]bool{}
	for _, name := range known {
		seen[textnorm.ColumnKey(name)] = true
	}
	for _, t := range ts {
		for _, name := range t.Columns {
			if key := textnorm.ColumnKey(name); !seen[key] {
				all, seen[key] = append(all, name), true
			}
		}
	}
	return all
}

// rename applies all renames at once, so that two columns can swap names.
func (ts tables) rename(renames []string) error {
	if len(renames) == 0 {
		return nil
	}
	all := ts.columns()
	to := map[string]string{}
	for _, rename := range renames {
		old, name, ok := strings.Cut(rename, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return usagef("--map takes OLD=NEW, not %q", rename)
		}
		if _, err := findColumn("--map", old, all); err != nil {
			return err
		}
		to[textnorm.ColumnKey(old)] = name
	}
	for _, t := range ts {
		from := map[string]string{}
		for i, old := range t.Columns {
			if name, ok := to[textnorm.ColumnKey(old)]; ok {
				t.Columns[i] = name
			}
			key := textnorm.ColumnKey(t.Columns[i])
			if other, taken := from[key]; taken {
				return usagef("--map gives both %q and %q of %s the name %q", other, old, t.Name, t.Columns[i])
			}
			from[key] = old
		}
	}
	return nil
}

// findColumn returns the position of the column that a flag names.
func findColumn(flag, name string, columns []string) (int, error) {
	if i := textnorm.FindColumn(columns, name); i >= 0 {
		return i, nil
	}
	return 0, usagef("%s: there is no column %q; %s", flag, name, suggest(name, columns))
}

// idColumn returns the position of a table's id column: the one named, else
// one called id, else -1.
func idColumn(t *table.Table, name string) (int, error) {
	if name == "" {
		return textnorm.FindColumn(t.Columns, "id"), nil
	}
	return requireColumn(t, "--id", name)
}

func requireColumn(t *table.Table, flag, name string) (int, error) {
	return findColumn(fmt.Sprintf("%s, %s", t.Name, flag), name, t.Columns)
}

// eachRow calls visit for the rows of t until it fails or ctx is cancelled.
func eachRow(ctx context.Context, t *table.Table, visit func(table.Row) error) error {
	for row, err := range t.Rows() {
		if err == nil {
			err = visit(row)
		}
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// errStopped ends an eachRow whose consumer wants no more.
var errStopped = errors.New("stopped")
