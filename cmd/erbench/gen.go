package main

import (
	"bufio"
	"encoding/csv"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/internal/bench/synth"
	tablefile "github.com/erdb/erdb/internal/table"
)

// labelled is generated records with their true entities.
type labelled struct {
	columns []string
	count   int
	row     func(i int) (values []string, entity int)
}

func (t tuples) labelled() labelled {
	return labelled{[]string{"text"}, len(t.texts), func(i int) ([]string, int) { return t.texts[i : i+1], t.entities[i] }}
}

func genCommand() *cobra.Command {
	var (
		shape      paperShape
		seed       uint64
		out, truth string
		asJSON     bool
	)
	cmd := &cobra.Command{
		Use:   "gen [KIND]",
		Short: "Generate seeded, labelled data",
		Long: `Generate seeded, labelled data. KIND is one of:

  people   names, addresses and birth dates with typos and housemates (the default)
  paper    the first paper's synthetic item sets: see --size, --domain and --clusters
  bank     a stand-in for that paper's private customer data

or another family of made-up tables: ` + strings.Join(synth.Families(), ", ") + `.

Records go to standard output as CSV. -o takes a .csv file; a .txt file, for one
record a line; or a folder, which gets records.csv and truth.csv as 'quality' reads them.`,
		Example: "  erbench gen people --records 10000 -o people.csv --truth truth.csv\n  erbench gen paper --size 10 --clusters 2000 -o sets.txt",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			kind := append(args, "people")[0]
			flags := cmd.Flags()
			if kind == "bank" && !flags.Changed("records") {
				shape.count = bankRecords
			}
			if kind != "paper" && (flags.Changed("size") || flags.Changed("domain") || flags.Changed("clusters")) {
				return usagef("--size, --domain and --clusters are for 'gen paper'")
			}
			if !flags.Changed("clusters") {
				shape.clusters = max(1, shape.count/5)
			}
			if asJSON && out == "" {
				return usagef("--json prints a summary, so the records need -o")
			}
			data, err := generate(kind, shape, seed)
			if err != nil {
				return err
			}
			entities, err := data.save(cmd.OutOrStdout(), out, truth)
			if err != nil {
				return err
			}
			o := output{cmd: cmd, json: asJSON}
			o.progressf("%d records of %d entities", data.count, entities)
			return o.print(struct {
				Kind     string `json:"kind"`
				Records  int    `json:"records"`
				Entities int    `json:"entities"`
			}{kind, data.count, entities})
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&shape.count, "records", "n", 10_000, "number of records, N (105140 for bank)")
	flags.IntVar(&shape.size, "size", 10, "mean number of items in a set, T")
	flags.IntVar(&shape.domain, "domain", 10_000, "number of distinct items")
	flags.IntVar(&shape.clusters, "clusters", 0, "number of clusters, C (default a fifth of the records)")
	flags.Uint64Var(&seed, "seed", 1, "the same seed gives the same data")
	flags.StringVarP(&out, "output", "o", "", "write the records to this file or folder")
	flags.StringVar(&truth, "truth", "", "write each record's id and entity to this CSV `file`")
	flags.BoolVar(&asJSON, "json", false, "print a summary as JSON")
	return cmd
}

func generate(kind string, shape paperShape, seed uint64) (labelled, error) {
	switch {
	case shape.count < 1 || shape.count > synth.MaxRows:
		return labelled{}, usagef("--records must be from 1 to %d", synth.MaxRows)
	case kind == "bank":
		return bankTuples(shape.count, seed).labelled(), nil
	case kind == "paper":
		if err := shape.validate(); err != nil {
			return labelled{}, err
		}
		return paperTuples(shape, seed).labelled(), nil
	case !slices.Contains(synth.Families(), kind):
		return labelled{}, usagef("%q is not a kind of data: use paper, bank, %s", kind, strings.Join(synth.Families(), ", "))
	}
	stream, err := synth.NewStream(kind, shape.count, seed)
	if err != nil {
		return labelled{}, err
	}
	data := labelled{slices.Clone(stream.Columns), stream.Len(), func(i int) ([]string, int) {
		row := stream.Row(i)
		if stream.Sourced {
			return append(slices.Clip(row.Values), row.Source), row.Entity
		}
		return row.Values, row.Entity
	}}
	if stream.Sourced {
		data.columns = append(data.columns, "source")
	}
	return data, nil
}

// save writes the records, and the truth if it has a path. It counts the entities.
func (data labelled) save(stdout io.Writer, path, truthPath string) (int, error) {
	extension := strings.ToLower(filepath.Ext(path))
	switch {
	case path != "" && extension == "":
		if err := os.MkdirAll(path, 0o777); err != nil {
			return 0, err
		}
		if truthPath == "" {
			truthPath = filepath.Join(path, "truth.csv")
		}
		path = filepath.Join(path, "records.csv")
	case path != "" && extension != ".csv" && extension != ".txt":
		return 0, usagef("-o takes a .csv file, a .txt file or a folder")
	}
	if path != "" && filepath.Clean(path) == filepath.Clean(truthPath) {
		return 0, usagef("the records and the truth need different files")
	}
	entities := make([]int, data.count)
	records := func(w io.Writer) error {
		if extension == ".txt" {
			return data.writeLines(w, entities)
		}
		return writeNumbered(w, data.columns, data.count, func(i int) (values []string) {
			values, entities[i] = data.row(i)
			return values
		})
	}
	var err error
	if path == "" {
		err = records(stdout)
	} else {
		err = createFile(path, records)
	}
	if err == nil && truthPath != "" {
		err = createFile(truthPath, func(w io.Writer) error {
			return writeNumbered(w, []string{"entity"}, data.count, func(i int) []string { return []string{strconv.Itoa(entities[i])} })
		})
	}
	slices.Sort(entities)
	return len(slices.Compact(entities)), err
}

func (data labelled) writeLines(w io.Writer, entities []int) error {
	lines := bufio.NewWriter(w)
	for i := range data.count {
		var values []string
		values, entities[i] = data.row(i)
		if _, err := lines.WriteString(strings.Join(strings.Fields(strings.Join(values, " ")), " ") + "\n"); err != nil {
			return err
		}
	}
	return lines.Flush()
}

// writeNumbered writes CSV whose first column is an id that counts from 1.
func writeNumbered(w io.Writer, columns []string, count int, row func(i int) []string) error {
	rows := csv.NewWriter(w)
	err := rows.Write(append([]string{"id"}, columns...))
	for i := 0; i < count && err == nil; i++ {
		err = rows.Write(append([]string{strconv.Itoa(i + 1)}, row(i)...))
	}
	rows.Flush()
	return rows.Error()
}

// createFile writes a file whole or not at all.
func createFile(path string, write func(io.Writer) error) error {
	file, err := tablefile.Create(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := write(file); err != nil {
		return err
	}
	return file.Commit()
}
