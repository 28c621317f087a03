package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/internal/bench/figure"
	"github.com/erdb/erdb/internal/bench/score"
	"github.com/erdb/erdb/internal/bench/synth"
)

// qualityResult is how well the default options did on one labelled table.
type qualityResult struct {
	Set      string        `json:"set"`
	Records  int           `json:"records"`
	LinkOnly bool          `json:"link_only"`
	Pairwise score.Measure `json:"pairwise"`
	BCubed   score.Measure `json:"b_cubed"`
	// HasDuplicates is false for a table whose rows are all different entities.
	HasDuplicates bool `json:"has_duplicates"`
	// FalseMergeRate is the fraction of records that share a cluster with another entity.
	FalseMergeRate float64 `json:"false_merge_rate"`
	// CalibrationError compares each record's confidence with whether it was well placed.
	CalibrationError float64 `json:"calibration_error"`
	Seconds          float64 `json:"seconds"`

	RowByRow *growthResult `json:"row_by_row,omitempty"`
	Doubling *growthResult `json:"doubling,omitempty"`
	Review   *reviewResult `json:"review,omitempty"`
}

type qualityFlags struct {
	sets, families []string
	rows, seeds    int
	seed           uint64
	incremental    bool
	answers        int
}

func qualityCommand() *cobra.Command {
	var f qualityFlags
	cmd := &cobra.Command{
		Use:   "quality [DIR...]",
		Short: "Score the default options on labelled tables",
		Long: `Loads each labelled table into a new store and scores its clusters.

A table is a directory with records.csv, whose first column is an id, and
truth.csv, with the columns id and entity. Without truth.csv it has no
duplicates. DIR is such a directory, or holds some. options.txt may hold
"--source COLUMN" and "--link-only". Without that file, a column called source
names each record's source, and the table is run link-only if at most 2% of the
records repeat an entity within their source.

The families of --family are: ` + strings.Join(synth.Families(), ", ") + ".",
		Example: `  erbench quality labelled/
  erbench quality labelled/ --set cora --incremental --answers 100
  erbench quality --family all --seeds 5`,
	}
	o := newOutput(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.sets, "set", nil, "score only the folders with these `NAMES`")
	flags.StringSliceVar(&f.families, "family", nil, "also score generated tables of these `FAMILIES`, or all")
	flags.IntVar(&f.rows, "records", 2000, "records in a generated table")
	flags.IntVar(&f.seeds, "seeds", 1, "generated tables of each family")
	flags.Uint64Var(&f.seed, "seed", 1_000_000, "first seed; the shipped weights were trained on seeds below the default")
	flags.BoolVar(&f.incremental, "incremental", false, "also add each table row by row, and in doubling pieces")
	flags.IntVar(&f.answers, "answers", 0, "also answer `N` review questions from the truth")
	cmd.RunE = func(cmd *cobra.Command, dirs []string) error {
		tables, err := f.tables(dirs)
		if err != nil {
			return err
		}
		var results []qualityResult
		for _, t := range tables {
			r, err := f.measure(cmd.Context(), t)
			if err != nil {
				return fmt.Errorf("%s: %w", t.Name, err)
			}
			o.progressf("%s: F1 %.3f", t.Name, r.Pairwise.F1)
			results = append(results, r)
		}
		if err := o.print(results, f.report(results)); err != nil {
			return err
		}
		return o.plot("quality", qualityPanel(results))
	}
	return cmd
}

func (f qualityFlags) tables(dirs []string) ([]synth.Table, error) {
	if len(dirs)+len(f.families) == 0 {
		return nil, usagef("name a folder of labelled tables, or give --family")
	}
	if f.rows < 1 || f.seeds < 1 || f.answers < 0 {
		return nil, usagef("--records and --seeds must be positive, and --answers not negative")
	}
	var tables []synth.Table
	for _, dir := range dirs {
		found, err := synth.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		tables = append(tables, found...)
	}
	for _, name := range f.sets {
		if !slices.ContainsFunc(tables, func(t synth.Table) bool { return t.Name == name }) {
			return nil, usagef("no labelled table is called %q", name)
		}
	}
	tables = slices.DeleteFunc(tables, func(t synth.Table) bool { return len(f.sets) > 0 && !slices.Contains(f.sets, t.Name) })
	families := f.families
	if slices.Contains(families, "all") {
		families = synth.Families()
	}
	for _, family := range families {
		for i := range uint64(f.seeds) {
			t, err := synth.Generate(family, f.rows, f.seed+i)
			if err != nil {
				return nil, usageError{err}
			}
			tables = append(tables, t)
		}
	}
	return tables, nil
}

