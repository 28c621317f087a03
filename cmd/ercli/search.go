package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/base/textnorm"
)

type searchFlags struct {
	compareFlags
	output         outputFlags
	texts, columns []string
	filter         string
	k              positive
}

func (a *app) newSearchCommand() *cobra.Command {
	var f searchFlags
	cmd := &cobra.Command{
		Use:   "search STORE [QUERIES]",
		Short: "Find the stored records whose tokens are most like a query's",
		Long: `Write query, id and similarity for the stored records that are similar to each row
of QUERIES, or to each --text: all that reach --threshold, or the best -k.

The answer is exact on any store, under any measure and threshold. It is fastest
under the store's own, where the index serves; otherwise the records are scanned.`,
		Example: `  ercli search papers.erdb queries.txt --threshold 0.7
  ercli search crm.erdb --text "ann lee leeds" -k 5
  ercli search crm.erdb leads.csv --columns company --tokens qgram:3 -k 1`,
		Args: arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (len(args) == 2) == (len(f.texts) > 0) {
				return usagef("give either a file of QUERIES or --text")
			}
			out, err := a.createAnswers(&f.output, args...)
			if err != nil {
				return err
			}
			defer out.discard()
			return a.searching(cmd.Context(), args[0], func(db remote.Store) error { return a.search(cmd.Context(), db, args[1:], out, &f) })
		},
	}
	cmd.Flags().StringArrayVar(&f.texts, "text", nil, "a `QUERY` to search for (repeatable)")
	cmd.Flags().VarP(&f.k, "neighbours", "k", "the most records for each query (default all that match)")
	f.register(cmd, "the store's, or jaccard", "any with -k; else the store's, or 0.8", "the store's")
	cmd.Flags().StringSliceVar(&f.columns, "columns", nil, "compare only these `COLUMNS` (default the store's)")
	registerFilter(cmd, &f.filter)
	f.output.register(cmd)
	f.input.register(cmd)
	return cmd
}

// searching is reading, unless the store has been asked to log its queries.
func (a *app) searching(ctx context.Context, dir string, use func(remote.Store) error) error {
	var log engine.QueryLog
	err := a.reading(dir, func(db remote.Store) (err error) {
		if log, err = db.QueryLog(ctx); err != nil || log.Capacity > 0 {
			return err
		}
		return use(db)
	})
	if err != nil || log.Capacity == 0 {
		return err
	}
	return a.writing(dir, use)
}

type searchSummary struct {
	Queries int           `json:"queries"`
	Matched int           `json:"matched"`
	Hits    int64         `json:"hits"`
	Routes  engine.Routes `json:"answered_by"`
	Notes   []string      `json:"notes,omitempty"`
}

func (a *app) search(ctx context.Context, db remote.Store, paths []string, out *output, f *searchFlags) (err error) {
	var s searchSummary
	options := engine.SearchOptions{
		Measure: engine.Measure(f.measure), Tokens: f.tokens, Threshold: float64(f.threshold),
		K: int(f.k), Filter: f.filter, Routes: &s.Routes,
	}
	if options.Columns, err = spellAmong(db.Columns()).all("--columns", f.columns); err != nil {
		return err
	}
	queries := &items{Values: f.texts, ids: f.texts}
	if len(paths) > 0 {
		if queries, s.Notes, err = f.readQueries(ctx, db, paths[0], f.columns); err != nil {
			return err
		}
	}
	w, err := newPairWriter(out, "query", "id")
	if err != nil {
		return err
	}
	names, last := queries.names(), -1
	for hit, err := range db.SearchAll(ctx, queries.Texts, options) {
		if err == nil {
			err = w.write(names[hit.Query], hit.String(), hit.Similarity)
		}
		if err != nil {
			return err
		}
		if s.Hits++; hit.Query != last {
			s.Matched, last = s.Matched+1, hit.Query
		}
	}
	if err := out.commit(); err != nil {
		return err
	}
	s.Queries, s.Notes = len(names), append(s.Notes, out.notes()...)
	return a.summarise(s, func(p *page) {
		if s.Hits == 0 {
			p.linef("No similar records; -k 5 without --threshold shows the nearest.")
		} else if len(paths) > 0 {
			p.linef("Found %s for %s of the %s asked.", count(s.Hits, "record"), number(s.Matched), number(s.Queries))
		}
		p.notes(s.Notes)
	})
}

// readQueries reads the named columns of a file, or else those that the store
// would compare if the file's rows were its records.
func (c *compareFlags) readQueries(ctx context.Context, db remote.Store, path string, columns []string) (*items, []string, error) {
	inputs, err := c.input.open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	defer inputs.close()
	t, settings, id := inputs[0], db.Settings(), c.id
	if id == "" && textnorm.FindColumn(t.Columns, settings.IDColumn) >= 0 {
		id = settings.IDColumn
	}
	known := slices.Concat(db.Columns(), settings.Columns)
	queries, err := readItems(ctx, t, id, columns, func(name string) bool {
		if at := textnorm.FindColumn(known, name); at >= 0 {
			name = known[at]
		}
		return settings.Compares(name)
	}, false)
	return queries, inputs.notes(), err
}
