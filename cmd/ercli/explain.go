package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

func (a *app) newExplainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "explain STORE ID ID",
		Short: "Say why two records are, or are not, together",
		Long: `Compare two stored records field by field. Address a record as ID or SOURCE:ID.

Under the auto measure each field has a weight in bits: +1 doubles the odds of a match,
and -1 halves them.`,
		Example: `  ercli explain crm.erdb 1 4
  ercli explain linked.erdb crm.csv:17 billing.csv:902 --json`,
		Args: arguments(3, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.readWithModel(args[0], func(db remote.Store) error {
				left, right, err := resolvePair(cmd.Context(), db, args[1:])
				if err != nil {
					return err
				}
				e, err := db.Explain(cmd.Context(), left, right)
				if err != nil {
					return err
				}
				return a.report(e, func(p *page) { composeExplanation(p, e, db.Settings().Measure) })
			})
		},
	}
}

func composeExplanation(p *page, e engine.Explanation, measure engine.Measure) {
	left, right := e.Left.Key().String(), e.Right.Key().String()
	if e.Together {
		p.styledf(bold, "%s and %s are together, in cluster %d.", left, right, e.Left.Cluster)
	} else {
		p.styledf(bold, "%s and %s are apart, in clusters %d and %d.", left, right, e.Left.Cluster, e.Right.Cluster)
	}
	p.linef("%s", e.Reason)
	p.linef("")
	columns := table.Strings("column", left, right, "verdict")
	var rows [][]string
	for _, field := range e.Evidence {
		rows = append(rows, []string{field.Column, field.Left, field.Right, field.Verdict, bits(field.Weight)})
	}
	score := "Match probability " + probability(e.Score)
	if measure == engine.Auto {
		columns = append(columns, table.Column{Name: "bits", Type: table.Real})
		rows = append(rows, []string{"(prior)", "", "", "", bits(e.Prior)})
	} else {
		score = fmt.Sprintf("Similarity (%s) %s", measure, decimal(e.Score))
		for i := range rows {
			rows[i] = rows[i][:len(columns)]
		}
	}
	p.table(columns, rows)
	p.linef("")
	p.linef("%s; the threshold is %s.", score, decimal(e.Threshold))
}

// probability does not round an estimate to a certainty.
func probability(p float64) string {
	switch {
	case p < 0.0001:
		return "below 0.0001"
	case p > 0.9999:
		return "above 0.9999"
	}
	return decimal(p)
}

func bits(weight float64) string { return fmt.Sprintf("%+.1f", weight) }