func (f qualityFlags) measure(ctx context.Context, t synth.Table) (qualityResult, error) {
	r := qualityResult{Set: t.Name, Records: len(t.Rows), LinkOnly: t.LinkOnly, HasDuplicates: t.HasDuplicates()}
	var oneShot clustering
	err := withTrial(t, func(trial trial) (err error) {
		if r.Seconds, err = trial.load(ctx); err != nil {
			return err
		}
		if oneShot, err = trial.clustering(ctx); err != nil {
			return err
		}
		if f.answers > 0 {
			r.Review, err = trial.review(ctx, f.answers, oneShot)
		}
		return err
	})
	if err != nil {
		return r, err
	}
	r.Pairwise, r.BCubed = score.Pairwise(oneShot.clusters, t.Entity), score.BCubed(oneShot.clusters, t.Entity)
	r.FalseMergeRate = score.FalseMergeRate(oneShot.clusters, t.Entity)
	r.CalibrationError = score.CalibrationError(oneShot.confidence, wellPlaced(oneShot, t.Entity))
	if f.incremental {
		if r.RowByRow, err = grow(ctx, t, oneShot, 1, 1); err != nil {
			return r, err
		}
		r.Doubling, err = grow(ctx, t, oneShot, 3, 2)
	}
	return r, err
}

// wellPlaced is what a confidence predicts: a lone record has no duplicate, and
// any other is a duplicate of at least half of the rest of its cluster.
func wellPlaced(c clustering, truth []int) []bool {
	var right []bool
	for _, o := range score.Overlaps(c.clusters, truth) {
		if o.Cluster == 1 {
			right = append(right, o.Entity == 1)
		} else {
			right = append(right, 2*(o.Both-1) >= o.Cluster-1)
		}
	}
	return right
}

func (f qualityFlags) report(results []qualityResult) table {
	t := table{header: []string{"set", "records", "precision", "recall", "F1", "B-cubed F1", "falsely merged", "calibration"}}
	if f.incremental {
		t.header = append(t.header, "row by row", "doubling")
		t.notes = append(t.notes, "Row by row, doubling: pairwise F1 of the grown store against the clusters of one load.")
	}
	if f.answers > 0 {
		t.header = append(t.header, "answers", "F1 after", "gain")
	}
	var f1Sum, labelledCount, falseMergeSum, distinctCount float64
	for _, r := range results {
		line := fmt.Sprintf("%s\t%d\t%.3f\t%.3f\t%.3f\t%.3f\t%.2f%%\t%.3f", r.Set, r.Records,
			r.Pairwise.Precision, r.Pairwise.Recall, r.Pairwise.F1, r.BCubed.F1, 100*r.FalseMergeRate, r.CalibrationError)
		if f.incremental {
			line += fmt.Sprintf("\t%.3f\t%.3f", r.RowByRow.Agreement, r.Doubling.Agreement)
		}
		if f.answers > 0 {
			line += fmt.Sprintf("\t%d\t%.3f\t%+.3f", r.Review.Answers, r.Review.F1, r.Review.Gain)
		}
		t.addf("%s", line)
		if r.HasDuplicates {
			f1Sum, labelledCount = f1Sum+r.Pairwise.F1, labelledCount+1
		} else {
			falseMergeSum, distinctCount = falseMergeSum+r.FalseMergeRate, distinctCount+1
		}
	}
	t.notes = append(t.notes, "Calibration: mean gap between confidence and the share of records well placed; 0 is best.")
	if labelledCount > 0 {
		t.notes = append(t.notes, fmt.Sprintf("Mean F1: %.3f", f1Sum/labelledCount))
	}
	if distinctCount > 0 {
		t.notes = append(t.notes, fmt.Sprintf("Mean falsely merged, in tables with no duplicates: %.2f%%", 100*falseMergeSum/distinctCount))
	}
	return t
}

func qualityPanel(results []qualityResult) figure.Panel {
	p := figure.Panel{Title: "Accuracy with default options", YLabel: "F1", Series: []figure.Series{{Name: "pairwise"}, {Name: "B-cubed"}}}
	for _, r := range results {
		p.Categories = append(p.Categories, r.Set)
		p.Series[0].Y, p.Series[1].Y = append(p.Series[0].Y, r.Pairwise.F1), append(p.Series[1].Y, r.BCubed.F1)
	}
	return p
}
