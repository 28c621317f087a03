package main

import (
	"context"
	"iter"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

type exportFlags struct {
	goldenFlags
	output     outputFlags
	duplicates bool
	pairs      bool
	selected   []string
	since      uint64
	hasSince   bool
}

func (f *exportFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.duplicates, "duplicates", false, "write only records that have duplicates, cluster by cluster")
	cmd.Flags().StringSliceVar(&f.selected, "select", nil, "write only these `COLUMNS`, in this order")
	f.goldenFlags.register(cmd)
	f.output.register(cmd)
}

func (a *app) newExportCommand() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export STORE",
		Short: "Write a store's records with their clusters",
		Long: `Write every record in arrival order, with its columns as given and three more:
cluster_id, cluster_size and confidence.

With --golden, write one merged row for each cluster. With --since, write the old and new
cluster of each record that was added, deleted or moved, and say what N to use next time.`,
		Example: `  ercli export crm.erdb -o clusters.csv
  ercli export crm.erdb --golden -o clean.xlsx
  ercli export crm.erdb --golden --survivorship '*=most-recent:updated_at' --provenance
  ercli export crm.erdb --select id,cluster_id
  ercli export crm.erdb --since 1500 -o moved.csv`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.validate(); err != nil {
				return err
			}
			f.hasSince = cmd.Flags().Changed("since")
			out, err := a.createOutput(&f.output, args[0])
			if err != nil {
				return err
			}
			defer out.discard()
			bar := a.newProgress()
			defer bar.end()
			var written exportSummary
			err = a.reading(args[0], func(db remote.Store) (err error) {
				written, err = f.export(cmd.Context(), db, db.Columns(), out, bar)
				return err
			})
			if bar.end(); err != nil {
				return err
			}
			return a.summarise(struct {
				exportSummary
				Notes []string `json:"notes,omitempty"`
			}{written, out.notes()}, func(p *page) {
				written.compose(p)
				p.notes(out.notes())
			})
		},
	}
	cmd.Flags().Uint64Var(&f.since, "since", 0, "write the net changes of cluster after the change numbered `N`")
	cmd.Flags().BoolVar(&f.pairs, "pairs", false, "write the scored pairs that the store keeps: left, right and score")
	f.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("since", "pairs", "golden")
	cmd.MarkFlagsMutuallyExclusive("since", "pairs", "duplicates")
	return cmd
}

type exportSummary struct {
	Rows    int    `json:"rows"`
	Output  string `json:"output,omitempty"`
	Guarded int    `json:"guarded_cells"`
	Largest int    `json:"largest_cluster"`
	// NextSince is the --since of the next export, after an export with --since.
	NextSince *uint64 `json:"next_since,omitempty"`
}

func (s exportSummary) compose(p *page) {
	if s.Output != "" {
		p.linef("Wrote %s to %s.", count(s.Rows, "row"), s.Output)
	}
	if s.NextSince != nil {
		p.linef("Next time, use --since %d", *s.NextSince)
	}
}

var placementColumns = []table.Column{
	{Name: "cluster_id", Type: table.Integer}, {Name: "cluster_size", Type: table.Integer}, {Name: "confidence", Type: table.Real},
}

// export writes the store to out and commits it. given starts with the store's columns.
func (f *exportFlags) export(ctx context.Context, db remote.Store, given []string, out *output, bar *progress) (exportSummary, error) {
	return f.writeOutput(out, bar, func(w *exportWriter) error {
		switch layout := newRecordLayout(db.Settings(), given, len(db.Sources()) > 0); {
		case f.pairs:
			return writePairs(ctx, db, w)
		case f.hasSince:
			return writeNetChanges(ctx, db, f.since, layout.sourceAt >= 0, w)
		case f.golden:
			return f.writeGolden(ctx, db, given, w)
		default:
			return f.writeRecords(ctx, f.members(ctx, db), layout, w)
		}
	})
}

