package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/database"
	"github.com/erdb/erdb/internal/table"
)

// outputFlags say where rows go and in what form.
type outputFlags struct {
	path, format string
	tableName    string
	raw          bool
	command      *cobra.Command
}

var outputFormats = []string{"csv", "tsv", "jsonl", "json", "parquet", "xlsx", "table"}

func (o *outputFlags) register(cmd *cobra.Command) {
	o.command = cmd
	f := pflag.NewFlagSet("Output", pflag.ContinueOnError)
	f.StringVarP(&o.path, "output", "o", "", "write to `FILE`, in the format of its extension (default standard output)")
	f.StringVar(&o.format, "format", "", "`FORMAT`: "+strings.Join(outputFormats, ", ")+" (default csv; table on a terminal)")
	f.StringVar(&o.tableName, "output-table", "", "write the table `NAME` in the SQLite file or postgres:// URL that -o gives")
	f.BoolVar(&o.raw, "raw", false, "do not guard CSV cells that a spreadsheet would run as formulas")
	addFlagSection(cmd, f)
	offer(cmd, "format", outputFormats...)
}

// A rowWriter is a *table.Writer or a *database.Writer.
type rowWriter interface {
	Write(values []string) error
	Close() error
	Discard()
}

// An output is a table on its way to a file, a database or standard output. Create it
// before the work, so that a bad destination fails early. Then call start,
// Write for each row, and commit, with discard deferred.
type output struct {
	rowWriter
	name     string           // for a summary; "" for standard output
	database *database.Writer // nil for a file or standard output
	to       io.Writer
	file     *table.File // nil for a database or standard output
	options  table.WriteOptions
	// typeSources are the inputs whose column types the output keeps. Set it only
	// if every value of the output comes from them.
	typeSources tables
	// warnings is where commit reports altered values if no summary will.
	warnings *console
}

// createAnswers is createOutput for a command whose rows are its whole answer, so
// that --json makes them JSON.
func (a *app) createAnswers(flags *outputFlags, inputs ...string) (*output, error) {
	if a.json && flags.path == "" {
		flags.format = cmp.Or(flags.format, "json")
	}
	return a.createOutput(flags, inputs...)
}

// createOutput opens the destination, which must be none of inputs: the files
// and stores that the command reads.
func (a *app) createOutput(flags *outputFlags, inputs ...string) (*output, error) {
	out := &output{to: a.stdout, options: table.WriteOptions{Format: table.CSV}}
	if a.quiet && !a.json {
		out.warnings = &a.stderr
	}
	toFile := flags.path != "" && flags.path != "-"
	var err error
	if flags.tableName != "" {
		if out.database, err = createDatabaseWriter(flags.command.Context(), flags, inputs); err != nil {
			return nil, err
		}
		out.rowWriter, out.name = out.database, out.database.Name
		return out, nil
	}
	if toFile {
		if out.options, err = table.OutputOptions(flags.path); err != nil {
			return nil, usageError{err}
		}
	} else if a.stdout.terminal {
		out.options = table.WriteOptions{Format: table.Aligned, Terminal: true, Width: a.stdout.width}
	}
	out.options.Raw = flags.raw
	if flags.format != "" {
		format, ok := table.ParseFormat(flags.format)
		if !ok || format == table.Text {
			return nil, usagef("unknown --format %q; %s", flags.format, suggest(flags.format, outputFormats))
		}
		if out.options.Terminal && (format == table.Parquet || format == table.XLSX) {
			return nil, usagef("%s is not for a terminal; add -o FILE", format)
		}
		out.options.Format = format
	}
	if !toFile {
		a.rowsOnStdout = true
		if info, err := a.stdout.Stat(); err == nil {
			return out, protectInputs("standard output", info, inputs)
		}
		return out, nil
	}
	out.file, err = createFile(flags.path, inputs...)
	out.to, out.name = out.file, flags.path
	return out, err
}

