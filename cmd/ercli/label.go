package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/table"
)

func (a *app) newLabelCommand() *cobra.Command {
	var (
		input   inputFlags
		options engine.LabelOptions
	)
	cmd := &cobra.Command{
		Use:   "label STORE PAIRS",
		Short: "Apply a table of labelled pairs, and learn from it",
		Long: `PAIRS has the columns left, right and match (1 or 0). Each row becomes a link or an
unlink, all in one commit or none. The model is then fitted again, and the store reclustered.`,
		Example: `  ercli label crm.erdb answers.csv --author ana`,
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			pairs, err := input.readPairFile(cmd.Context(), args[1])
			if err != nil {
				return err
			}
			return a.writing(args[0], func(db remote.Store) error { return a.label(cmd.Context(), db, args[0], pairs, options) })
		},
	}
	cmd.Flags().StringVar(&options.Author, "author", "", "the `NAME` to record")
	cmd.Flags().BoolVar(&options.Replace, "replace", false, "replace opposite decisions on the same pairs")
	input.register(cmd)
	return cmd
}

type labelSummary struct {
	storeSize
	Labels  int    `json:"labels"`
	Changed int    `json:"changed"`
	Since   uint64 `json:"since"`
}

func (a *app) label(ctx context.Context, db remote.Store, dir string, pairs *pairFile, options engine.LabelOptions) error {
	labels, err := pairs.resolveLabels(ctx, db)
	if err != nil {
		return err
	}
	var changeCount int
	before, after, err := a.runWithStats(ctx, db, "Learning", func() (err error) {
		if changeCount, err = db.Label(ctx, labels, options); err != nil {
			return pairs.locateError(err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	s := labelSummary{sizeOf(after), len(labels), changeCount, before.LastChange}
	return a.summarise(s, func(p *page) {
		p.linef("Applied %s, %s of them new. %s holds %s.", count(s.Labels, "label"), number(s.Changed), dir, s.storeSize)
		if after.LastChange > s.Since {
			p.linef("To see who moved: ercli export %s --since %d", shellWord(dir), s.Since)
		}
		p.notes(pairs.table.Notes)
	})
}

// pairFile is a table of left, right and match.
type pairFile struct {
	table *table.Table
	rows  []pairRow
}

type pairRow struct {
	left, right string
	match       bool
	line        int
}

func (in *inputFlags) readPairFile(ctx context.Context, path string) (*pairFile, error) {
	ts, err := in.open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer ts.close()
	return readPairs(ctx, ts[0])
}

func isPairTable(t *table.Table) bool {
	return textnorm.FindColumn(t.Columns, "left") >= 0 && textnorm.FindColumn(t.Columns, "right") >= 0 && textnorm.FindColumn(t.Columns, "id") < 0
}

func readPairs(ctx context.Context, t *table.Table) (*pairFile, error) {
	var columns [3]int
	for i, name := range []string{"left", "right", "match"} {
		var err error
		if columns[i], err = findColumn(t.Name+" needs left, right and match", name, t.Columns); err != nil {
			return nil, err
		}
	}
	pairs := &pairFile{table: t}
	return pairs, eachRow(ctx, t, func(row table.Row) error {
		readCell := func(i int) string { return strings.Clone(strings.TrimSpace(row.Values[columns[i]])) }
		pair := pairRow{left: readCell(0), right: readCell(1), line: row.Line}
		switch match := readCell(2); strings.ToLower(match) {
		case "1", "1.0", "true", "yes":
			pair.match = true
		case "0", "0.0", "false", "no":
		default:
			return t.Errorf(row.Line, "match is %q, but must be 1 or 0", match)
		}
		if pair.left == "" || pair.right == "" {
			return t.Errorf(row.Line, "left and right must each name a record")
		}
		pairs.rows = append(pairs.rows, pair)
		return nil
	})
}

func (f *pairFile) resolveLabels(ctx context.Context, db remote.Store) ([]engine.Label, error) {
	labels := make([]engine.Label, len(f.rows))
	for i, row := range f.rows {
		left, right, err := resolvePair(ctx, db, []string{row.left, row.right})
		if err != nil {
			return nil, f.locateError(&engine.LabelError{Index: i, Err: err})
		}
		labels[i] = engine.Label{Left: left, Right: right, Match: row.match}
	}
	return labels, nil
}

// locateError replaces the index of a rejected label by its line.
func (f *pairFile) locateError(err error) error {
	if rejected, ok := errors.AsType[*engine.LabelError](err); ok {
		return f.table.Errorf(f.rows[rejected.Index].line, "%w", rejected.Err)
	}
	return err
}
