package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

func (a *app) newThresholdsCommand() *cobra.Command {
	var (
		input     inputFlags
		precision threshold
	)
	cmd := &cobra.Command{
		Use:   "thresholds STORE PAIRS",
		Short: "Give precision and recall at each threshold, from labelled pairs",
		Long: `Score each pair in PAIRS, which has the columns left, right and match (1 or 0), and give
precision and recall at each threshold, with 95% intervals. It changes nothing.`,
		Example: `  ercli thresholds crm.erdb answers.csv
  ercli thresholds crm.erdb answers.csv --precision 0.99`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			pairs, err := input.readPairFile(cmd.Context(), args[1])
			if err != nil {
				return err
			}
			return a.reading(args[0], func(db remote.Store) error {
				return a.reportThresholds(cmd.Context(), db, args[0], pairs, float64(precision))
			})
		},
	}
	cmd.Flags().Var(&precision, "precision", "name the threshold with the highest recall that reaches precision `P`")
	input.register(cmd)
	return cmd
}

func (a *app) reportThresholds(ctx context.Context, db remote.Store, dir string, pairs *pairFile, precision float64) error {
	labels, err := pairs.resolveLabels(ctx, db)
	if err != nil {
		return err
	}
	report, err := db.Thresholds(ctx, labels, precision)
	if err != nil {
		return pairs.locateError(err)
	}
	formatThreshold := func(t engine.ThresholdAccuracy) string { return strconv.FormatFloat(t.Threshold, 'f', -1, 64) }
	err = a.report(report, func(p *page) {
		var rows [][]string
		for _, t := range report.Thresholds {
			rows = append(rows, append([]string{formatThreshold(t)}, formatAccuracy(t.Accuracy)...))
		}
		p.table(append(table.Strings("threshold"), accuracyColumns...), rows)
		p.linef("The store's threshold of %s gives %s.", formatThreshold(report.Current), describeAccuracy(report.Current.Accuracy))
		if report.DecidedCount > 0 {
			p.linef("Note: the model may have learned from %s, which flatters these figures.", count(report.DecidedCount, "pair"))
		}
		if chosen := report.Chosen; chosen != nil {
			p.linef("Threshold %s gives %s.", formatThreshold(*chosen), describeAccuracy(chosen.Accuracy))
			p.linef("To use it: ercli recluster %s --threshold %s", shellWord(dir), formatThreshold(*chosen))
		}
	})
	if err == nil && precision > 0 && report.Chosen == nil {
		return fmt.Errorf("no threshold reaches a precision of %v on these pairs", precision)
	}
	return err
}

var accuracyColumns = []table.Column{
	{Name: "precision", Type: table.Real}, {Name: "95% interval"}, {Name: "recall", Type: table.Real}, {Name: "95% interval"}, {Name: "F1", Type: table.Real},
}

func formatInterval(p engine.Proportion) string { return fmt.Sprintf("%.3f to %.3f", p.Low, p.High) }

func formatAccuracy(a engine.Accuracy) []string {
	format := func(value float64) string { return fmt.Sprintf("%.4f", value) }
	return []string{when(a.Precision.Total > 0, format(a.Precision.Value)), formatInterval(a.Precision), format(a.Recall.Value), formatInterval(a.Recall), format(a.F1)}
}

func describeAccuracy(a engine.Accuracy) string {
	return fmt.Sprintf("precision %.4f (%s) and recall %.4f (%s)", a.Precision.Value, formatInterval(a.Precision), a.Recall.Value, formatInterval(a.Recall))
}