// createFile starts a file that appears whole or not at all. It refuses to
// replace one of inputs, or to write inside one that is a store.
func createFile(path string, inputs ...string) (*table.File, error) {
	if isDatabaseOutput(path) {
		return nil, usagef("%s is a database, which only a table of results can be written to, with --output-table NAME", path)
	}
	if info, err := os.Stat(path); err == nil {
		if err := protectInputs(path, info, inputs); err != nil {
			return nil, err
		}
	}
	if err := rejectInsideInputs(path, inputs); err != nil {
		return nil, err
	}
	return table.Create(path)
}

func rejectInsideInputs(path string, inputs []string) error {
	for _, input := range inputs {
		if !database.IsURL(path) && within(path, input) {
			return usagef("%s is inside the store or input directory %s; write it somewhere else", path, input)
		}
	}
	return nil
}

func protectInputs(name string, destination os.FileInfo, inputs []string) error {
	for _, input := range inputs {
		info, err := os.Stat(input)
		if input == "-" {
			info, err = os.Stdin.Stat()
		}
		if err == nil && info.Mode().IsRegular() && os.SameFile(info, destination) {
			return usagef("%s is also an input, and writing would overwrite it; choose another name", name)
		}
	}
	return nil
}

// within reports whether path lies in the folder dir, at any depth.
func within(path, dir string) bool {
	folder, err := os.Stat(dir)
	if err != nil || !folder.IsDir() {
		return false
	}
	for _, p := range []string{path, filepath.Dir(path)} {
		if resolved, err := filepath.EvalSymlinks(p); err == nil {
			path = resolved
			break
		}
	}
	for path, err = filepath.Abs(path); err == nil; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, folder) {
			return true
		}
		if path == filepath.Dir(path) {
			break
		}
	}
	return false
}

// start writes the header.
func (o *output) start(columns []table.Column) error {
	if o.database != nil {
		return o.database.Start(o.inheritTypes(columns))
	}
	if slices.Contains([]table.Format{table.Parquet, table.JSON, table.JSONLines}, o.options.Format) {
		columns = o.inheritTypes(columns)
	}
	w, err := table.NewWriter(o.to, columns, o.options)
	if err == nil {
		o.rowWriter = w
	}
	return err
}

// inheritTypes gives the String columns the types that they have in o.typeSources.
func (o *output) inheritTypes(columns []table.Column) []table.Column {
	columns, inputNames := slices.Clone(columns), o.typeSources.columns()
	for i, c := range columns {
		if c.Type != table.String {
			continue
		}
		if textnorm.FindColumn(inputNames, c.Name) < 0 {
			c.Name = strings.TrimPrefix(c.Name, collisionPrefix)
		}
		c = table.InheritType(c, o.typeSources)
		c.Name = columns[i].Name
		columns[i] = c
	}
	return columns
}

// commit completes the output and puts it in place.
func (o *output) commit() error {
	err := o.Close()
	if err == nil && o.file != nil {
		err = o.file.Commit()
	}
	if err != nil || o.warnings == nil {
		return err
	}
	return o.warnings.printPage(func(p *page) { p.notes(o.notes()) })
}

// discard drops an output that was not committed.
func (o *output) discard() {
	if o.rowWriter != nil {
		o.Discard()
	}
	if o.file != nil {
		o.file.Discard()
	}
}

// Guarded returns how many cells got the formula guard.
func (o *output) Guarded() int {
	if w, ok := o.rowWriter.(*table.Writer); ok {
		return w.Guarded()
	}
	return 0
}

// notes tell of the values that were not written exactly as given.
func (o *output) notes() []string {
	var notes []string
	if n := o.Guarded(); n > 0 {
		notes = append(notes, fmt.Sprintf("guarded %s that a spreadsheet would run as a formula with a leading apostrophe (--raw turns this off)", count(n, "cell")))
	}
	if w, ok := o.rowWriter.(*table.Writer); ok && w.Pictured() > 0 {
		notes = append(notes, fmt.Sprintf("control characters in %s are shown as symbols such as ␀ (other formats keep them)", count(w.Pictured(), "cell")))
	}
	return notes
}