// writeOutput calls writeRows, and then commits out.
func (f *exportFlags) writeOutput(out *output, bar *progress, writeRows func(w *exportWriter) error) (exportSummary, error) {
	if out.options.Terminal {
		bar.end()
	}
	bar.stage("Writing", 0)
	w := &exportWriter{out: out, selectedNames: f.selected}
	if err := writeRows(w); err != nil {
		return w.exportSummary, err
	}
	w.Guarded, w.Output = out.Guarded(), out.name
	return w.exportSummary, out.commit()
}

func (f *exportFlags) writeRecords(ctx context.Context, members iter.Seq2[engine.Member, error], layout recordLayout, out *exportWriter) error {
	if err := out.start(append(layout.header(placementColumns), placementColumns...)); err != nil {
		return err
	}
	row := make([]string, len(layout.columns)+len(placementColumns))
	return overlap(ctx, members, func(m *engine.Member) error { return f.writeMember(out, layout, row, m) })
}

// writeMember fills the start of row with a record and its placement, and writes row.
func (f *exportFlags) writeMember(out *exportWriter, layout recordLayout, row []string, m *engine.Member) error {
	if f.duplicates && m.ClusterSize == 1 {
		return nil
	}
	out.Largest = max(out.Largest, m.ClusterSize)
	width := len(layout.columns)
	layout.fill(row[:width], &m.Record)
	row[width], row[width+1], row[width+2] = clusterName(m.Cluster), strconv.Itoa(m.ClusterSize), decimal(m.Confidence)
	return out.write(row)
}

// exportWriter writes the columns that --select names, or all, and counts the rows.
type exportWriter struct {
	exportSummary
	out           *output
	selectedNames []string
	// selectedIndexes is nil if every column is written.
	selectedIndexes []int
	selectedRow     []string
}

func (w *exportWriter) start(columns []table.Column) error {
	if len(w.selectedNames) == 0 {
		return w.out.start(columns)
	}
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	var selected []table.Column
	for _, name := range w.selectedNames {
		index, err := findColumn("--select", name, names)
		if err != nil {
			return err
		}
		if slices.Contains(w.selectedIndexes, index) {
			return usagef("--select names the column %q twice", names[index])
		}
		w.selectedIndexes, selected = append(w.selectedIndexes, index), append(selected, columns[index])
	}
	return w.out.start(selected)
}

func (w *exportWriter) write(row []string) error {
	if w.Rows++; w.selectedIndexes == nil {
		return w.out.Write(row)
	}
	w.selectedRow = w.selectedRow[:0]
	for _, index := range w.selectedIndexes {
		w.selectedRow = append(w.selectedRow, row[index])
	}
	return w.out.Write(w.selectedRow)
}

func clusterName(id engine.ClusterID) string { return strconv.FormatUint(uint64(id), 10) }

func (f *exportFlags) members(ctx context.Context, db remote.Store) iter.Seq2[engine.Member, error] {
	if !f.duplicates {
		return db.Records(ctx)
	}
	return func(yield func(engine.Member, error) bool) {
		for cluster, err := range db.Clusters(ctx) {
			if err != nil {
				yield(engine.Member{}, err)
				return
			}
			for _, m := range cluster.Members {
				if !yield(m, nil) {
					return
				}
			}
		}
	}
}

// overlap calls visit with each item in order, while another goroutine fetches
// the ones that follow.
func overlap[T any](ctx context.Context, items iter.Seq2[T, error], visit func(*T) error) error {
	const blockItems = 512
	group, ctx := errgroup.WithContext(ctx)
	blocks := make(chan []T, 4)
	send := func(block []T) error {
		select {
		case blocks <- block:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	group.Go(func() error {
		defer close(blocks)
		block := make([]T, 0, blockItems)
		for item, err := range items {
			if err == nil && len(block) == blockItems {
				err, block = send(block), make([]T, 0, blockItems)
			}
			if err != nil {
				return err
			}
			block = append(block, item)
		}
		return send(block)
	})
	group.Go(func() error {
		for block := range blocks {
			for i := range block {
				if err := visit(&block[i]); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return group.Wait()
}
