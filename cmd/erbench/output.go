package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/internal/bench/figure"
)

// output holds the flags that every experiment shares.
type output struct {
	cmd     *cobra.Command
	json    bool
	plotDir string
}

// newOutput adds --json and --plot to cmd.
func newOutput(cmd *cobra.Command) *output {
	o := &output{cmd: cmd}
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON instead of a table")
	cmd.Flags().StringVar(&o.plotDir, "plot", "", "draw the figures into `DIR`")
	return o
}

// table is a result as people read it. Notes follow the rows.
type table struct {
	title  string
	header []string
	rows   [][]string
	notes  []string
}

// addf adds a row whose cells are separated by tabs in format.
func (t *table) addf(format string, args ...any) {
	t.rows = append(t.rows, strings.Split(fmt.Sprintf(format, args...), "\t"))
}

// print writes result as JSON under --json, and otherwise the tables.
func (o *output) print(result any, tables ...table) error {
	if o.json {
		encoder := json.NewEncoder(o.cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(result)
	}
	w := tabwriter.NewWriter(o.cmd.OutOrStdout(), 0, 0, 2, ' ', tabwriter.AlignRight)
	for i, t := range tables {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if t.title != "" {
			fmt.Fprintln(w, t.title)
		}
		for _, row := range append([][]string{t.header}, t.rows...) {
			fmt.Fprintln(w, strings.Join(row, "\t")+"\t")
		}
		for _, note := range t.notes {
			fmt.Fprintln(w, note)
		}
	}
	return w.Flush()
}

// progressf reports on standard error how far an experiment has come.
func (o *output) progressf(format string, args ...any) {
	fmt.Fprintf(o.cmd.ErrOrStderr(), format+"\n", args...)
}

// plot draws the panels as name.png under --plot, and otherwise does nothing.
func (o *output) plot(name string, panels ...figure.Panel) error {
	if o.plotDir == "" {
		return nil
	}
	path := filepath.Join(o.plotDir, name+".png")
	if err := figure.Save(path, panels...); err != nil {
		return err
	}
	o.progressf("drew %s", path)
	return nil
}
