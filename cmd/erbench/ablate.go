package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/internal/match/classify"
	"github.com/erdb/erdb/internal/match/train"
)

func ablateCommand() *cobra.Command {
	var maxRows int
	cmd := &cobra.Command{
		Use:   "ablate [DIR...]",
		Short: "Measure what each rule of the auto measure contributes",
		Long: `Clusters the tables that "train" would train on, with all rules and with each rule
switched off. For each rule it prints the number of tables in which the rule
determined a score, and the mean F1 with the rule minus that without, by kind of table.`,
	}
	out := newOutput(cmd)
	cmd.Flags().IntVar(&maxRows, "max-records", 3000, "cut larger tables to about `N` records")
	cmd.RunE = func(_ *cobra.Command, dirs []string) error {
		if maxRows < 2 {
			return usagef("--max-records must be at least 2, not %d", maxRows)
		}
		tables, err := readTables(dirs)
		if err != nil {
			return err
		}
		corpus, err := train.BuildCorpus(tables, maxRows)
		if err != nil {
			return err
		}
		corpus = slices.DeleteFunc(corpus, func(d train.Dataset) bool { return findAblationGroup(&d) < 0 || len(d.Rows) > 2*maxRows })
		out.progressf("clustering %d tables", len(corpus))
		gains, err := measureRuleGains(corpus)
		if err != nil {
			return err
		}
		result := table{title: "F1 gained by each rule", header: slices.Concat([]string{"rule", "tables"}, ablationGroups[:])}
		for _, g := range gains {
			result.addf("%s\t%d\t%+.4f\t%+.4f\t%+.4f\t%+.4f", g.Rule, g.TableCount, g.F1[0], g.F1[1], g.F1[2], g.F1[3])
		}
		return out.print(gains, result)
	}
	return cmd
}

// ablationGroups names the kinds of table that findAblationGroup distinguishes.
var ablationGroups = [...]string{"labelled", "distinct+10%", "generated", "up to 50 rows"}

// findAblationGroup returns the index of a dataset's kind in ablationGroups, or -1.
func findAblationGroup(d *train.Dataset) int {
	if len(d.Rows) <= 50 {
		return 3
	}
	return slices.Index([]train.Variant{train.Labelled, train.Injected, train.Generated}, d.Variant)
}

// ruleGain is what one rule adds to the mean F1 of each of ablationGroups.
type ruleGain struct {
	Rule       string                       `json:"rule"`
	TableCount int                          `json:"table_count"`
	F1         [len(ablationGroups)]float64 `json:"f1"`
}

func measureRuleGains(corpus []train.Dataset) ([]ruleGain, error) {
	var gains [classify.RuleCount]ruleGain
	var groupSizes [len(ablationGroups)]float64
	for i := range corpus {
		groupSizes[findAblationGroup(&corpus[i])]++
	}
	for i := range corpus {
		ablation, err := train.Ablate(&corpus[i])
		if err != nil {
			return nil, err
		}
		group := findAblationGroup(&corpus[i])
		for rule, without := range ablation.Without {
			gains[rule].TableCount++
			gains[rule].F1[group] += (ablation.WithAll.F1 - without.F1) / groupSizes[group]
		}
	}
	for rule := range classify.RuleCount {
		gains[rule].Rule, _, _ = strings.Cut(rule.Name(), ":")
	}
	return gains[classify.FirstOptionalRule:], nil
}
