package main

import (
	"math"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/internal/bench/synth"
	"github.com/erdb/erdb/internal/match/train"
)

func trainCommand() *cobra.Command {
	var path string
	var foldCount, stepCount, maxRows int
	cmd := &cobra.Command{
		Use:   "train [DIR...] -o FILE",
		Short: "Train and cross-validate the weights of the auto measure",
		Long: `Trains the weights of the auto measure from nothing, on the tables in each DIR,
which are laid out as for "quality", on tables derived from them, and on generated
tables. The same tables and flags give the same file.

With --folds, it also scores each table with weights that saw nothing of its
family. That figure predicts the accuracy on other tables.

To ship the result, write it to internal/match/classify/weights.bin and rebuild.`,
	}
	out := newOutput(cmd)
	cmd.Flags().StringVarP(&path, "output", "o", "", "write the weights to `FILE`")
	cmd.Flags().IntVar(&foldCount, "folds", 0, "cross-validate in `N` folds")
	cmd.Flags().IntVar(&stepCount, "steps", train.DefaultSteps, "batches of 256 pairs for each network")
	cmd.Flags().IntVar(&maxRows, "max-records", math.MaxInt32, "cut larger tables to about `N` records, for a quick trial")
	cmd.RunE = func(_ *cobra.Command, dirs []string) error {
		if path == "" || stepCount < 1 || maxRows < 2 || foldCount < 0 || foldCount == 1 {
			return usagef("train needs -o FILE, at least 1 step, at least 2 records, and no folds or at least 2")
		}
		tables, err := readTables(dirs)
		if err != nil {
			return err
		}
		corpus, err := train.BuildCorpus(tables, maxRows)
		if err != nil {
			return err
		}
		out.progressf("fitting %d tables", len(corpus))
		trainer, err := train.NewTrainer(corpus)
		if err != nil {
			return err
		}
		trainer.Schedule.Steps = stepCount
		out.progressf("training")
		weights, err := trainer.Train()
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, weights.Bytes(), 0o644); err != nil {
			return err
		}
		var result trainResult
		if result.Trained, err = trainer.Evaluate(weights); err != nil {
			return err
		}
		if foldCount > 0 {
			out.progressf("cross-validating")
			if result.CrossValidated, err = trainer.CrossValidate(foldCount); err != nil {
				return err
			}
		}
		return out.print(result, result.formatTables()...)
	}
	return cmd
}

func readTables(dirs []string) (tables []synth.Table, err error) {
	for _, dir := range dirs {
		some, err := synth.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		tables = append(tables, some...)
	}
	return tables, nil
}

// trainResult has the scores of the real tables and their variants, in the same order in both lists.
type trainResult struct {
	Trained        []train.Result `json:"trained"`
	CrossValidated []train.Result `json:"cross_validated,omitempty"`
}

func (r trainResult) formatTables() []table {
	title, results := "With the trained weights", r.Trained
	if r.CrossValidated != nil {
		title, results = "Cross-validated", r.CrossValidated
	}
	details := table{title: title, header: []string{"set", "precision", "recall", "F1", "falsely merged"}}
	for _, result := range results {
		if result.Variant == train.Labelled || result.Variant == train.Distinct {
			details.addf("%s\t%.3f\t%.3f\t%.3f\t%.2f%%", result.Table, result.Precision, result.Recall, result.F1, 100*result.FalseMergeRate)
		}
	}
	means := table{title: "Means", header: []string{"weights", "tables", "count", "recall", "F1", "falsely merged"}}
	addMeans(&means, "trained", r.Trained)
	addMeans(&means, "cross-validated", r.CrossValidated)
	return []table{details, means}
}

func addMeans(t *table, label string, results []train.Result) {
	for _, variant := range []train.Variant{train.Labelled, train.Thinned, train.Distinct, train.FewInjected, train.Injected} {
		selected := slices.DeleteFunc(slices.Clone(results), func(r train.Result) bool { return r.Variant != variant })
		var recall, f1, falseMergeRate float64
		for _, r := range selected {
			recall, f1, falseMergeRate = recall+r.Recall, f1+r.F1, falseMergeRate+r.FalseMergeRate
		}
		if n := float64(len(selected)); n > 0 {
			t.addf("%s\t%s\t%.0f\t%.3f\t%.3f\t%.2f%%", label, variant, n, recall/n, f1/n, 100*falseMergeRate/n)
		}
	}
}
